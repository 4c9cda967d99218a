/// @file
/// Literals: numbers in types. A literal has no element type until it meets a tensor.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <weft/graph/detail/decimal.hpp>
#include <weft/graph/expr.hpp>

namespace weft {
namespace detail {

template <class T> constexpr double max_finite() {
  if constexpr (half_precision<T>) {
    return T::largest;
  } else {
    return std::numeric_limits<T>::max();
  }
}

// Exact is std::int64_t or double.
template <class Exact, std::uint64_t Bits> struct literal : found_by_adl {
  using value_type = float;  // when there is no tensor to meet
  using shape_type = shape<>;
  static constexpr Exact value = from_bits<Exact>(Bits);
  // By its exponent, since nvcc cannot compare a NaN at compile time.
  static constexpr bool is_finite = std::integral<Exact> || (Bits >> 52U & 0x7FFU) != 0x7FFU;

  // Whether it is in the range of T, and whole if T is not a floating type.
  template <class T> static constexpr bool fits() {
    using limits = std::numeric_limits<T>;
    [[maybe_unused]] constexpr auto as_double = static_cast<double>(value);
    if constexpr (!is_finite) {
      return floating_element<T>;
    } else if constexpr (floating_element<T>) {
      return as_double >= -max_finite<T>() && as_double <= max_finite<T>();
    } else if constexpr (std::integral<Exact>) {
      return value >= std::int64_t{limits::lowest()} && value <= std::int64_t{limits::max()};
    } else {
      return as_double >= static_cast<double>(limits::lowest()) && as_double < static_cast<double>(limits::max()) + 1 &&
             static_cast<double>(static_cast<std::int64_t>(as_double)) == as_double;
    }
  }
};

template <class E> inline constexpr bool is_literal = false;
template <class Exact, std::uint64_t Bits> inline constexpr bool is_literal<literal<Exact, Bits>> = true;

inline void the_number_does_not_fit_in_an_int64() {}  // not constexpr, so the compiler's error names it

// Any number as a template argument, which a double cannot be in every compiler. nvcc respells a class-type argument as
// number{members...}, which must rebuild the same value.
struct number {
  enum class raw : std::uint64_t {};
  raw bits;
  bool integer;

  // NOLINTBEGIN(google-explicit-constructor): made from a template argument
  template <std::floating_point T> constexpr number(T value)
      : bits{to_bits(static_cast<double>(value))}, integer(false) {}
  template <std::integral T> constexpr number(T value) : bits{static_cast<std::uint64_t>(value)}, integer(true) {
    if (value > T{} && static_cast<std::int64_t>(value) < 0) the_number_does_not_fit_in_an_int64();
  }
  // NOLINTEND(google-explicit-constructor)
  constexpr number(raw value, bool is_integer) : bits(value), integer(is_integer) {}
};

template <number Number> constexpr auto make_literal() {
  constexpr auto bits = static_cast<std::uint64_t>(Number.bits);
  if constexpr (Number.integer) {
    return literal<std::int64_t, bits>{};
  } else {
    return literal<double, bits>{};
  }
}

template <class T, std::uint64_t Bits> struct constant_op {
  static constexpr operation describe() {
    return {.kind = op_kind::constant,
            .name = "constant",
            .tag = hash({hash_text("constant"), static_cast<hash_t>(dtype_code<T>), Bits}),
            .bits = Bits};
  }
};

template <class T, std::uint64_t Bits> constexpr auto constant_with_bits() {
  return decltype(make<constant_op<T, Bits>, T, shape<>>()){};
}

template <class T, class Exact, std::uint64_t Bits> constexpr auto as_constant(literal<Exact, Bits>) {
  constexpr std::uint64_t bits = to_bits(static_cast<T>(literal<Exact, Bits>::value));
  return constant_with_bits<T, bits>();
}

// A float32 constant that remembers the literal that it was rounded from.
template <class Exact, std::uint64_t Bits> struct rounded_op {
  using exact = literal<Exact, Bits>;
  static constexpr operation describe() {
    return {.kind = op_kind::constant,
            .name = "constant",
            .tag = hash({hash_text("rounded"), static_cast<hash_t>(dtype_code<Exact>), Bits}),
            .bits = to_bits(static_cast<float>(exact::value)),
            .source = std::integral<Exact> ? made_of::rounded_integers : made_of::rounded_reals};
  }
};

template <class Exact, std::uint64_t Bits> constexpr bool rounds_in_float() {
  [[maybe_unused]] constexpr Exact value = literal<Exact, Bits>::value;
  if constexpr (!literal<Exact, Bits>::is_finite) {
    return false;
  } else if constexpr (std::integral<Exact>) {
    const auto rounded = static_cast<float>(value);
    return rounded >= 0x1p63F || static_cast<Exact>(rounded) != value;
  } else {
    return value >= -max_finite<float>() && value <= max_finite<float>() && static_cast<float>(value) != value;
  }
}

// In place of an element type, for literals that have met no tensor. They become float32: see made_of.
struct untyped {};

// A literal as a scalar of type T; a node unchanged.
template <class T, class Exact, std::uint64_t Bits> constexpr auto typed(literal<Exact, Bits> number) {
  constexpr bool is_untyped = std::same_as<T, untyped>;
  if constexpr (!is_untyped && !(std::same_as<T, float> && std::integral<Exact>)) {
    return as_constant<T>(number);
  } else if constexpr (rounds_in_float<Exact, Bits>()) {
    return decltype(make<rounded_op<Exact, Bits>, float, shape<>>()){};
  } else {
    return as_constant<float>(number);
  }
}
template <class T, class U, class Shape, hash_t Id> constexpr auto typed(expr<U, Shape, Id> e) { return e; }

using zero_literal = literal<std::int64_t, 0>;
using one_literal = literal<std::int64_t, 1>;

inline constexpr zero_literal zero{};
inline constexpr one_literal one{};
inline constexpr literal<std::int64_t, 2> two{};

// For default arguments, where nvcc cannot take a `number`.
template <std::uint64_t Bits> using real_literal = literal<double, Bits>;
template <std::uint64_t Value> using integer_literal = literal<std::int64_t, Value>;

// Arithmetic on two literals is exact, or done in double, and gives a literal. Compute::value is the result.
template <class Compute> constexpr auto computed_literal() {
  constexpr std::uint64_t bits = to_bits(Compute::value);
  if constexpr (std::floating_point<decltype(Compute::value)>) {
    return literal<double, bits>{};
  } else {
    return literal<std::int64_t, bits>{};
  }
}

}  // namespace detail

/// The literal for any constant expression: `constant<1.0 / 3>`.
/// It takes the element type of the tensor that it meets, and is a `float` if it meets none.
/// @tparam Value an integer, which is kept as a `std::int64_t`, or a floating-point number, which is kept as a `double`
/// @refuses an unsigned value that does not fit in a `std::int64_t`
template <detail::number Value> inline constexpr auto constant = detail::make_literal<Value>();

inline namespace literals {

/// Makes a literal: `2_k`, `0.5_k`, `1e-3_k`. It is the same as `constant<...>` of that number.
/// @refuses a number that does not fit in a `std::int64_t` or a `double`
template <char... Digits> constexpr auto operator""_k() {
  constexpr char text[] = {Digits..., 0};
  constexpr detail::parsed_number parsed = detail::parse_number(text);
  static_assert(parsed.valid, "weft: _k: the number does not fit in an int64 or a double");
  constexpr std::uint64_t bits = parsed.bits;
  if constexpr (parsed.integer) {
    return detail::literal<std::int64_t, bits>{};
  } else {
    return detail::literal<double, bits>{};
  }
}

}  // namespace literals
}  // namespace weft
