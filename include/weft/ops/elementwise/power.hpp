/// @file
/// Element-wise powers.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <weft/ops/control/detail/check.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/elementwise/math.hpp>

namespace weft {
namespace detail {

struct pow_op : transcendental<pow_op> {
  WEFT_DETAIL_NAMED_MAP("pow")
  template <class P> WEFT_DETAIL_APPLY(P base, P exponent)->decltype(power(base, exponent)) {
    return power(base, exponent);
  }
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T base, T exponent) {
    return std::pow(base, exponent);
  }

  template <class A, class B> static constexpr auto build(A base, B exponent) {
    using T = dtype_of<A>;
    if constexpr (std::is_same_v<B, decltype(typed<T>(two))>) {
      return square_op::build(base);
    } else if constexpr (std::is_same_v<B, decltype(typed<T>(constant<3>))>) {
      return square_op::build(base) * base;
    } else {
      return elementwise::build(base, exponent);
    }
  }

  // Finite at a base of 0, where the textbook formulas multiply 0 by infinity.
  template <int I> static constexpr auto gradient(auto g, auto y, auto base, auto exponent) {
    if constexpr (I == 0) {
      return chain(g, chain(exponent, build(base, exponent - one)));
    } else {
      return chain(g, chain(log_op::build(weft::where(base > zero, base, one)), y));
    }
  }
};

// Exponentiation by squaring, modulo 2^64.
struct integer_power_op : elementwise<integer_power_op> {
  WEFT_DETAIL_NAMED_MAP("integer_power")
  static constexpr bool cheap = false;

  template <class P> WEFT_DETAIL_APPLY(P base, P exponent)->decltype(power(base, exponent)) {
    return power(base, exponent);
  }

  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T base, T exponent) {
    std::uint64_t result = 1;
    for (auto factor = static_cast<std::uint64_t>(base); exponent > 0; exponent /= 2, factor *= factor)
      result *= exponent % 2 == 1 ? factor : 1;
    return static_cast<T>(result);
  }
};

struct pow_rule : pow_op {
  static constexpr domain accepts = domain::numeric;
  static constexpr const char* failure = "an integer has no negative power, such as {}";

  template <class A, class B> static constexpr auto build(A base, B exponent) {
    if constexpr (std::floating_point<dtype_of<A>> || !broadcastable<A, B>) {
      return pow_op::build(base, exponent);
    } else {
      return with_effects(integer_power_op::build(base, exponent),
                          check<pow_rule>(exponent >= zero, exponent, exponent));
    }
  }
};

}  // namespace detail

/// Gives `a` to the power `b`. Floating point follows `std::pow`, and integers wrap. The gradient for `b` is 0 where
/// `a` is not positive, and that for `a` is 0 where `b` is 0.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
/// @throws weft::error if an integer exponent is negative
WEFT_DETAIL_BINARY(pow, pow_rule)

}  // namespace weft
