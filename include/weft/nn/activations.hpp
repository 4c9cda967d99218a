/// @file
/// Activation functions. Each works element by element, and keeps its operand's shape.
#pragma once

#include <numbers>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft {
namespace detail {

struct relu_op : elementwise<relu_op> {
  WEFT_DETAIL_NAMED_MAP("relu")
  template <class P> WEFT_DETAIL_APPLY(P x) { return greatest(P(0), x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return weft::where(y > zero, g, zero); }
};

struct leaky_relu_rule : rule {
  WEFT_DETAIL_NAMED_MAP("leaky_relu")
  static constexpr domain accepts = domain::floating;
  template <class X, class A> static constexpr auto build(X x, A slope) {
    if constexpr (!broadcastable<X, A>) {
      return diagnose<leaky_relu_rule, diagnostic::broadcast, shape_of<X>, shape_of<A>>();
    } else {
      return weft::where(x > zero, x, x * slope);
    }
  }
};

// The stable formula has a kink at 0 that the function does not, so it needs a gradient of its own.
struct softplus_rule : rule {
  WEFT_DETAIL_NAMED_MAP("softplus")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) {
    return with_gradient_override<softplus_rule, 0>(weft::maximum(x, zero) + weft::log1p(weft::exp(-weft::abs(x))), x);
  }
  template <hash_t, int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, weft::sigmoid(x)); }
};

struct log_sigmoid_rule : rule {
  WEFT_DETAIL_NAMED_MAP("log_sigmoid")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) { return -softplus_rule::build(-x); }
};

struct silu_rule : rule {
  WEFT_DETAIL_NAMED_MAP("silu")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) { return x * weft::sigmoid(x); }
};

struct relu6_rule : rule {
  WEFT_DETAIL_NAMED_MAP("relu6")
  static constexpr domain accepts = domain::numeric;
  static constexpr auto build(auto x) { return weft::where(x >= constant<6>, constant<6>, relu_op::build(x)); }
};

struct hard_sigmoid_rule : rule {
  WEFT_DETAIL_NAMED_MAP("hard_sigmoid")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) { return relu6_rule::build(x + constant<3>) * constant<1.0 / 6>; }
};

struct hard_swish_rule : rule {
  WEFT_DETAIL_NAMED_MAP("hard_swish")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) { return x * hard_sigmoid_rule::build(x); }
};

struct elu_rule : rule {
  WEFT_DETAIL_NAMED_MAP("elu")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) { return weft::where(x < zero, weft::expm1(x), x); }
};

struct selu_rule : rule {
  WEFT_DETAIL_NAMED_MAP("selu")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) {
    return weft::where(x < zero, weft::expm1(x) * constant<1.6732632423543772>, x) * constant<1.0507009873554805>;
  }
};

struct bipolar_elu_rule : rule {
  WEFT_DETAIL_NAMED("bipolar_elu")
  static constexpr domain accepts = domain::floating;
  template <class X> static constexpr auto build(X x) {
    if constexpr (shape_of<X>::rank == 0) {
      return diagnose<bipolar_elu_rule, diagnostic::rank, shape_of<X>>();
    } else {
      constexpr auto channels = axis_of<shape_of<X>, shape_of<X>::rank - 1>();
      constexpr auto half = derive<symbol_kind::quotient, channels, 2>();
      const auto in_first_half = weft::range<channels, std::int64_t>() < extent_as<std::int64_t, half>();
      const auto y = elu_rule::build(weft::where(in_first_half, x, -x));
      return weft::where(in_first_half, y, -y);
    }
  }
};

// The function and its slope are one operation each, so that a backward pass needs only x.
struct gelu_slope_op : transcendental<gelu_slope_op> {
  WEFT_DETAIL_NAMED_MAP("gelu_slope")
  static constexpr double peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  template <class P> WEFT_DETAIL_APPLY(P x) {
    using T = typename P::value_type;
    const P density = exp(x * x * T{-0.5}) * static_cast<T>(peak);
    return normal_cdf(x) + unless_zero(density, density * x);
  }
  template <int> static constexpr auto gradient(auto g, auto, auto x) {
    return chain(
        g, chain(weft::exp(weft::square(x) * constant<-0.5>) * constant<0.39894228040143268>, two - weft::square(x)));
  }
};

struct gelu_op : transcendental<gelu_op> {
  WEFT_DETAIL_NAMED_MAP("gelu")
  WEFT_DETAIL_APPLY(auto x) {
    const auto probability = normal_cdf(x);
    return unless_zero(probability, probability * x);  // minus infinity gives 0
  }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, gelu_slope_op::build(x)); }
};

// (1 + tanh(u)) / 2 is sigmoid(2 u), which costs less and does not cancel.
struct gelu_tanh_rule : rule {
  WEFT_DETAIL_NAMED_MAP("gelu_tanh")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) {
    return chain(
        weft::sigmoid(x * (weft::square(x) * constant<1.5957691216057308 * 0.044715> + constant<1.5957691216057308>)),
        x);
  }
};

}  // namespace detail

/// `log(sigmoid(x))`, which stays finite for very negative x.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(log_sigmoid, log_sigmoid_rule)

namespace nn {

using weft::sigmoid;
using weft::tanh;

/// `max(x, 0)`. The gradient at 0 is 0.
/// @param x real or integer, of any shape
WEFT_DETAIL_UNARY(relu, relu_op)

/// `log(1 + exp(x))`, without overflow.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(softplus, softplus_rule)

/// `x * sigmoid(x)`, also called swish.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(silu, silu_rule)

/// `min(max(x, 0), 6)`.
/// @param x real or integer, of any shape
WEFT_DETAIL_UNARY(relu6, relu6_rule)

/// `relu6(x + 3) / 6`.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(hard_sigmoid, hard_sigmoid_rule)

/// `x * hard_sigmoid(x)`.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(hard_swish, hard_swish_rule)

/// `exp(x) - 1` below 0, and `x` elsewhere.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(elu, elu_rule)

/// `1.0507 * (1.6733 * (exp(x) - 1))` below 0, and `1.0507 * x` elsewhere.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(selu, selu_rule)

/// `x` times the standard normal distribution function of `x`: the exact GELU.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(gelu, gelu_op)

/// GELU's approximation `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`.
/// @param x real, of any shape
WEFT_DETAIL_UNARY(gelu_tanh, gelu_tanh_rule)

/// `elu(x)` in the first half of the last axis, rounded down, and `-elu(-x)` in the rest.
/// @param x real, [..., channels]
/// @refuses a scalar
WEFT_DETAIL_UNARY(bipolar_elu, bipolar_elu_rule)

/// `x` above 0, and `slope * x` elsewhere.
/// @param x real, of any shape
/// @param slope broadcasts with `x`; 0.2 by default
template <tensor_operand X, operand Slope = detail::real_literal<detail::to_bits(0.2)>>
constexpr auto leaky_relu(X&& x, Slope slope = {}) {
  return detail::call<detail::leaky_relu_rule>(WEFT_DETAIL_FORWARD(x), slope);
}

}  // namespace nn
}  // namespace weft
