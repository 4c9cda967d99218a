/// @file
/// Constants, positions along a dimension, and indexing by data.
#pragma once

#include <weft/mesh/reduce.hpp>
#include <weft/mesh/reshape.hpp>
#include <weft/ops/reduction/statistics.hpp>

namespace weft {
namespace mesh {

/// A tensor with one value in every element.
/// @tparam Layout the layout
/// @tparam T the element type
/// @tparam Dimensions each a `dim` with a name and a fixed size
/// @param value a literal or a plain scalar, which is converted to `T`
/// @return [Dimensions...]
template <layout_argument Layout, element T, extent_argument auto... Dimensions, symbolic Value>
constexpr auto constant(Value value) {
  return mesh::broadcast_to<Dimensions...>(mesh::import_tensor<Layout>(weft::cast<T>(value)));
}

/// 0, 1, ... along a dimension. A rank makes only its slice.
/// @tparam Layout the layout
/// @tparam Dimension the dimension
/// @tparam T the element type
/// @return [Dimension]
template <layout_argument Layout, extent_argument auto Dimension, element T = detail::index_type<Dimension>>
constexpr auto range() {
  namespace mesh_impl = detail::mesh_impl;
  if constexpr (!mesh_impl::is_legal<Layout, shape<Dimension>>()) {
    return detail::invalid{};
  } else {
    constexpr auto length = product<mesh_impl::size_of_dimension<Dimension>>;
    return mesh_impl::as_mesh_tensor<Layout>(
        shape<Dimension>{}, mesh_impl::computed_in_slices<Layout, shape<Dimension>>(weft::range<length, T>()));
  }
}

}  // namespace mesh

namespace detail::mesh_impl {

struct index_rule : rule {
  WEFT_DETAIL_NAMED("mesh::gather")
  static constexpr const char* failure = "index {} is outside [0, {})";
};

// Whether they are integers that can index the dimension. If not, this diagnoses it.
template <auto Dimension, class Indices> constexpr bool are_valid_indices() {
  if constexpr (any_invalid<Indices>) {
    return false;
  } else if constexpr (!admits(domain::integer, dtype_code<dtype_of<Indices>>)) {
    WEFT_DETAIL_REPORT("mesh: indices and labels need an integer element type", dtype_of<Indices>)
    return false;
  } else {
    return is_legal<mesh::layout_of<Indices>, spliced<shape_of<Indices>, 0, 0, shape<Dimension>>>();
  }
}

// True where a position along the dimension is the index.
template <auto Dimension, class Indices> constexpr auto index_mask(Indices indices) {
  using wide = std::common_type_t<dtype_of<Indices>, index_type<Dimension>>;
  return mesh::cast<wide>(indices) == mesh::range<mesh::layout_of<Indices>, Dimension, wide>();
}

// The indices, in a graph that checks them. Rule has the check's name and message.
template <class Rule, auto Dimension, class Indices> constexpr auto checked_indices(Indices indices) {
  const auto local = slice_node(indices);
  return as_mesh_tensor<mesh::layout_of<Indices>>(shape_of<Indices>{},
                                                  with_effects(local, check_indices<Rule, Dimension>(local)));
}

// A rank whose part of the table lacks an index gives zeros for it.
template <auto Dimension, class Layout, class Table, class Indices>
constexpr auto gather_slices(Table table, Indices indices) {
  using from = shape_of<Table>;
  using all = union_of<from, shape_of<Indices>>;
  constexpr int axis = axis_for<from, Dimension>;
  const auto local = weft::cast<std::int64_t>(slice_node(indices)) - first_index<Layout, from, axis>();
  const auto rows = gather_op<axis>::build(slice_among<Layout, all>(table), local);
  return as_mesh_tensor<Layout>(spliced<from, axis, axis + 1, shape_of<Indices>>{},
                                summed<group_at<Layout, from, axis>>(with_wide_gradients<Layout, all>(rows, table)));
}

}  // namespace detail::mesh_impl

namespace mesh {

/// 1 at each index, and 0 elsewhere. An index outside the dimension gives only zeros.
/// @tparam Dimension the new dimension
/// @tparam T the element type
/// @param indices [...], integers
/// @return [..., Dimension]
template <extent_argument auto Dimension, element T = float, tensor_operand Indices>
constexpr auto one_hot(Indices indices) {
  if constexpr (!detail::mesh_impl::are_valid_indices<Dimension, Indices>()) {
    return detail::invalid{};
  } else {
    return mesh::cast<T>(detail::mesh_impl::index_mask<Dimension>(indices));
  }
}

/// Takes a table's elements along a dimension. Another dimension that both operands have is matched.
/// @tparam Dimension a dimension of `table`
/// @param table a mesh tensor
/// @param indices a mesh tensor of integers
/// @return the table's dimensions, with those that only the indices have in the place of `Dimension`
/// @throws weft::error if an index is outside the dimension
template <extent_argument auto Dimension, tensor_operand Table, tensor_operand Indices>
constexpr auto gather([[maybe_unused]] Table table, [[maybe_unused]] Indices indices) {
  namespace mesh_impl = detail::mesh_impl;
  using layout = decltype(mesh_impl::common_layout<Table, Indices>());
  if constexpr (detail::any_invalid<layout>) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_dimensions<shape_of<Table>, shape<Dimension>>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::are_valid_indices<Dimension, Indices>()) {
    return detail::invalid{};
  } else {
    const auto checked = mesh_impl::checked_indices<mesh_impl::index_rule, Dimension>(indices);
    using added = mesh_impl::difference_of<shape_of<Indices>, shape_of<Table>>;
    if constexpr (added::rank == shape_of<Indices>::rank) {
      return decltype(mesh_impl::gather_slices<Dimension, layout>(table, checked)){};
    } else {
      return [&]<auto... D>(shape<D...>) {
        return mesh::reduce_sum<output<D...>>(
            mesh::where(mesh_impl::index_mask<Dimension>(checked), table, detail::zero));
      }(mesh_impl::with_dimension<Dimension, added, Table>());
    }
  }
}

/// The first position of the largest element along a dimension. NaN counts as the lowest.
/// @tparam Dimension a dimension of `x`
/// @param x a mesh tensor
/// @return the other dimensions, of `std::int64_t`
template <extent_argument auto Dimension, tensor_operand X> constexpr auto argmax(X x) {
  const auto numbers =
      mesh::map([](auto local) { return detail::argmax_rule<0>::without_nan(detail::widen(local)); }, x);
  const auto top = mesh::reduce_max<Dimension>(numbers);
  if constexpr (detail::any_invalid<decltype(top)>) {
    return detail::invalid{};
  } else {
    constexpr std::int64_t last = detail::mesh_impl::size_of_dimension<Dimension> - 1;
    const auto positions = mesh::range<layout_of<X>, Dimension, std::int64_t>();
    return mesh::reduce_min<Dimension>(mesh::where(numbers == top, positions, weft::constant<last>));
  }
}

}  // namespace mesh
}  // namespace weft
