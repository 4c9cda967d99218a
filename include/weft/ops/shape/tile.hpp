/// @file
/// Repetition of a tensor along its axes.
#pragma once

#include <weft/ops/shape/detail/interior_pad.hpp>

namespace weft {
namespace detail {

template <class Multiples> struct tile_rule : rule {
  WEFT_DETAIL_NAMED("tile")

  template <int Axis, class X> static constexpr auto tile_from(X x) {
    if constexpr (Axis == Multiples::rank) {
      return x;
    } else if constexpr (is_exactly(value_of<Multiples>.axes[Axis], 1)) {
      return tile_from<Axis + 1>(x);
    } else {
      constexpr auto multiple = axis_of<Multiples, Axis>();
      constexpr auto x_length = axis_of<shape_of<X>, Axis>();
      constexpr auto length = product<multiple, x_length>;
      const auto copies = broadcast_unchecked<spliced<shape_of<X>, Axis, Axis, shape<multiple>>>(insert_axis<Axis>(x));
      return tile_from<Axis + 1>(reshape_to<with_axis<shape_of<X>, Axis, length>>(copies));
    }
  }

  template <class X> static constexpr auto build(X x) {
    if constexpr (Multiples::rank != shape_of<X>::rank || has_negative_axis(value_of<Multiples>)) {
      WEFT_DETAIL_DIAGNOSE("tile: takes one multiple for each axis, and none may be negative", shape_of<X>, Multiples);
    } else {
      return tile_from<0>(x);
    }
  }
};

}  // namespace detail

/// Repeats the whole of `x` along each axis, so 1 2 tiled twice is 1 2 1 2.
/// @tparam Multiples a static or run-time extent for each axis
/// @param x any shape
/// @return `multiple * n` on each axis of extent `n`
/// @refuses the wrong number of multiples, a negative one
template <extent_argument auto... Multiples, tensor_operand X> constexpr auto tile(X&& x) {
  return detail::call<detail::tile_rule<detail::spelled_shape<detail::shape_info<shape<Multiples...>>>>>(
      WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
