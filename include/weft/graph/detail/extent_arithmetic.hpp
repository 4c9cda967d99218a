// Sums, differences and products of extents. The operators are for users, who write length - past, length - 1_k or 2_k
// * length; they are in `detail` so that argument-dependent lookup finds them.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <weft/core/dim.hpp>
#include <weft/graph/literal.hpp>

namespace weft::detail {

template <auto A, auto B> constexpr auto extent_sum() { return derive<symbol_kind::sum, A, B>(); }
template <auto A, auto B> constexpr auto extent_min() { return derive<symbol_kind::minimum, A, B>(); }

// A - B, or 0 if B is the larger.
template <auto A, auto B> constexpr auto extent_excess() { return derive<symbol_kind::excess, A, B>(); }

template <auto A, index_t Divisor> constexpr auto extent_divided_up() {
  constexpr auto padded = extent_sum<A, Divisor - 1>();
  return derive<symbol_kind::quotient, padded, Divisor>();
}

template <class T> inline constexpr bool is_integer_literal = false;
template <std::uint64_t Bits> inline constexpr bool is_integer_literal<literal<std::int64_t, Bits>> = true;

// Admits a plain integer only so that term_as_extent can diagnose it.
template <class T>
concept extent_term = symbolic_extent<T> || is_integer_literal<T> || std::integral<T>;

template <class A, class B>
concept extent_terms = extent_term<A> && extent_term<B> && (symbolic_extent<A> || symbolic_extent<B>);

template <class Term> constexpr auto term_as_extent() {
  static_assert(!std::integral<Term>,
                "weft: dim: an extent is a type, so a number beside one is written 1_k or weft::constant<N>");
  if constexpr (is_integer_literal<Term>) {
    static_assert(Term::value >= 0, "weft: dim: a number beside an extent must not be negative");
    return Term::value;
  } else {
    return Term{};
  }
}

template <class A, class B>
  requires extent_terms<A, B>
constexpr auto operator+(A, B) {
  constexpr auto a = term_as_extent<A>();
  constexpr auto b = term_as_extent<B>();
  return derive<symbol_kind::sum, a, b>();
}

// In a run in which b is the larger it is 0, as is the length of Python's x[b:a].
template <class A, class B>
  requires extent_terms<A, B>
constexpr auto operator-(A, B) {
  constexpr auto a = term_as_extent<A>();
  constexpr auto b = term_as_extent<B>();
  static_assert(!is_static(extent_of(b)) || bound_of(extent_of(b)) <= bound_of(extent_of(a)),
                "weft: dim: this difference of extents is negative");
  return derive<symbol_kind::excess, a, b>();
}

template <class A, class B>
  requires extent_terms<A, B>
constexpr auto operator*(A, B) {
  constexpr auto a = term_as_extent<A>();
  constexpr auto b = term_as_extent<B>();
  return spell_extent<product_source<a, b>, 0>();
}

// It rounds down. In a run in which b is 0 it is 0.
template <class A, class B>
  requires extent_terms<A, B>
constexpr auto operator/(A, B) {
  constexpr auto a = term_as_extent<A>();
  constexpr auto b = term_as_extent<B>();
  static_assert(!is_exactly(extent_of(b), 0), "weft: dim: an extent is divided by 0");
  return derive<symbol_kind::quotient, a, b>();
}

}  // namespace weft::detail
