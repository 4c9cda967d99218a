// Assertions, and the checks that other operations carry.
#pragma once

#include <weft/graph/detail/effect_token.hpp>
#include <weft/graph/detail/rewrite.hpp>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft {
namespace detail {

template <class Name, class Failure> struct check_op {
  static constexpr operation describe() {
    return {.kind = op_kind::check,
            .name = Name::chars,
            .tag = hash({hash_text("check"), hash_text(Name::chars), hash_text(Failure::chars)}),
            .traits = trait::checks,
            .label = Failure::chars};
  }
};

// Rule::failure is the message, with a {} for each of `left` and `right`. These broadcast to the shape of `holds`.
template <class Rule> constexpr auto check(auto holds, auto left, auto right) {
  return make_effect<check_op<wording_of<&Rule::name>, wording_of<&Rule::failure>>>(start_token, holds, left, right);
}

struct checked_in_gradient_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = "checked_in_gradient", .options = option::vouched, .differentiable = 1};
  }
};

// x, with a check that runs wherever x is needed. A gradient otherwise has only the checks of what it differentiates.
template <class Rule, class X> constexpr auto checked_in_gradient(X x, auto holds) {
  return make<checked_in_gradient_op, dtype_of<X>, shape_of<X>>(x, check<Rule>(holds, holds, holds));
}

template <class Rule, auto Limit, class Indices> constexpr auto check_indices(Indices indices) {
  using wide = std::common_type_t<dtype_of<Indices>, index_type<Limit>>;
  const auto index = cast_op<wide>::build(indices);
  const auto limit = extent_as<wide, Limit>();
  return check<Rule>(index >= zero && index < limit, index, limit);
}

template <class Self, class Comparison> struct assertion : rule {
  static constexpr domain accepts = Comparison::accepts;
  template <class A, class B> static constexpr auto build(A a, B b) {
    if constexpr (!broadcastable<A, B>) {
      return diagnose<Self, diagnostic::broadcast, shape_of<A>, shape_of<B>>();
    } else {
      using both = spelled_shape<broadcast_of<shape_of<A>, shape_of<B>>>;
      const auto left = conform<Self, both, true>(a);
      const auto right = conform<Self, both, true>(b);
      return check<Self>(Comparison::build(left, right), left, right);
    }
  }
};

#define WEFT_DETAIL_ASSERTION(function, comparison, symbol)                  \
  namespace detail {                                                         \
  struct function##_rule : assertion<function##_rule, comparison> {          \
    WEFT_DETAIL_NAMED(#function)                                             \
    static constexpr const char* failure = "{} " symbol " {} does not hold"; \
  };                                                                         \
  }                                                                          \
  WEFT_DETAIL_BINARY(function, function##_rule)

}  // namespace detail

// Each is an effect that throws weft::error unless the comparison holds for every element.
WEFT_DETAIL_ASSERTION(assert_equal, equal_op, "==")
WEFT_DETAIL_ASSERTION(assert_none_equal, not_equal_op, "!=")
WEFT_DETAIL_ASSERTION(assert_less, less_op, "<")
WEFT_DETAIL_ASSERTION(assert_less_equal, less_equal_op, "<=")
WEFT_DETAIL_ASSERTION(assert_greater, greater_op, ">")
WEFT_DETAIL_ASSERTION(assert_greater_equal, greater_equal_op, ">=")
#undef WEFT_DETAIL_ASSERTION

}  // namespace weft
