// How a value passes between being equal on a group's ranks and differing among them. A gradient is equal wherever its
// value is, so the four functions come in two pairs, each the other's gradient.
#pragma once

#include <weft/mesh/detail/collective_op.hpp>
#include <weft/mesh/detail/slice_shape.hpp>

namespace weft::detail::mesh_impl {

template <class Group, class X> constexpr auto varying(X x);
template <class Group, class X> constexpr auto summed(X x);
template <class Group, int Axis, class X> constexpr auto own_share(X x);
template <class Group, int Axis, class X> constexpr auto gathered_shares(X x);

enum class passage : std::uint8_t { varying, summed, own_share, gathered_shares };

template <passage Passage, class Group, int Axis> struct passage_rule {
  static constexpr const char* name = "placement";

  template <hash_t, int> static constexpr auto gradient(auto g, auto, auto) {
    if constexpr (Passage == passage::varying) {
      return summed<Group>(g);
    } else if constexpr (Passage == passage::summed) {
      return varying<Group>(g);
    } else if constexpr (Passage == passage::own_share) {
      return gathered_shares<Group, Axis>(g);
    } else {
      return own_share<Group, Axis>(g);
    }
  }
};

template <passage Passage, class Group, int Axis = 0, class Y, class X> constexpr auto through(Y y, X x) {
  if constexpr (any_invalid<Y> || Group::is_alone || !real_element<dtype_of<X>>) {
    return y;
  } else {
    constexpr hash_t attribute = hash({static_cast<hash_t>(Passage), Group::id, Axis});
    return with_own_gradient<passage_rule<Passage, Group, Axis>, attribute>(y, x);
  }
}

// x itself, where each rank goes on to use it with other values.
template <class Group, class X> constexpr auto varying(X x) { return through<passage::varying, Group>(x, x); }

template <class Group, class X> constexpr auto summed(X x) {
  return through<passage::summed, Group>(all_reduce<collective_kind::sum, Group>(x), x);
}

template <class Group, int Axis, class X> constexpr auto own_share(X x) {
  if constexpr (Group::is_alone) {
    return x;
  } else {
    using from = shape_of<X>;
    constexpr int parts = Group::size;
    constexpr auto outer = count_of<from, 0, Axis>();
    constexpr auto share = product<bound_of(value_of<from>.axes[Axis]) / parts>;
    constexpr auto inner = product<share, count_of<from, Axis + 1>()>;
    const auto own = gather_op<1>::build(reshape_to<shape<outer, parts, inner>>(x), position<Group>());
    return through<passage::own_share, Group, Axis>(reshape_to<with_axis<from, Axis, share>>(own), x);
  }
}

template <class Group, int Axis, class X> constexpr auto gathered_shares(X x) {
  using from = shape_of<X>;
  constexpr auto outer = count_of<from, 0, Axis>();
  constexpr auto inner = count_of<from, Axis>();
  if constexpr (Group::is_alone) {
    return x;
  } else if constexpr (any_invalid<decltype(all_gather<Group>(reshape_to<shape<outer, inner>>(x)))>) {
    return invalid{};
  } else {
    constexpr auto length = product<bound_of(value_of<from>.axes[Axis]) * Group::size>;
    const auto all = weft::transpose<1, 0, 2>(all_gather<Group>(reshape_to<shape<outer, inner>>(x)));
    return through<passage::gathered_shares, Group, Axis>(reshape_to<with_axis<from, Axis, length>>(all), x);
  }
}

// own_share or gathered_shares along each dimension that one of the mesh's Axes splits.
template <bool Gathers, class Layout, class Shape, unsigned Axes = ~0U, int Axis = 0, class X>
constexpr auto along_each(X x) {
  if constexpr (Axis == Shape::rank || any_invalid<X>) {
    return x;
  } else {
    using group = group_at<Layout, Shape, Axis>;
    if constexpr ((group::value.axes & Axes) == 0) {
      return along_each<Gathers, Layout, Shape, Axes, Axis + 1>(x);
    } else if constexpr (Gathers) {
      return along_each<Gathers, Layout, Shape, Axes, Axis + 1>(gathered_shares<group, Axis>(x));
    } else {
      return along_each<Gathers, Layout, Shape, Axes, Axis + 1>(own_share<group, Axis>(x));
    }
  }
}

// Where the rank's slice begins along one dimension, as an int64 scalar.
template <class Layout, class Shape, int Axis> constexpr auto first_index() {
  constexpr auto share = axis_of<slice_shape<Layout, Shape>, Axis>();
  return position<group_at<Layout, Shape, Axis>>() * extent_as<std::int64_t, share>();
}

// For each element of the slice, its row-major position in the whole tensor.
template <class Layout, class Shape, int Axis = Shape::rank - 1> constexpr auto whole_positions() {
  const auto own = weft::cast<std::int64_t>(positions_along<slice_shape<Layout, Shape>, Axis>()) +
                   first_index<Layout, Shape, Axis>();
  if constexpr (Axis == 0) {
    return own;
  } else {
    constexpr auto length = axis_of<whole_shape<Shape>, Axis>();
    return whole_positions<Layout, Shape, Axis - 1>() * extent_as<std::int64_t, length>() + own;
  }
}

template <class Layout, class Shape, class X> constexpr auto computed_in_slices(X x);

template <class Layout, class Shape, class Self, class Op, class... Inputs>
constexpr auto rebuilt_in_slices(definition<Self, Op, Inputs...>) {
  return make<Op, dtype_of<Self>, slice_shape<Layout, Shape>>(
      decltype(computed_in_slices<Layout, Shape>(Inputs{})){}...);
}

// The rank's slice of x, or x if it is a scalar. What is a function of an element's position, as draws are, is never
// made whole.
template <class Layout, class Shape, class X> constexpr auto computed_in_slices(X x) {
  constexpr op_kind kind = info_of<X>.kind;
  constexpr bool is_whole = std::is_same_v<shape_of<X>, whole_shape<Shape>>;
  if constexpr (shape_of<X>::rank == 0 || group_for<Layout, Shape>::is_alone) {
    return varying<group_for<Layout, Shape>>(x);
  } else if constexpr (is_whole && kind == op_kind::iota) {
    return weft::cast<dtype_of<X>>(whole_positions<Layout, Shape>());
  } else if constexpr (is_whole && (kind == op_kind::map || kind == op_kind::broadcast)) {
    return rebuilt_in_slices<Layout, Shape>(definition_of<X::id>{});
  } else {
    return along_each<false, Layout, Shape>(spread_to<whole_shape<Shape>>(x));
  }
}

}  // namespace weft::detail::mesh_impl
