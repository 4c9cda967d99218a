// Operations that pass a value on unchanged.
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
            .options = option::source,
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

template <class Rule, hash_t Attribute> struct own_gradient_op {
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

// `value`, differentiated by Rule::gradient<Attribute, I>(g, y, inputs...) and not through its own graph.
template <class Rule, hash_t Attribute, class Y> constexpr auto with_own_gradient(Y value, auto... inputs) {
  return make<own_gradient_op<Rule, Attribute>, dtype_of<Y>, shape_of<Y>>(value, inputs...);
}

}  // namespace detail

WEFT_DETAIL_UNARY(identity, identity_rule)
WEFT_DETAIL_UNARY(stop_gradient, stop_gradient_op)

// Marks an intermediate value, so that `gradient` can be taken with respect to it.
template <detail::name Name, tensor_operand X> constexpr auto watch(X&& x) {
  return detail::call<detail::watch_op<decltype(detail::spell<Name>())>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
