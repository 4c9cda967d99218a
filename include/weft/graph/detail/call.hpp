// The door to every operation. It checks element types, gives literals theirs, and then builds the node, or hands
// concrete operands to the adaptor in runtime/lazy.hpp.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <weft/core/operand.hpp>
#include <weft/detail/support/macros.hpp>
#include <weft/graph/detail/diagnostic.hpp>
#include <weft/graph/literal.hpp>

namespace weft {
namespace detail {

template <class T, class S, hash_t Id> inline constexpr operand_kind kind_of<expr<T, S, Id>> = operand_kind::node;
template <class E, std::uint64_t B> inline constexpr operand_kind kind_of<literal<E, B>> = operand_kind::literal;

template <class T> inline constexpr bool is_tuple = false;
template <class... T> inline constexpr bool is_tuple<std::tuple<T...>> = true;

template <class T>
concept tuple_argument = is_tuple<std::remove_cvref_t<T>>;

enum class domain : std::uint8_t { any, numeric, signed_numeric, floating, integer, boolean };

constexpr bool admits(domain wanted, dtype type) {
  switch (wanted) {
    case domain::numeric:
      return type != dtype::boolean;
    case domain::signed_numeric:
      return type != dtype::boolean && type != dtype::uint8;
    case domain::floating:
      return is_floating(type);
    case domain::integer:
      return !is_floating(type) && type != dtype::boolean;
    case domain::boolean:
      return type == dtype::boolean;
    default:
      return true;
  }
}

// The base of every operation's rule, which adds WEFT_DETAIL_NAMED and a static build(operands...).
struct rule {
  static constexpr domain accepts = domain::any;  // of the peers, which share one element type
  static constexpr int auxiliary = none;          // the position of an operand that is not a peer: indices, a mask
  static constexpr domain auxiliary_accepts = domain::integer;
  static constexpr bool widens = true;  // if it accepts only numbers, computes 16-bit reals in float32
};

// For code that only needs a name to refuse in.
#define WEFT_DETAIL_NAME(operation) \
  struct operation##_name : rule {  \
    WEFT_DETAIL_NAMED(#operation)   \
  };

template <class Rule, diagnostic Diagnostic, class... Shown> constexpr invalid diagnose() {
  if constexpr (Diagnostic <= diagnostic::broadcast) {
    if (false) Rule::template report<Diagnostic, offending<Shown...>>();
  } else {
    if (false) Rule::template report_shapes<Diagnostic, offending<Shown...>>();
  }
  return {};
}

template <auto... Values> struct axes {};

// What the checks need to know of an operand, so that they run once for each operation and element type.
template <class T, bool NeedsSession> struct node_of {};
template <class T> struct concrete_of {};

template <class T, class S, hash_t Id> constexpr auto summarize(const expr<T, S, Id>*) {
  constexpr bool needs_session = (definition_of<Id>::value.traits & trait::needs_session) != 0;
  return node_of<T, needs_session>{};
}
template <class A> constexpr auto summarize(const A*) {
  if constexpr (kind_of<A> == operand_kind::concrete) {
    return concrete_of<typename A::value_type>{};
  } else {
    return A{};
  }
}
template <class A> using summary_of = decltype(summarize(static_cast<const std::remove_cvref_t<A>*>(nullptr)));

inline constexpr unsigned real_types = 0b11000011;

struct operand_facts {
  operand_kind kind;
  dtype type = dtype::nothing;
  bool needs_session = false;
  unsigned fits = ~0U;  // a bit for each dtype
};

template <class T, bool NeedsSession> constexpr operand_facts facts(node_of<T, NeedsSession>) {
  return {operand_kind::node, dtype_code<T>, NeedsSession};
}
template <class T> constexpr operand_facts facts(concrete_of<T>) { return {operand_kind::concrete, dtype_code<T>}; }
constexpr operand_facts facts(invalid) { return {operand_kind::refused}; }
template <class T>
  requires std::is_arithmetic_v<T>
constexpr operand_facts facts(T) {
  return {operand_kind::scalar, dtype_code<T>, false, std::is_floating_point_v<T> ? real_types : ~0U};
}
template <class Exact, std::uint64_t Bits> constexpr operand_facts facts(literal<Exact, Bits> n) {
  unsigned fits = 0;
  unsigned bit = 1;
  for (const bool fit : {n.template fits<float>(), n.template fits<double>(), n.template fits<std::int32_t>(),
                         n.template fits<std::int64_t>(), n.template fits<std::uint8_t>(), n.template fits<bool>(),
                         n.template fits<float16>(), n.template fits<bfloat16>()}) {
    fits |= fit ? bit : 0;
    bit *= 2;
  }
  return {operand_kind::literal, dtype::nothing, false, fits};
}

struct admission {
  diagnostic problem = diagnostic::ok;
  bool deferred = false;
  bool is_untyped = false;  // the peers are all literals
  dtype peers = dtype::nothing;
  dtype auxiliary = dtype::nothing;
};

constexpr dtype default_type(domain wanted) {
  if (wanted == domain::boolean) return dtype::boolean;
  return wanted == domain::integer ? dtype::int32 : dtype::float32;
}

constexpr diagnostic misfit(domain wanted) {
  return static_cast<diagnostic>(static_cast<int>(diagnostic::needs_numeric) + static_cast<int>(wanted) - 1);
}

constexpr admission admit(std::initializer_list<operand_facts> operands, domain accepts, int auxiliary,
                          domain auxiliary_accepts, bool widens) {
  admission result;
  bool needs_session = false;
  bool has_scalar = false;
  bool mixed = false;
  dtype scalar_type = dtype::nothing;
  int position = 0;
  for (const operand_facts& operand : operands) {
    dtype& shared = position++ == auxiliary ? result.auxiliary : result.peers;
    if (operand.kind == operand_kind::refused) return {diagnostic::passed_on};
    if (operand.kind == operand_kind::node && operand.type == dtype::nothing) result.problem = diagnostic::no_value;
    if (operand.kind == operand_kind::node || operand.kind == operand_kind::concrete) {
      mixed = mixed || (shared != dtype::nothing && shared != operand.type);
      shared = operand.type;
    }
    if (operand.kind == operand_kind::scalar && position - 1 != auxiliary) scalar_type = min(scalar_type, operand.type);
    has_scalar = has_scalar || operand.kind == operand_kind::scalar;
    needs_session = needs_session || operand.needs_session;
    result.deferred = result.deferred || operand.kind == operand_kind::concrete;
  }
  if (operands.size() == 0) return {diagnostic::empty_list};
  if (result.problem != diagnostic::ok) return result;
  if (has_scalar && !result.deferred) return {diagnostic::plain_scalar};
  if (needs_session && result.deferred) return {diagnostic::mixed_kinds};
  if (mixed) return {diagnostic::mixed_types};
  result.is_untyped = result.peers == dtype::nothing && scalar_type == dtype::nothing;
  if (result.peers == dtype::nothing)
    result.peers = scalar_type == dtype::nothing ? default_type(accepts) : scalar_type;
  if (result.auxiliary == dtype::nothing) result.auxiliary = default_type(auxiliary_accepts);
  if (!admits(accepts, result.peers)) return {misfit(accepts)};
  if (!admits(auxiliary_accepts, result.auxiliary)) return {misfit(auxiliary_accepts)};
  position = 0;
  for (const operand_facts& operand : operands) {
    dtype type = position++ == auxiliary ? result.auxiliary : result.peers;
    if (is_half(type) && widens) type = dtype::float32;
    if (((operand.fits >> static_cast<unsigned>(type)) & 1U) == 0) return {diagnostic::literal_misfit};
  }
  return result;
}

template <class Rule, class... Summaries> struct admitted {
  static constexpr bool may_widen = Rule::widens && Rule::accepts != domain::any;
  static constexpr admission value =
      admit({facts(Summaries{})...}, Rule::accepts, Rule::auxiliary, Rule::auxiliary_accepts, may_widen);
  static constexpr bool widens = may_widen && is_half(value.peers);
  static constexpr diagnostic problem = value.problem;
  static constexpr bool deferred = value.deferred;
  static constexpr bool has_literal = any_of({is_literal<Summaries>...});

  template <int I> static constexpr auto zero_for() {
    constexpr dtype type = I == Rule::auxiliary ? value.auxiliary : value.peers;
    constexpr dtype computed = widens && is_half(type) ? dtype::float32 : type;
    if constexpr (value.is_untyped && I != Rule::auxiliary && type == dtype::float32) {
      return untyped{};
    } else {
      return zero_of<computed>();
    }
  }
};

// Defined in ops/elementwise/cast.hpp.
template <class Rule, class Half> struct in_float32;

template <class Rule, class Admitted> constexpr auto rule_for() {
  if constexpr (Admitted::widens) {
    constexpr dtype half = Admitted::value.peers;
    return mp::mp_identity<in_float32<Rule, decltype(zero_of<half>())>>{};
  } else {
    return mp::mp_identity<Rule>{};
  }
}

template <class Rule, class Admitted, int... I, class... A>
constexpr auto build_typed(std::integer_sequence<int, I...>, A... a) {
  return decltype(rule_for<Rule, Admitted>())::type::build(typed<decltype(Admitted::template zero_for<I>())>(a)...);
}

template <class Rule, class Admitted, int... I, class... A> auto defer(std::integer_sequence<int, I...>, A&&... a);

template <bool Included> struct lazy_call_hook {
  template <class Rule, class Checked, class Positions, class... A> static auto call(Positions positions, A&&... a) {
    return defer<Rule, Checked>(positions, static_cast<A&&>(a)...);
  }
};

// Only the type of the built node matters, so the builder is never evaluated, and never reaches the object file.
template <class Rule, class... A> constexpr auto call([[maybe_unused]] A&&... a) {
  using checked = admitted<Rule, summary_of<A>...>;
  if constexpr (checked::problem != diagnostic::ok) {
    constexpr diagnostic problem = checked::problem;
    return diagnose<Rule, problem, summary_of<A>...>();
  } else if constexpr (checked::deferred) {
    return lazy_call_hook<checked::deferred>::template call<typename decltype(rule_for<Rule, checked>())::type,
                                                            checked>(std::make_integer_sequence<int, sizeof...(A)>{},
                                                                     static_cast<A&&>(a)...);
  } else if constexpr (checked::has_literal || checked::widens) {
    return decltype(build_typed<Rule, checked>(std::make_integer_sequence<int, sizeof...(A)>{},
                                               std::remove_cvref_t<A>{}...)){};
  } else {
    return decltype(Rule::build(std::remove_cvref_t<A>{}...)){};
  }
}

// For operations with two results. A mistake is reported once.
template <class First, class Second> constexpr auto call_pair(const auto&... a) {
  if constexpr (any_invalid<decltype(call<First>(a...))>) {
    return std::pair<invalid, invalid>{};
  } else {
    return std::make_pair(call<First>(a...), call<Second>(a...));
  }
}

template <class Rule, class Tuple, std::size_t... I>
constexpr auto call_with_elements([[maybe_unused]] Tuple&& list, std::index_sequence<I...>) {
  return call<Rule>(std::get<I>(static_cast<Tuple&&>(list))...);
}

// For operations that take a list either as a tuple or as separate arguments.
template <class Rule, class Tuple> constexpr auto call_with_tuple(Tuple&& list) {
  return call_with_elements<Rule>(WEFT_DETAIL_FORWARD(list),
                                  std::make_index_sequence<std::tuple_size_v<std::remove_cvref_t<Tuple>>>{});
}

}  // namespace detail
}  // namespace weft
