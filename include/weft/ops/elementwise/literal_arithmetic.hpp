/// @file
/// Arithmetic between literals. The result is a literal, which still takes the type of the tensor that it meets.
#pragma once

#include <cstdint>
#include <weft/graph/literal.hpp>

namespace weft {
namespace detail {

template <char Operator, class A, class B> struct literal_arithmetic {
  static constexpr auto value = [] {
    using common = decltype(A::value + B::value);
    constexpr auto a = static_cast<common>(A::value);
    constexpr auto b = static_cast<common>(B::value);
    if constexpr (Operator == '/') {
      static_assert(b != 0, "weft: divide: a literal is divided by zero");
      return static_cast<double>(a) / static_cast<double>(b);
    } else {
      return Operator == '+' ? a + b : (Operator == '-' ? a - b : a * b);
    }
  }();
};

template <class A> struct literal_negation {
  static constexpr auto value = -A::value;
};

}  // namespace detail

#define WEFT_DETAIL_LITERAL_OPERATOR(symbol)                                                                           \
  template <class T, std::uint64_t A, class U, std::uint64_t B>                                                        \
  constexpr auto operator symbol([[maybe_unused]] detail::literal<T, A> a, [[maybe_unused]] detail::literal<U, B> b) { \
    constexpr char character = #symbol[0];                                                                             \
    return detail::computed_literal<                                                                                   \
        detail::literal_arithmetic<character, detail::literal<T, A>, detail::literal<U, B>>>();                        \
  }

/// Adds two literals: in `int64` if both are integers, and otherwise in `double`.
/// @param a,b literals
WEFT_DETAIL_LITERAL_OPERATOR(+)

/// Subtracts two literals: in `int64` if both are integers, and otherwise in `double`.
/// @param a,b literals
WEFT_DETAIL_LITERAL_OPERATOR(-)

/// Multiplies two literals: in `int64` if both are integers, and otherwise in `double`.
/// @param a,b literals
WEFT_DETAIL_LITERAL_OPERATOR(*)

/// Divides two literals in `double`, so `1_k / 2_k` is `0.5_k`.
/// @param a,b literals
/// @refuses a divisor of 0
WEFT_DETAIL_LITERAL_OPERATOR(/)

#undef WEFT_DETAIL_LITERAL_OPERATOR

/// Negates a literal, as in `-1_k`.
/// @param x a literal
template <class T, std::uint64_t A> constexpr auto operator-([[maybe_unused]] detail::literal<T, A> x) {
  return detail::computed_literal<detail::literal_negation<detail::literal<T, A>>>();
}

}  // namespace weft
