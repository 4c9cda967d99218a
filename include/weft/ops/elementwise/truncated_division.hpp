/// @file
/// Division that rounds towards zero, and its remainder.
#pragma once

#include <type_traits>
#include <weft/ops/elementwise/floor_division.hpp>

namespace weft {
namespace detail {

template <bool Remainder> struct truncation {
  template <class Name, class A, class B> static constexpr auto of(A a, B b) {
    if constexpr (!broadcastable<A, B>) {
      return diagnose<Name, diagnostic::broadcast, shape_of<A>, shape_of<B>>();
    } else if constexpr (std::floating_point<dtype_of<A>> && Remainder) {
      const auto size = weft::floormod(weft::abs(a), weft::abs(b));
      return weft::where(a < zero, -size, size);
    } else if constexpr (std::floating_point<dtype_of<A>>) {
      return weft::where(a / b < zero, weft::ceil(a / b), weft::floor(a / b));
    } else {
      const auto remainder = weft::floormod(a, b);
      const auto was_rounded_down = remainder != zero && (a < zero) != (b < zero);
      if constexpr (Remainder) {
        return weft::where(was_rounded_down, remainder - b, remainder);
      } else {
        return weft::floordiv(a, b) + weft::cast<dtype_of<A>>(was_rounded_down);
      }
    }
  }
};

struct truncatediv_rule : rule {
  WEFT_DETAIL_NAMED_MAP("truncatediv")
  static constexpr domain accepts = domain::numeric;
  static constexpr auto build(auto a, auto b) { return truncation<false>::of<truncatediv_rule>(a, b); }
};

struct truncatemod_rule : rule {
  WEFT_DETAIL_NAMED_MAP("truncatemod")
  static constexpr domain accepts = domain::numeric;
  static constexpr auto build(auto a, auto b) { return truncation<true>::of<truncatemod_rule>(a, b); }
};

}  // namespace detail

/// Gives `a / b` rounded towards zero, in the operands' type, as C++ divides integers. The gradient is 0.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
/// @throws weft::error if an integer divisor is 0
WEFT_DETAIL_BINARY(truncatediv, truncatediv_rule)

/// Gives the remainder of truncatediv(), which has the sign of `a`, as `std::fmod` has.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
/// @throws weft::error if an integer divisor is 0
WEFT_DETAIL_BINARY(truncatemod, truncatemod_rule)

}  // namespace weft
