/// @file
/// Division that rounds down, and its remainder.
#pragma once

#include <cmath>
#include <type_traits>
#include <weft/ops/control/detail/check.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/elementwise/math.hpp>

namespace weft {
namespace detail {

// Whether a division that left this remainder was truncated upwards.
template <class P> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE auto was_rounded_up(P remainder, P divisor) {
  return (remainder != P(0)) & ((P(0) < remainder) ^ (P(0) < divisor));
}

struct floormod_op : elementwise<floormod_op> {
  WEFT_DETAIL_NAMED_MAP("floormod")
  static constexpr bool cheap = false;

  template <class P> WEFT_DETAIL_APPLY(P a, P b)->decltype(truncated_remainder(a, b)) {
    const P remainder = truncated_remainder(a, b);
    return select(was_rounded_up(remainder, b), remainder + b, remainder);
  }

  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T a, T b) {
    T remainder{};
    if constexpr (std::floating_point<T>) {
      remainder = std::fmod(a, b);
    } else if (b != 0 && (std::is_unsigned_v<T> || b != T(-1))) {  // the lowest integer % -1 traps
      remainder = static_cast<T>(a % b);
    }
    return remainder != 0 && (remainder > 0) != (b > 0) ? static_cast<T>(remainder + b) : remainder;
  }

  template <int I> static constexpr auto gradient(auto g, auto, auto a, auto b) {
    if constexpr (I == 0) {
      return g;
    } else {
      return -chain(g, weft::floor(a / b));
    }
  }
};

struct floordiv_op : elementwise<floordiv_op> {
  WEFT_DETAIL_NAMED_MAP("floordiv")
  static constexpr bool cheap = false;

  template <class P> WEFT_DETAIL_APPLY(P a, P b)->decltype(truncated_quotient(a, b)) {
    const P quotient = truncated_quotient(a, b);
    return select(was_rounded_up(unless_zero(b, a - quotient * b), b), quotient - P(1), quotient);
  }

  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T a, T b) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == T(-1)) return static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(a));
    return static_cast<T>(a / b - (a % b != 0 && (a > 0) != (b > 0) ? 1 : 0));
  }
};

// Op is floordiv_op or floormod_op. Adds the check of an integer divisor, unless that is a constant other than 0.
template <class Op> struct floor_division_rule : Op {
  static constexpr const char* failure = "integer division by {}";

  template <class A, class B> static constexpr auto build(A a, B b) {
    if constexpr (!broadcastable<A, B>) {
      return diagnose<Op, diagnostic::broadcast, shape_of<A>, shape_of<B>>();
    } else if constexpr (std::floating_point<dtype_of<A>> && std::is_same_v<Op, floordiv_op>) {
      return weft::floor(a / b);
    } else if constexpr (std::floating_point<dtype_of<A>> ||
                         (info_of<B>.kind == op_kind::constant && info_of<B>.op->bits != 0)) {
      return Op::build(a, b);
    } else {
      return with_effects(Op::build(a, b), check<floor_division_rule>(b != zero, b, b));
    }
  }
};

}  // namespace detail

/// Gives `a / b` rounded down, in the operands' type: Python's `a // b`. The gradient is 0.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
/// @throws weft::error if an integer divisor is 0
WEFT_DETAIL_BINARY(floordiv, floor_division_rule<detail::floordiv_op>)

/// Gives the remainder of floordiv(), which has the sign of `b`: Python's `a % b`. A floating-point divisor of 0 gives
/// NaN.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
/// @throws weft::error if an integer divisor is 0
WEFT_DETAIL_BINARY(floormod, floor_division_rule<detail::floormod_op>)

/// The same as floormod().
/// @param a,b numbers of one element type, whose shapes broadcast
WEFT_DETAIL_BINARY(mod, floor_division_rule<detail::floormod_op>)

/// The same as floormod(). Unlike C++'s remainder, the result has the sign of `b`.
/// @param a,b numbers of one element type, whose shapes broadcast
WEFT_DETAIL_BINARY(operator%, floor_division_rule<detail::floormod_op>)

}  // namespace weft
