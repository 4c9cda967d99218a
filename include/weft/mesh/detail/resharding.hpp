// Lowers a reshape: what the new shape splits otherwise is gathered, and then split again.
#pragma once

#include <type_traits>
#include <weft/mesh/slicewise.hpp>

namespace weft::detail::mesh_impl {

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
      const extent& dimension = value_of<Shape>.axes[i];
      const int axis = Layout::rules.axis_of(dimension);
      const bool is_split_here = axis != none && in_mask(static_cast<int>(Axes), axis);
      result.push(extent{bound_of(dimension) / (is_split_here ? Layout::rules.parts(dimension) : 1)});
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
    using all = decltype(along_each<transition::all_concat, layout, from, ~kept>(slice_node(x)));
    if constexpr (any_invalid<all>) {
      return invalid{};
    } else {
      const auto renamed = reshape_to<spelled_shape<partly_split_source<layout, To, kept>>>(all{});
      return as_mesh_tensor<layout>(To{}, along_each<transition::all_split, layout, To, ~kept>(renamed));
    }
  }
}

// X's dimensions with To in the place of From; or `invalid`.
template <auto From, class To, class X> constexpr auto with_dimension() {
  if constexpr (any_invalid<X>) {
    return invalid{};
  } else if constexpr (!has_dimensions<shape_of<X>, shape<From>>()) {
    return invalid{};
  } else {
    constexpr int axis = axis_for<shape_of<X>, From>;
    using result = spliced<shape_of<X>, axis, axis + 1, To>;
    return std::conditional_t<is_legal<mesh::layout_of<X>, result>(), result, invalid>{};
  }
}

}  // namespace weft::detail::mesh_impl
