/// @file
/// Element-wise functions of floating-point numbers.
#pragma once

#include <numbers>
#include <weft/ops/elementwise/arithmetic.hpp>

namespace weft {
namespace detail {

struct exp_op : transcendental<exp_op> {
  WEFT_DETAIL_NAMED_MAP("exp")
  WEFT_DETAIL_APPLY(auto x) { return exp(x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return chain(g, y); }
};

struct expm1_op : transcendental<expm1_op> {
  WEFT_DETAIL_NAMED_MAP("expm1")
  WEFT_DETAIL_APPLY(auto x) { return expm1(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, exp_op::build(x)); }
};

struct log_op : transcendental<log_op> {
  WEFT_DETAIL_NAMED_MAP("log")
  WEFT_DETAIL_APPLY(auto x) { return log(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain_divide(g, x); }
};

struct log1p_op : transcendental<log1p_op> {
  WEFT_DETAIL_NAMED_MAP("log1p")
  WEFT_DETAIL_APPLY(auto x) { return log1p(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain_divide(g, x + one); }
};

struct sqrt_op : transcendental<sqrt_op> {
  WEFT_DETAIL_NAMED_MAP("sqrt")
  WEFT_DETAIL_APPLY(auto x) { return sqrt(x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return chain_divide(g, y + y); }
};

struct rsqrt_op : transcendental<rsqrt_op> {
  WEFT_DETAIL_NAMED_MAP("rsqrt")
  template <class P> WEFT_DETAIL_APPLY(P x) { return P(1) / sqrt(x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return chain(g, y * constant<-0.5> * y * y); }
};

struct reciprocal_op : transcendental<reciprocal_op> {
  WEFT_DETAIL_NAMED_MAP("reciprocal")
  template <class P> WEFT_DETAIL_APPLY(P x) { return P(1) / x; }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return -chain(chain(g, y), y); }
};

struct tanh_op : transcendental<tanh_op> {
  WEFT_DETAIL_NAMED_MAP("tanh")
  WEFT_DETAIL_APPLY(auto x) { return tanh(x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return chain(g, one - y * y); }
};

// The derivative of sigmoid. As y (1 - y) it would cancel as y nears 1. It repeats sigmoid's instructions, which a
// kernel that has both then shares.
struct sigmoid_derivative_op : transcendental<sigmoid_derivative_op> {
  WEFT_DETAIL_NAMED_MAP("sigmoid_slope")
  template <class P> WEFT_DETAIL_APPLY(P x) {
    const P odds = exp(-x), y = P(1) / (P(1) + odds);
    return unless_zero(y, y * (y * odds));
  }
  template <int> static constexpr auto gradient(auto g, auto y, auto x) {
    return -chain(g, y * tanh_op::build(x * constant<0.5>));
  }
};

struct sigmoid_op : transcendental<sigmoid_op> {
  WEFT_DETAIL_NAMED_MAP("sigmoid")
  template <class P> WEFT_DETAIL_APPLY(P x) { return P(1) / (P(1) + exp(-x)); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) {
    return chain(g, sigmoid_derivative_op::build(x));
  }
};

struct erf_op : transcendental<erf_op> {
  WEFT_DETAIL_NAMED_MAP("erf")
  WEFT_DETAIL_APPLY(auto x) { return erf(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) {
    return chain(g, exp_op::build(-(x * x)) * constant<2 * std::numbers::inv_sqrtpi>);
  }
};

struct erfc_op : transcendental<erfc_op> {
  WEFT_DETAIL_NAMED_MAP("erfc")
  WEFT_DETAIL_APPLY(auto x) { return erfc(x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto x) { return -erf_op::gradient<0>(g, y, x); }
};

struct sin_op : transcendental<sin_op> {
  WEFT_DETAIL_NAMED_MAP("sin")
  WEFT_DETAIL_APPLY(auto x) { return sin(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, cos(x)); }
};

struct cos_op : transcendental<cos_op> {
  WEFT_DETAIL_NAMED_MAP("cos")
  WEFT_DETAIL_APPLY(auto x) { return cos(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return -chain(g, sin_op::build(x)); }
};

template <class Op> struct rounding_op : elementwise<Op> {
  static constexpr domain accepts = domain::floating;
  static constexpr bool differentiable = false;
};

struct floor_op : rounding_op<floor_op> {
  WEFT_DETAIL_NAMED_MAP("floor")
  WEFT_DETAIL_APPLY(auto x) { return floor(x); }
};

struct ceil_op : rounding_op<ceil_op> {
  WEFT_DETAIL_NAMED_MAP("ceil")
  WEFT_DETAIL_APPLY(auto x) { return -floor(-x); }
};

struct round_op : rounding_op<round_op> {
  WEFT_DETAIL_NAMED_MAP("round")
  WEFT_DETAIL_APPLY(auto x) { return nearest_even(x); }
};

}  // namespace detail

/// Gives e to the power `x`. A `float` result below 2^-126 is 0.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(exp, exp_op)

/// Gives `exp(x) - 1`, accurately near 0.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(expm1, expm1_op)

/// Gives the natural logarithm: minus infinity at 0, and NaN below.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(log, log_op)

/// Gives `log(1 + x)`, accurately near 0: minus infinity at -1, and NaN below.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(log1p, log1p_op)

/// Gives the square root, or NaN below 0. The gradient at 0 is infinite.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(sqrt, sqrt_op)

/// Gives `1 / sqrt(x)`: an infinity at 0, and NaN below.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(rsqrt, rsqrt_op)

/// Gives `1 / x`, which is an infinity at 0.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(reciprocal, reciprocal_op)

/// Gives the hyperbolic tangent.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(tanh, tanh_op)

/// Gives `1 / (1 + exp(-x))`. The gradient keeps its digits where the result rounds to 1.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(sigmoid, sigmoid_op)

/// Gives the error function.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(erf, erf_op)

/// Gives `1 - erf(x)`, accurately for large `x`.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(erfc, erfc_op)

/// Gives the sine of an angle in radians.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(sin, sin_op)

/// Gives the cosine of an angle in radians.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(cos, cos_op)

/// Rounds down, and keeps the element type. The gradient is 0.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(floor, floor_op)

/// Rounds up, and keeps the element type. The gradient is 0.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(ceil, ceil_op)

/// Rounds to the nearest integer, ties to even, and keeps the element type. The gradient is 0.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(round, round_op)

}  // namespace weft
