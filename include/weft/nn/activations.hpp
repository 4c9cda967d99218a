#pragma once

#include <weft/ops/identity.hpp>
#include <weft/ops/math.hpp>

namespace weft {
namespace detail {

struct relu_op : elementwise<relu_op> {
  WEFT_DETAIL_NAMED("relu")
  template <class P> WEFT_DETAIL_APPLY(P x) { return greatest(P(0), x); }
  template <int> static constexpr auto gradient(auto g, auto y, auto) { return weft::where(y > zero, g, zero); }
};

struct leaky_relu_rule : rule {
  WEFT_DETAIL_NAMED("leaky_relu")
  static constexpr domain accepts = domain::floating;
  template <class X, class A> static constexpr auto build(X x, A slope) {
    if constexpr (!broadcastable<X, A>) {
      return refuse<leaky_relu_rule, fault::broadcast, shape_of<X>, shape_of<A>>();
    } else {
      return weft::where(x > zero, x, x * slope);
    }
  }
};

// The stable formula has a kink at 0 that the function does not, so it needs a gradient of its own.
struct softplus_rule : rule {
  WEFT_DETAIL_NAMED("softplus")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) {
    return with_own_gradient<softplus_rule, 0>(weft::maximum(x, zero) + weft::log1p(weft::exp(-weft::abs(x))), x);
  }
  template <hash_t, int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, weft::sigmoid(x)); }
};

struct log_sigmoid_rule : rule {
  WEFT_DETAIL_NAMED("log_sigmoid")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) { return -softplus_rule::build(-x); }
};

struct silu_rule : rule {
  WEFT_DETAIL_NAMED("silu")
  static constexpr domain accepts = domain::floating;
  static constexpr auto build(auto x) { return x * weft::sigmoid(x); }
};

}  // namespace detail

WEFT_DETAIL_UNARY(log_sigmoid, log_sigmoid_rule)

namespace nn {

using weft::sigmoid;
using weft::tanh;

WEFT_DETAIL_UNARY(relu, relu_op)
WEFT_DETAIL_UNARY(softplus, softplus_rule)
WEFT_DETAIL_UNARY(silu, silu_rule)

template <tensor_operand X, operand Slope = decltype(detail::make_literal<0.2>())>
constexpr auto leaky_relu(X&& x, Slope slope = {}) {
  return detail::call<detail::leaky_relu_rule>(WEFT_DETAIL_FORWARD(x), slope);
}

}  // namespace nn
}  // namespace weft
