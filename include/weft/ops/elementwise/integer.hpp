// Division that rounds down, powers, and operations on bits.
#pragma once

#include <cmath>
#include <type_traits>
#include <weft/ops/control/check.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/elementwise/math.hpp>

namespace weft {
namespace detail {

struct floormod_op : elementwise<floormod_op> {
  WEFT_DETAIL_NAMED_MAP("floormod")
  static constexpr bool cheap = false;

  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T a, T b) {
    T rest{};
    if constexpr (std::floating_point<T>) {
      rest = std::fmod(a, b);
    } else if (b != 0 && (std::is_unsigned_v<T> || b != T(-1))) {  // the lowest integer % -1 traps
      rest = static_cast<T>(a % b);
    }
    return rest != 0 && (rest > 0) != (b > 0) ? static_cast<T>(rest + b) : rest;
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

  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T a, T b) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == T(-1)) return static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(a));
    return static_cast<T>(a / b - (a % b != 0 && (a > 0) != (b > 0) ? 1 : 0));
  }
};

template <class Op> struct division_rule : Op {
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
      return with_effects(Op::build(a, b), check<division_rule>(b != zero, b, b));
    }
  }
};

struct integer_power_op : elementwise<integer_power_op> {
  WEFT_DETAIL_NAMED_MAP("integer_power")
  static constexpr bool cheap = false;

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

template <class Op> struct bitwise_op : elementwise<Op> {
  static constexpr domain accepts = domain::integer;
};

struct bitwise_and_op : bitwise_op<bitwise_and_op> {
  WEFT_DETAIL_NAMED_MAP("bitwise_and")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a & b; }
};

struct bitwise_or_op : bitwise_op<bitwise_or_op> {
  WEFT_DETAIL_NAMED_MAP("bitwise_or")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a | b; }
};

struct bitwise_xor_op : bitwise_op<bitwise_xor_op> {
  WEFT_DETAIL_NAMED_MAP("bitwise_xor")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a ^ b; }
};

struct invert_op : bitwise_op<invert_op> {
  WEFT_DETAIL_NAMED_MAP("invert")
  template <class P> WEFT_DETAIL_APPLY(P x) { return x ^ P(static_cast<typename P::value_type>(-1)); }
};

template <class T> WEFT_DETAIL_IN_KERNELS int shift_distance(T bits) {
  return static_cast<int>(min<T>(max<T>(bits, 0), 8 * sizeof(T) - 1));
}

struct left_shift_op : bitwise_op<left_shift_op> {
  WEFT_DETAIL_NAMED_MAP("left_shift")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x, T bits) {
    return static_cast<T>(x << shift_distance(bits));
  }
};

struct right_shift_op : bitwise_op<right_shift_op> {
  WEFT_DETAIL_NAMED_MAP("right_shift")
  template <class T> WEFT_DETAIL_IN_KERNELS static T apply_scalar(T x, T bits) {
    return static_cast<T>(x >> shift_distance(bits));
  }
};

}  // namespace detail

// The remainder has the divisor's sign. An integer divisor of 0 throws.
WEFT_DETAIL_BINARY(floordiv, division_rule<detail::floordiv_op>)
WEFT_DETAIL_BINARY(floormod, division_rule<detail::floormod_op>)
WEFT_DETAIL_BINARY(mod, division_rule<detail::floormod_op>)
WEFT_DETAIL_BINARY(operator%, division_rule<detail::floormod_op>)

WEFT_DETAIL_BINARY(pow, pow_rule)

namespace bitwise {

WEFT_DETAIL_BINARY(bitwise_and, bitwise_and_op)
WEFT_DETAIL_BINARY(bitwise_or, bitwise_or_op)
WEFT_DETAIL_BINARY(bitwise_xor, bitwise_xor_op)
WEFT_DETAIL_UNARY(invert, invert_op)

// The distance is clamped to [0, width). A right shift keeps the sign.
WEFT_DETAIL_BINARY(left_shift, left_shift_op)
WEFT_DETAIL_BINARY(right_shift, right_shift_op)

}  // namespace bitwise
}  // namespace weft
