// What a layout makes of a shape: whether it is legal, and each rank's slice.
#pragma once

#include <weft/mesh/layout.hpp>

namespace weft::detail::mesh_impl {

enum class shape_diagnostic : std::uint8_t { ok, unnamed, repeated, indivisible, shared_axis };

struct shape_check {
  shape_diagnostic diagnostic = shape_diagnostic::ok;
  int axis = 0;
  int other = 0;  // for shared_axis, the earlier of the two
};

constexpr shape_check check_shape(const layout_rules& rules, const shape_value& whole) {
  for (int axis = 0; axis < whole.rank; ++axis) {
    const extent& dimension = whole.axes[axis];
    if (!is_named(dimension)) return {shape_diagnostic::unnamed, axis};
    if (bound_of(dimension) % rules.parts(dimension) != 0) return {shape_diagnostic::indivisible, axis};
    for (int other = 0; other < axis; ++other) {
      if (name_hash(whole.axes[other]) == name_hash(dimension)) return {shape_diagnostic::repeated, axis};
      if (rules.parts(dimension) > 1 && rules.axis_of(whole.axes[other]) == rules.axis_of(dimension))
        return {.diagnostic = shape_diagnostic::shared_axis, .axis = axis, .other = other};
    }
  }
  return {};
}

template <index_t Size> struct of_size {};
template <int Ranks> struct over_ranks {};

// Whether the layout can split the shape. If not, this diagnoses why.
template <class Layout, class Shape> constexpr bool is_legal() {
  if constexpr (any_invalid<Layout>) {
    return false;
  } else if constexpr (!is_valid_layout<Layout>()) {
    return false;
  } else {
    require_dims<Layout>();
    constexpr shape_check checked = check_shape(Layout::rules, value_of<Shape>);
    constexpr int axis = checked.axis, other = checked.other;
    if constexpr (checked.diagnostic == shape_diagnostic::unnamed) {
      WEFT_DETAIL_REPORT("mesh: each dimension must be a dim with a name and a fixed size", Shape)
    } else if constexpr (checked.diagnostic == shape_diagnostic::repeated) {
      WEFT_DETAIL_REPORT("mesh: one name stands for two axes or two sizes; use rename_dimension",
                         quoted<axis_name<Shape, axis>>)
    } else if constexpr (checked.diagnostic == shape_diagnostic::indivisible) {
      constexpr index_t size = bound_of(value_of<Shape>.axes[axis]);
      constexpr int ranks = Layout::rules.parts(value_of<Shape>.axes[axis]);
      WEFT_DETAIL_REPORT("mesh: the ranks of a mesh axis must divide each dimension that it splits",
                         quoted<axis_name<Shape, axis>>, of_size<size>, over_ranks<ranks>)
    } else if constexpr (checked.diagnostic == shape_diagnostic::shared_axis) {
      WEFT_DETAIL_REPORT("mesh: two dimensions of one tensor or operation are split over one mesh axis",
                         quoted<axis_name<Shape, other>>, quoted<axis_name<Shape, axis>>)
    }
    return checked.diagnostic == shape_diagnostic::ok;
  }
}

// Whether the layout leaves the dimensions whole. If not, this diagnoses it.
template <class Layout, class Shape, int Axis = 0> constexpr bool is_unsplit() {
  if constexpr (Axis == Shape::rank) {
    return true;
  } else if constexpr (Layout::rules.parts(value_of<Shape>.axes[Axis]) > 1) {
    WEFT_DETAIL_REPORT("mesh: the layout splits a dimension that this operation needs whole",
                       quoted<axis_name<Shape, Axis>>)
    return false;
  } else {
    return is_unsplit<Layout, Shape, Axis + 1>();
  }
}

// The slice's plain extents in the order of Order, with a 1 for each dimension that Shape lacks.
template <class Layout, class Shape, class Order> struct slice_source {
  static constexpr shape_value value = [] {
    shape_value result;
    for (int axis = 0; axis < Order::rank; ++axis) {
      const extent& dimension = value_of<Order>.axes[axis];
      result.push(extent{has(value_of<Shape>, dimension) ? bound_of(dimension) / Layout::rules.parts(dimension) : 1});
    }
    return result;
  }();
};

template <class Layout, class Shape, class Order = Shape> using slice_shape =
    spelled_shape<slice_source<Layout, Shape, Order>>;
template <class Shape> using whole_shape = slice_shape<mesh::layout<>, Shape>;

template <class Layout, unsigned Axes> constexpr auto group_along() {
  constexpr int size0 = Layout::rules.sizes[0], size1 = Layout::rules.sizes[1];
  constexpr int size2 = Layout::rules.sizes[2], size3 = Layout::rules.sizes[3];
  return static_group<Axes, size0, size1, size2, size3>{};
}

template <class Layout, class Shape> constexpr auto group_splitting() {
  constexpr unsigned axes = Layout::rules.axes_of(value_of<Shape>);
  return group_along<Layout, axes>();
}

// The ranks that hold different parts of the dimensions.
template <class Layout, class Shape> using group_for = decltype(group_splitting<Layout, Shape>());
template <class Layout, class Shape, int Axis> using group_at = group_for<Layout, subshape<Shape, Axis, Axis + 1>>;

}  // namespace weft::detail::mesh_impl
