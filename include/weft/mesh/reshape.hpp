// Operations that give a tensor other dimensions, and so perhaps another split.
#pragma once

#include <weft/mesh/slicewise.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft {
namespace detail::mesh_impl {

// The mesh axes whose slices a reshape leaves where they are: both shapes split after equally many elements.
constexpr unsigned kept_axes(const layout_rules& rules, const shape_value& from, const shape_value& to) {
  unsigned kept = 0;
  for (int i = 0; i < from.rank; ++i) {
    const int axis = rules.axis_of(from.axes[i]);
    for (int j = 0; axis != none && j < to.rank; ++j) {
      if (rules.axis_of(to.axes[j]) == axis && bound_of(from.count(0, i)) == bound_of(to.count(0, j)))
        kept |= 1U << static_cast<unsigned>(axis);
    }
  }
  return kept;
}

template <class Layout, class Shape, unsigned Axes> struct partly_split_source {
  static constexpr shape_value value = [] {
    shape_value result;
    for (int i = 0; i < Shape::rank; ++i) {
      const extent& own = value_of<Shape>.axes[i];
      const int axis = Layout::rules.axis_of(own);
      const bool is_cut = axis != none && in_mask(static_cast<int>(Axes), axis);
      result.push(extent{bound_of(own) / (is_cut ? Layout::rules.parts(own) : 1)});
    }
    return result;
  }();
};

template <class To, class X> constexpr auto reshaped(X x) {
  using layout = mesh::layout_of<X>;
  using from = shape_of<X>;
  if constexpr (!is_legal<layout, To>()) {
    return invalid{};
  } else if constexpr (bound_of(value_of<from>.count()) != bound_of(value_of<To>.count())) {
    WEFT_DETAIL_DIAGNOSE("mesh::reshape: element counts must be equal", whole_shape<from>, whole_shape<To>);
  } else {
    constexpr unsigned kept = kept_axes(layout::rules, value_of<from>, value_of<To>);
    using all = decltype(along_each<true, layout, from, ~kept>(slice(x)));
    if constexpr (any_invalid<all>) {
      return invalid{};
    } else {
      const auto renamed = reshape_to<spelled_shape<partly_split_source<layout, To, kept>>>(all{});
      return placed<layout>(To{}, along_each<false, layout, To, ~kept>(renamed));
    }
  }
}

// X's dimensions with To in the place of From; or `invalid`.
template <auto From, class To, class X> constexpr auto with_dimension() {
  if constexpr (any_invalid<X>) {
    return invalid{};
  } else if constexpr (!has_all<shape_of<X>, shape<From>>()) {
    return invalid{};
  } else {
    constexpr int axis = axis_for<shape_of<X>, From>;
    using result = spliced<shape_of<X>, axis, axis + 1, To>;
    return std::conditional_t<is_legal<mesh::layout_of<X>, result>(), result, invalid>{};
  }
}

}  // namespace detail::mesh_impl

namespace mesh {

// Keeps the row-major order of the whole tensor. Slices that the new shape splits otherwise are gathered and dealt out.
template <extent_argument auto... Dimensions, tensor_operand X> constexpr auto reshape(X x) {
  return decltype(detail::mesh_impl::reshaped<decltype(detail::declared_shape<Dimensions...>())>(x)){};
}

// A reshape of one dimension, into another or into dims<...>.
template <extent_argument auto From, detail::mesh_impl::dimensions_argument auto To, tensor_operand X>
constexpr auto rename_dimension(X x) {
  using result =
      decltype(detail::mesh_impl::with_dimension<From, typename detail::mesh_impl::arguments<To>::plain, X>());
  if constexpr (detail::any_invalid<result>) {
    return detail::invalid{};
  } else {
    return decltype(detail::mesh_impl::reshaped<result>(x)){};
  }
}

// x with these dimensions in this order, which must include all of its own.
template <extent_argument auto... Dimensions, tensor_operand X> constexpr auto broadcast_to(X x) {
  namespace mesh_impl = detail::mesh_impl;
  using layout = layout_of<X>;
  using result = decltype(detail::declared_shape<Dimensions...>());
  if constexpr (!mesh_impl::is_legal<layout, result>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_all<result, shape_of<X>>()) {
    return detail::invalid{};
  } else {
    const auto own = detail::spread_to<mesh_impl::slice_shape<layout, result>>(mesh_impl::aligned<layout, result>(x));
    return mesh_impl::placed<layout>(result{}, mesh_impl::with_wide_gradients<layout, result>(own, x));
  }
}

// The same with no new ones.
template <extent_argument auto... Dimensions, tensor_operand X> constexpr auto transpose(X x) {
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else if constexpr (!detail::mesh_impl::has_all<shape_of<X>, shape<Dimensions...>>()) {
    return detail::invalid{};
  } else {
    return mesh::broadcast_to<Dimensions...>(x);
  }
}

// The elements of From that start at Begin, as the dimension To. No layout may split either.
template <extent_argument auto From, extent_argument auto To, std::int64_t Begin = 0, tensor_operand X>
constexpr auto slice(X x) {
  namespace mesh_impl = detail::mesh_impl;
  using result = decltype(mesh_impl::with_dimension<From, shape<To>, X>());
  constexpr auto length = product<mesh_impl::size_of_dimension<To>>;
  if constexpr (detail::any_invalid<result>) {
    return detail::invalid{};
  } else if constexpr (Begin < 0 || Begin + length > mesh_impl::size_of_dimension<From>) {
    WEFT_DETAIL_DIAGNOSE("mesh::slice: the elements must lie within the dimension",
                         detail::quoted<mesh_impl::axis_name<shape<From>, 0>>, shape<Begin, length>);
  } else {
    constexpr int axis = mesh_impl::axis_for<shape_of<X>, From>;
    return mesh_impl::needing_whole<mesh_impl::union_of<shape<From>, shape<To>>>(
        mesh_impl::placed<layout_of<X>>(result{}, detail::take_exactly<axis, Begin, length>(mesh_impl::slice(x))));
  }
}

}  // namespace mesh
}  // namespace weft
