/// @file
/// Views of other libraries' arrays. They are known by their members, so none of their headers is needed.
#pragma once

#include <type_traits>
#include <weft/runtime/tensor.hpp>

namespace weft {
namespace detail {

template <class A> using pointee = std::remove_pointer_t<decltype(std::declval<A&>().data())>;

template <class A>
concept viewable_array = !any_array<A> && element<std::remove_const_t<pointee<A>>> && requires(A& a) { a.size(); };

template <class A>
concept eigen_matrix = requires(A& a) { a.outerStride(), A::IsRowMajor; };

template <class A>
concept eigen_tensor = requires(A& a) { a.dimension(0), A::NumIndices, A::Layout; };

// Whether the elements outlive a temporary of this type.
template <class A> constexpr bool is_non_owning() {
  if constexpr (eigen_matrix<A>) {
    return !std::is_base_of_v<typename A::PlainObject, A>;
  } else if constexpr (eigen_tensor<A>) {
    return requires { typename A::StoragePointerType; };
  } else {
    return requires { typename A::element_type; };
  }
}

template <class T, auto... E> auto view_with(T* first, shape<E...>, auto size_of_axis) {
  if constexpr (sizeof...(E) == 0) {
    return tensor_view<T>(first);
  } else {
    return private_access::view<tensor_view<T, E...>>(layout<shape<E...>>::from_axes(size_of_axis), first);
  }
}

[[noreturn]] WEFT_DETAIL_COLD inline void fail_on_count(index_t count, const shape_value& declared) {
  fail("view_of", message() << count << " elements do not fill " << declared);
}

template <class Shape, class T> auto flat_view(T* first, index_t count) {
  const layout<Shape> static_sizes{};
  index_t static_count = 1;
  for (int axis = 0; axis < Shape::rank; ++axis)
    static_count *= layout<Shape>::is_run_time(axis) ? 1 : static_sizes[axis];
  const index_t run_time_size = layout<Shape>::run_time_axes == 0 || static_count == 0 ? 1 : count / static_count;
  if (static_count * run_time_size != count) fail_on_count(count, value_of<Shape>);
  return view_with(first, Shape{},
                   [&](int axis) { return layout<Shape>::is_run_time(axis) ? run_time_size : static_sizes[axis]; });
}

template <class Shape, int... I> constexpr auto reversed_axes(std::integer_sequence<int, I...>) {
  return declared_shape<axis_of<Shape, Shape::rank - 1 - I>()...>();
}

template <class Shape, bool RowMajor, class T> auto ordered_view(T* first, auto size_of_axis) {
  if constexpr (RowMajor || Shape::rank < 2) {
    return view_with(first, Shape{}, size_of_axis);
  } else {
    auto transposed_view =
        view_with(first, decltype(reversed_axes<Shape>(std::make_integer_sequence<int, Shape::rank>{})){},
                  [&](int axis) { return size_of_axis(Shape::rank - 1 - axis); });
    if constexpr (requires { transpose(transposed_view); }) {
      return transpose(transposed_view);
    } else {
      WEFT_DETAIL_DIAGNOSE("view_of: to transpose a column-major array, include <weft/weft.hpp>", Shape);
    }
  }
}

template <class Shape, class A> auto matrix_view(A& matrix) {
  if ((matrix.innerSize() > 1 && matrix.innerStride() != 1) ||
      (matrix.outerSize() > 1 && matrix.outerStride() != matrix.innerSize()))
    fail("view_of", "the matrix has gaps between its elements; copy it to a plain one first");
  if constexpr (Shape::rank == 2) {
    constexpr bool row_major = A::IsRowMajor || A::IsVectorAtCompileTime;
    return ordered_view<Shape, row_major>(
        matrix.data(), [&](int axis) { return static_cast<index_t>(axis == 0 ? matrix.rows() : matrix.cols()); });
  } else {
    return flat_view<Shape>(matrix.data(), matrix.size());
  }
}

template <class Shape, class A> constexpr bool matches_rank() {
  if constexpr (eigen_matrix<A>) return Shape::rank == 2 || (Shape::rank == 1 && A::IsVectorAtCompileTime);
  if constexpr (eigen_tensor<A>) return Shape::rank == A::NumIndices;
  return true;
}

}  // namespace detail

/// Views another library's array without a copy.
/// @tparam Extents one for each axis. For a flat range, one of them may be a run-time extent.
/// @param array a `std::span`, a contiguous container, or an Eigen matrix, map or tensor
/// @return a weft::tensor_view. What is column-major gives the transpose of a view, which is read in place and cannot
/// be assigned to.
/// @refuses a temporary that owns its elements, an Eigen array of another rank
/// @throws weft::error if the sizes do not suit the extents, or a matrix has gaps between its elements
template <extent_argument auto... Extents, class Array>
  requires detail::viewable_array<std::remove_reference_t<Array>>
auto view_of(Array&& array) {
  using A = std::remove_cvref_t<Array>;
  using Shape = decltype(detail::declared_shape<Extents...>());
  if constexpr (!std::is_lvalue_reference_v<Array> && !detail::is_non_owning<A>()) {
    WEFT_DETAIL_DIAGNOSE("view_of: the view would outlive this temporary's elements", A);
  } else if constexpr (!detail::matches_rank<Shape, A>()) {
    WEFT_DETAIL_DIAGNOSE("view_of: there must be an extent for each of the array's axes", Shape, A);
  } else if constexpr (detail::eigen_matrix<A>) {
    return detail::matrix_view<Shape>(array);
  } else if constexpr (detail::eigen_tensor<A>) {
    constexpr bool row_major = static_cast<int>(A::Layout) == 1;  // Eigen::RowMajor
    return detail::ordered_view<Shape, row_major>(array.data(), [&](int axis) { return array.dimension(axis); });
  } else if constexpr (detail::layout<Shape>::run_time_axes > 1) {
    WEFT_DETAIL_DIAGNOSE("view_of: a flat range can give only one run-time extent", Shape);
  } else {
    return detail::flat_view<Shape>(array.data(), static_cast<detail::index_t>(array.size()));
  }
}

}  // namespace weft
