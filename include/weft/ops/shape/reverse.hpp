/// @file
/// Reversal of axes.
#pragma once

#include <cstdint>
#include <weft/ops/shape/detail/interior_pad.hpp>

namespace weft {
namespace detail {

template <index_t... Axes> struct reverse_rule : rule {
  WEFT_DETAIL_NAMED("reverse")

  template <int Mask, int Axis = 0, class X> static constexpr auto reverse_from(X x) {
    if constexpr (Axis == shape_of<X>::rank) {
      return x;
    } else if constexpr (in_mask(Mask, Axis)) {
      return reverse_from<Mask, Axis + 1>(reverse_axis<Axis>(x));
    } else {
      return reverse_from<Mask, Axis + 1>(x);
    }
  }

  template <class X> static constexpr auto build(X x) {
    constexpr int mask = axis_mask({Axes...}, shape_of<X>::rank);
    if constexpr (mask == none) {
      return diagnose<reverse_rule, diagnostic::axis, shape_of<X>>();
    } else {
      return reverse_from<mask>(x);
    }
  }
};

}  // namespace detail

/// Reverses the order of the elements along some axes.
/// @tparam First,Rest the axes
/// @param x any shape
/// @refuses an axis that is out of range or repeated
template <std::int64_t First, std::int64_t... Rest, tensor_operand X> constexpr auto reverse(X&& x) {
  return detail::call<detail::reverse_rule<First, Rest...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
