// The entry to every operation. It checks element types, gives literals theirs, and then builds the node, or hands
// concrete operands to the lazy expressions of runtime/.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/detail/support/macros.hpp>
#include <weft/graph/detail/diagnostic.hpp>
#include <weft/graph/detail/type_check.hpp>

namespace weft::detail {

template <class T> inline constexpr bool is_tuple = false;
template <class... T> inline constexpr bool is_tuple<std::tuple<T...>> = true;

template <class T>
concept tuple_argument = is_tuple<std::remove_cvref_t<T>>;

// The base of every operation's rule, which adds WEFT_DETAIL_NAMED and a static build(operands...). The value operands
// share one element type. At most one operand is auxiliary, with a type of its own: indices, a mask.
struct rule {
  static constexpr domain accepts = domain::any;  // of the value operands
  static constexpr int auxiliary = none;          // its position
  static constexpr domain auxiliary_accepts = domain::integer;
  static constexpr bool widens = true;  // computes half floats in float32, unless it accepts any type
};

// A rule that is only a name, for code that gives diagnostics without `call`.
#define WEFT_DETAIL_NAME(operation) \
  struct operation##_name : rule {  \
    WEFT_DETAIL_NAMED(#operation)   \
  };

// Gives the compile error in the name of the rule. The compiler prints the types Shown.
template <class Rule, diagnostic Diagnostic, class... Shown> constexpr invalid diagnose() {
  if constexpr (is_elementwise(Diagnostic)) {
    if (false) Rule::template report<Diagnostic, offending<Shown...>>();
  } else {
    if (false) Rule::template report_shapes<Diagnostic, offending<Shown...>>();
  }
  return {};
}

// Shows numbers in a diagnostic.
template <auto... Values> struct axes {};

// Hook: the rule with its Half operands cast to float32, and its result cast back. ops/elementwise/cast.hpp specializes
// it.
template <class Rule, class Half> struct in_float32_hook {
  static constexpr auto build(auto...) {
    WEFT_DETAIL_DIAGNOSE("half floats: to compute with them, include <weft/weft.hpp>", Rule, Half);
  }
};

// The rule itself, or for half floats the rule between casts to float32 and back.
template <class Rule, class Checked> constexpr auto rule_for() {
  if constexpr (Checked::widens) {
    constexpr dtype half = Checked::types.values;
    return mp::mp_identity<in_float32_hook<Rule, cpp_type<half>>>{};
  } else {
    return mp::mp_identity<Rule>{};
  }
}

template <class Rule, class Checked, int... I, class... A>
constexpr auto build_typed(std::integer_sequence<int, I...>, A... a) {
  return decltype(rule_for<Rule, Checked>())::type::build(typed<decltype(Checked::template zero_for<I>())>(a)...);
}

// Hook: applies a rule to concrete operands. runtime/detail/lazy_expression.hpp specializes it for `true`.
template <bool HasConcrete> struct lazy_call_hook {
  template <class Rule, class Checked> static auto call(auto, const auto&...) {
    WEFT_DETAIL_DIAGNOSE("concrete tensors: to compute with them, include <weft/weft.hpp>", Rule);
  }
};

// Only the type of the built node matters, so the builder is never evaluated, and never reaches the object file.
template <class Rule, class... A> constexpr auto call([[maybe_unused]] A&&... a) {
  using checked = type_check<Rule, summary_of<A>...>;
  if constexpr (checked::problem != diagnostic::ok) {
    constexpr diagnostic problem = checked::problem;
    return diagnose<Rule, problem, summary_of<A>...>();
  } else if constexpr (checked::has_concrete) {
    using hook = lazy_call_hook<checked::has_concrete>;
    return hook::template call<typename decltype(rule_for<Rule, checked>())::type, checked>(
        std::make_integer_sequence<int, sizeof...(A)>{}, static_cast<A&&>(a)...);
  } else if constexpr (checked::has_literal || checked::widens) {
    return decltype(build_typed<Rule, checked>(std::make_integer_sequence<int, sizeof...(A)>{},
                                               std::remove_cvref_t<A>{}...)){};
  } else {
    return decltype(Rule::build(std::remove_cvref_t<A>{}...)){};
  }
}

// For operations with two results. A diagnostic is given once.
template <class First, class Second> constexpr auto call_pair(const auto&... a) {
  if constexpr (any_invalid<decltype(call<First>(a...))>) {
    return std::pair<invalid, invalid>{};
  } else {
    return std::make_pair(call<First>(a...), call<Second>(a...));
  }
}

// Not hana::unpack, whose calls would take a diagnostic past its limit of 30 lines.
template <class Rule, class Tuple, std::size_t... I>
constexpr auto call_with_elements([[maybe_unused]] Tuple&& list, std::index_sequence<I...>) {
  return call<Rule>(std::get<I>(static_cast<Tuple&&>(list))...);
}

// For operations that take a list either as a tuple or as separate arguments.
template <class Rule, class Tuple> constexpr auto call_with_tuple(Tuple&& list) {
  return call_with_elements<Rule>(WEFT_DETAIL_FORWARD(list),
                                  std::make_index_sequence<std::tuple_size_v<std::remove_cvref_t<Tuple>>>{});
}

}  // namespace weft::detail
