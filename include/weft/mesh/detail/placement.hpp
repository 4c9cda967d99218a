// How a value passes between being replicated over a group's ranks and differing among them. A gradient is replicated
// wherever its value is, so the four functions come in two pairs, each the other's gradient: `varying` and `summed`,
// and `all_split` and `all_concat`, which are Mesh TensorFlow's allsplit and allconcat.
#pragma once

#include <weft/mesh/detail/collective_op.hpp>
#include <weft/mesh/detail/slice_shape.hpp>

namespace weft::detail::mesh_impl {

template <class Group, class X> constexpr auto varying(X x);
template <class Group, class X> constexpr auto summed(X x);
template <class Group, int Axis, class X> constexpr auto all_split(X x);
template <class Group, int Axis, class X> constexpr auto all_concat(X x);

// The numbers are hashed into node ids.
enum class transition : std::uint8_t { varying, summed, all_split, all_concat };

template <transition Transition, class Group, int Axis> struct transition_rule {
  static constexpr const char* name = "placement";

  template <hash_t, int> static constexpr auto gradient(auto g, auto, auto) {
    if constexpr (Transition == transition::varying) {
      return summed<Group>(g);
    } else if constexpr (Transition == transition::summed) {
      return varying<Group>(g);
    } else if constexpr (Transition == transition::all_split) {
      return all_concat<Group, Axis>(g);
    } else {
      return all_split<Group, Axis>(g);
    }
  }
};

template <transition Transition, class Group, int Axis = 0, class Y, class X>
constexpr auto with_transition_gradient(Y y, X x) {
  if constexpr (any_invalid<Y> || Group::is_singleton || !floating_element<dtype_of<X>>) {
    return y;
  } else {
    constexpr hash_t attribute = hash({static_cast<hash_t>(Transition), Group::id, Axis});
    return with_gradient_override<transition_rule<Transition, Group, Axis>, attribute>(y, x);
  }
}

// x itself, where each rank goes on to use it with other values.
template <class Group, class X> constexpr auto varying(X x) {
  return with_transition_gradient<transition::varying, Group>(x, x);
}

// The all-reduce of partial sums.
template <class Group, class X> constexpr auto summed(X x) {
  return with_transition_gradient<transition::summed, Group>(all_reduce<collective_kind::all_reduce_sum, Group>(x), x);
}

// This rank's part of a replicated x, along the axis. Nothing is sent.
template <class Group, int Axis, class X> constexpr auto all_split(X x) {
  if constexpr (Group::is_singleton) {
    return x;
  } else {
    using from = shape_of<X>;
    constexpr int parts = Group::size;
    constexpr auto outer = count_of<from, 0, Axis>();
    constexpr auto share = product<bound_of(value_of<from>.axes[Axis]) / parts>;
    constexpr auto inner = product<share, count_of<from, Axis + 1>()>;
    const auto part = gather_op<1>::build(reshape_to<shape<outer, parts, inner>>(x), group_rank<Group>());
    return with_transition_gradient<transition::all_split, Group, Axis>(reshape_to<with_axis<from, Axis, share>>(part),
                                                                        x);
  }
}

// All ranks' parts, joined along the axis.
template <class Group, int Axis, class X> constexpr auto all_concat(X x) {
  using from = shape_of<X>;
  constexpr auto outer = count_of<from, 0, Axis>();
  constexpr auto inner = count_of<from, Axis>();
  if constexpr (Group::is_singleton) {
    return x;
  } else if constexpr (any_invalid<decltype(all_gather<Group>(reshape_to<shape<outer, inner>>(x)))>) {
    return invalid{};
  } else {
    constexpr auto length = product<bound_of(value_of<from>.axes[Axis]) * Group::size>;
    const auto all = weft::transpose<1, 0, 2>(all_gather<Group>(reshape_to<shape<outer, inner>>(x)));
    return with_transition_gradient<transition::all_concat, Group, Axis>(reshape_to<with_axis<from, Axis, length>>(all),
                                                                         x);
  }
}

// all_split or all_concat along each dimension that one of the mesh's Axes splits.
template <transition Transition, class Layout, class Shape, unsigned Axes = ~0U, int Axis = 0, class X>
constexpr auto along_each(X x) {
  if constexpr (Axis == Shape::rank || any_invalid<X>) {
    return x;
  } else {
    using group = group_at<Layout, Shape, Axis>;
    if constexpr ((group::value.axes & Axes) == 0) {
      return along_each<Transition, Layout, Shape, Axes, Axis + 1>(x);
    } else if constexpr (Transition == transition::all_concat) {
      return along_each<Transition, Layout, Shape, Axes, Axis + 1>(all_concat<group, Axis>(x));
    } else {
      return along_each<Transition, Layout, Shape, Axes, Axis + 1>(all_split<group, Axis>(x));
    }
  }
}

// Where the rank's slice begins along one dimension, as an int64 scalar.
template <class Layout, class Shape, int Axis> constexpr auto first_index() {
  constexpr auto share = axis_of<slice_shape<Layout, Shape>, Axis>();
  return group_rank<group_at<Layout, Shape, Axis>>() * extent_as<std::int64_t, share>();
}

// For each element of the slice, its row-major position in the whole tensor.
template <class Layout, class Shape, int Axis = Shape::rank - 1> constexpr auto whole_positions() {
  const auto along_axis =
      weft::cast<std::int64_t>(iota_along<slice_shape<Layout, Shape>, Axis>()) + first_index<Layout, Shape, Axis>();
  if constexpr (Axis == 0) {
    return along_axis;
  } else {
    constexpr auto length = axis_of<whole_shape<Shape>, Axis>();
    return whole_positions<Layout, Shape, Axis - 1>() * extent_as<std::int64_t, length>() + along_axis;
  }
}

template <class Layout, class Shape, class X> constexpr auto computed_in_slices(X x);

template <class Layout, class Shape, class Self, class Op, class... Inputs>
constexpr auto rebuilt_in_slices(definition<Self, Op, Inputs...>) {
  return make<Op, dtype_of<Self>, slice_shape<Layout, Shape>>(
      decltype(computed_in_slices<Layout, Shape>(Inputs{})){}...);
}

// The rank's slice of x, or x if it is a scalar. A function of an element's position, such as a draw, is computed
// only for the slice.
template <class Layout, class Shape, class X> constexpr auto computed_in_slices(X x) {
  constexpr op_kind kind = info_of<X>.kind;
  constexpr bool is_whole = std::is_same_v<shape_of<X>, whole_shape<Shape>>;
  if constexpr (shape_of<X>::rank == 0 || group_for<Layout, Shape>::is_singleton) {
    return varying<group_for<Layout, Shape>>(x);
  } else if constexpr (is_whole && kind == op_kind::iota) {
    return weft::cast<dtype_of<X>>(whole_positions<Layout, Shape>());
  } else if constexpr (is_whole && (kind == op_kind::map || kind == op_kind::broadcast)) {
    return rebuilt_in_slices<Layout, Shape>(definition_of<X::id>{});
  } else {
    return along_each<transition::all_split, Layout, Shape>(broadcast_unchecked<whole_shape<Shape>>(x));
  }
}

}  // namespace weft::detail::mesh_impl
