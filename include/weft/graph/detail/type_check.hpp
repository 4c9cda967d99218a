// Checks the kinds and element types of an operation's operands, and chooses the type of each literal.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <weft/core/operand.hpp>
#include <weft/detail/support/enum_table.hpp>
#include <weft/graph/detail/diagnostic.hpp>
#include <weft/graph/literal.hpp>

namespace weft::detail {

template <class T, class S, hash_t Id> inline constexpr operand_kind kind_of<expr<T, S, Id>> = operand_kind::node;
template <class E, std::uint64_t B> inline constexpr operand_kind kind_of<literal<E, B>> = operand_kind::literal;

// A set of dtypes, with a bit for each.
using dtype_set = unsigned;

constexpr dtype_set bit_of(dtype type) { return 1U << static_cast<unsigned>(type); }

constexpr dtype_set dtypes_that(bool dtype_traits::* property) {
  dtype_set types = 0;
  for (const dtype_traits& row : dtypes) types |= row.*property ? bit_of(row.kind) : 0;
  return types;
}

inline constexpr dtype_set all_dtypes = ~0U;
inline constexpr dtype_set floating_dtypes = dtypes_that(&dtype_traits::is_floating);
inline constexpr dtype_set integer_dtypes = dtypes_that(&dtype_traits::is_integer);
inline constexpr dtype_set signed_dtypes = dtypes_that(&dtype_traits::is_signed);

// The element types that an operation accepts.
enum class domain : std::uint8_t { any, numeric, signed_numeric, floating, integer, boolean };

struct domain_traits {
  domain kind;
  dtype_set members;
  diagnostic otherwise = diagnostic::ok;  // for a type that is not one
  dtype default_type = dtype::float32;    // of literals that meet no tensor
};

inline constexpr domain_traits domains[] = {
    {.kind = domain::any, .members = all_dtypes},
    {.kind = domain::numeric, .members = floating_dtypes | integer_dtypes, .otherwise = diagnostic::needs_numeric},
    {.kind = domain::signed_numeric, .members = signed_dtypes, .otherwise = diagnostic::needs_signed},
    {.kind = domain::floating, .members = floating_dtypes, .otherwise = diagnostic::needs_floating},
    {.kind = domain::integer,
     .members = integer_dtypes,
     .otherwise = diagnostic::needs_integer,
     .default_type = dtype::int32},
    {.kind = domain::boolean,
     .members = bit_of(dtype::boolean),
     .otherwise = diagnostic::needs_boolean,
     .default_type = dtype::boolean},
};
static_assert(has_a_row_for_each(domains, domain::boolean));

constexpr const domain_traits& traits_of(domain kind) { return domains[static_cast<int>(kind)]; }

constexpr bool admits(domain wanted, dtype type) { return (traits_of(wanted).members & bit_of(type)) != 0; }

// An operand's summary is a type with only what the checks need to know. So they run once for each operation and
// element type, and not for each node.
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

// A summary as a value.
struct operand_facts {
  operand_kind kind;
  dtype type = dtype::nothing;
  bool needs_session = false;
  dtype_set fits = all_dtypes;  // the types that a number may be given
};

template <class T, bool NeedsSession> constexpr operand_facts facts(node_of<T, NeedsSession>) {
  return {.kind = operand_kind::node, .type = dtype_code<T>, .needs_session = NeedsSession};
}
template <class T> constexpr operand_facts facts(concrete_of<T>) {
  return {.kind = operand_kind::concrete, .type = dtype_code<T>};
}
constexpr operand_facts facts(invalid) { return {.kind = operand_kind::diagnosed}; }
template <class T>
  requires std::is_arithmetic_v<T>
constexpr operand_facts facts(T) {
  return {.kind = operand_kind::scalar,
          .type = dtype_code<T>,
          .fits = std::is_floating_point_v<T> ? floating_dtypes : all_dtypes};
}
template <class Exact, std::uint64_t Bits, class... T>
constexpr operand_facts facts(literal<Exact, Bits>, type_list<T...>) {
  return {.kind = operand_kind::literal,
          .fits = ((literal<Exact, Bits>::template fits<T>() ? bit_of(dtype_code<T>) : 0) | ...)};
}
template <class Exact, std::uint64_t Bits> constexpr operand_facts facts(literal<Exact, Bits> number) {
  return facts(number, mp::mp_remove<cpp_types, void>{});
}

// The type that two plain numbers share if they meet no tensor, as in where(mask, 1, 0.5).
constexpr dtype common_scalar_type(dtype a, dtype b) {
  for (const dtype type :
       {dtype::float32, dtype::float64, dtype::int32, dtype::int64, dtype::int8, dtype::uint8, dtype::boolean}) {
    if (a == type || b == type) return type;
  }
  return dtype::nothing;
}

// What a rule asks of its operands: see `rule` in call.hpp.
struct type_constraints {
  domain accepts;
  int auxiliary;
  domain auxiliary_accepts;
  bool widens;
};

struct operand_types {
  diagnostic problem = diagnostic::ok;
  bool has_concrete = false;
  bool is_untyped = false;  // the value operands are all literals
  dtype values = dtype::nothing;
  dtype auxiliary = dtype::nothing;
};

constexpr operand_types check_types(std::initializer_list<operand_facts> operands, type_constraints wanted) {
  operand_types types;
  bool needs_session = false;
  bool has_scalar = false;
  bool mixed = false;
  dtype scalar_type = dtype::nothing;
  int position = 0;
  for (const operand_facts& operand : operands) {
    const bool is_auxiliary = position++ == wanted.auxiliary;
    dtype& shared = is_auxiliary ? types.auxiliary : types.values;
    if (operand.kind == operand_kind::diagnosed) return {diagnostic::already_reported};
    if (operand.kind == operand_kind::node && operand.type == dtype::nothing) types.problem = diagnostic::no_value;
    if (operand.kind == operand_kind::node || operand.kind == operand_kind::concrete) {
      mixed = mixed || (shared != dtype::nothing && shared != operand.type);
      shared = operand.type;
    }
    if (operand.kind == operand_kind::scalar && !is_auxiliary)
      scalar_type = common_scalar_type(scalar_type, operand.type);
    has_scalar = has_scalar || operand.kind == operand_kind::scalar;
    needs_session = needs_session || operand.needs_session;
    types.has_concrete = types.has_concrete || operand.kind == operand_kind::concrete;
  }
  if (operands.size() == 0) return {diagnostic::empty_list};
  if (types.problem != diagnostic::ok) return types;
  if (has_scalar && !types.has_concrete) return {diagnostic::plain_scalar};
  if (needs_session && types.has_concrete) return {diagnostic::mixed_kinds};
  if (mixed) return {diagnostic::mixed_types};

  if (types.values == dtype::nothing) types.values = scalar_type;
  types.is_untyped = types.values == dtype::nothing;
  if (types.is_untyped) types.values = traits_of(wanted.accepts).default_type;
  if (types.auxiliary == dtype::nothing) types.auxiliary = traits_of(wanted.auxiliary_accepts).default_type;
  if (!admits(wanted.accepts, types.values)) return {traits_of(wanted.accepts).otherwise};
  if (!admits(wanted.auxiliary_accepts, types.auxiliary)) return {traits_of(wanted.auxiliary_accepts).otherwise};

  position = 0;
  for (const operand_facts& operand : operands) {
    dtype type = position++ == wanted.auxiliary ? types.auxiliary : types.values;
    if (wanted.widens && is_half(type)) type = dtype::float32;
    if ((operand.fits & bit_of(type)) == 0) return {diagnostic::literal_misfit};
  }
  return types;
}

template <class Rule, class... Summaries> struct type_check {
  static constexpr bool may_widen = Rule::widens && Rule::accepts != domain::any;
  static constexpr operand_types types =
      check_types({facts(Summaries{})...}, {.accepts = Rule::accepts,
                                            .auxiliary = Rule::auxiliary,
                                            .auxiliary_accepts = Rule::auxiliary_accepts,
                                            .widens = may_widen});
  static constexpr bool widens = may_widen && is_half(types.values);
  static constexpr diagnostic problem = types.problem;
  static constexpr bool has_concrete = types.has_concrete;
  static constexpr bool has_literal = any_true({is_literal<Summaries>...});

  // A zero of the type that a literal or a plain number is given as operand I.
  template <int I> static constexpr auto zero_for() {
    constexpr dtype type = I == Rule::auxiliary ? types.auxiliary : types.values;
    constexpr dtype computed = widens && is_half(type) ? dtype::float32 : type;
    if constexpr (types.is_untyped && I != Rule::auxiliary && type == dtype::float32) {
      return untyped{};
    } else {
      return cpp_type<computed>{};
    }
  }
};

}  // namespace weft::detail
