/// @file
/// Operations that pass a value on unchanged, and differ in their gradient.
#pragma once

#include <weft/graph/detail/rewrite.hpp>
#include <weft/ops/elementwise/detail/map.hpp>

namespace weft {
namespace detail {

template <class Name> struct watch_op : rule, passes_gradient {
  WEFT_DETAIL_NAMED("watch")
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = name,
            .tag = mix(hash_text(name), Name::id),
            .options = option::gradient_source,
            .differentiable = 1,
            .label = Name::chars};
  }
  template <class X> static constexpr auto build(X x) { return make<watch_op, dtype_of<X>, shape_of<X>>(x); }
};

struct stop_gradient_op : rule {
  WEFT_DETAIL_NAMED("stop_gradient")
  static constexpr operation describe() { return {.kind = op_kind::alias, .name = name}; }
  template <class X> static constexpr auto build(X x) { return make<stop_gradient_op, dtype_of<X>, shape_of<X>>(x); }
};

struct identity_rule : rule {
  WEFT_DETAIL_NAMED("identity")
  static constexpr auto build(auto x) { return x; }
};

template <class Rule, hash_t Attribute> struct gradient_override_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = Rule::name,
            .tag = hash({hash_text("own_gradient"), hash_text(Rule::name), Attribute}),
            .differentiable = ~1U};
  }
  template <int I> static constexpr auto gradient(auto g, auto y, auto, auto... inputs) {
    return Rule::template gradient<Attribute, I - 1>(g, y, inputs...);
  }
};

// `value`, differentiated by Rule::gradient<Attribute, I>(g, y, inputs...) and not through the graph that computes it.
template <class Rule, hash_t Attribute, class Y> constexpr auto with_gradient_override(Y value, auto... inputs) {
  return make<gradient_override_op<Rule, Attribute>, dtype_of<Y>, shape_of<Y>>(value, inputs...);
}

}  // namespace detail

/// Passes a tensor on unchanged. That of a variable is still the variable.
/// @param x any shape
/// @return `x`
WEFT_DETAIL_UNARY(identity, identity_rule)

/// Passes a tensor on, but no gradient back.
/// @param x any shape
/// @return the value of `x`
WEFT_DETAIL_UNARY(stop_gradient, stop_gradient_op)

/// Marks an intermediate value, so that `gradient` can be taken with respect to it.
/// @tparam Name tells it from other marks on the same value
/// @param x any shape
/// @return the value of `x`, to use in its place
template <detail::name Name, tensor_operand X> constexpr auto watch(X&& x) {
  return detail::call<detail::watch_op<decltype(detail::spell<Name>())>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
