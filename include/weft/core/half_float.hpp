/// @file
/// The 16-bit floating-point types.
#pragma once

#include <weft/detail/support/macros.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace weft {
namespace detail {

template <int ExponentBits> struct half_float {
  static constexpr bool is_bfloat = ExponentBits == 8;
  static constexpr double largest = is_bfloat ? 3.3895313892515355e38 : 65504.0;

  std::uint16_t bits;

  half_float() = default;

  // NOLINTBEGIN(google-explicit-constructor): it is used like a float
  template <class Number>
    requires std::is_arithmetic_v<Number>
  WEFT_HOST_DEVICE constexpr half_float(Number value)
      : bits(static_cast<std::uint16_t>(encode(static_cast<float>(value)))) {}

  WEFT_HOST_DEVICE constexpr operator float() const {
    if constexpr (is_bfloat) return as_float(std::uint32_t{bits} << 16U);
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const std::uint32_t normal = (magnitude << 13U) + (magnitude >= 0x7C00U ? 0x70000000U : 0x38000000U);
    const std::uint32_t wide = magnitude < 0x400U ? as_bits(static_cast<float>(magnitude) * 0x1p-24F) : normal;
    return as_float(wide | ((bits & 0x8000U) << 16U));
  }
  // NOLINTEND(google-explicit-constructor)

  WEFT_HOST_DEVICE static constexpr half_float from_bits(std::uint16_t pattern) {
    half_float result{};
    result.bits = pattern;
    return result;
  }

 private:
  WEFT_HOST_DEVICE static constexpr std::uint32_t as_bits(float x) { return __builtin_bit_cast(std::uint32_t, x); }
  WEFT_HOST_DEVICE static constexpr float as_float(std::uint32_t x) { return __builtin_bit_cast(float, x); }

  // The encoding of the nearest value, with ties to even.
  WEFT_HOST_DEVICE static constexpr std::uint32_t encode(float value) {
    const std::uint32_t sign = (as_bits(value) >> 16U) & 0x8000U;
    const std::uint32_t magnitude = as_bits(value) & 0x7FFFFFFFU;
    if (magnitude > 0x7F800000U) return sign | (is_bfloat ? 0x7FC0U : 0x7E00U);
    if constexpr (is_bfloat) return sign | ((magnitude + 0x7FFFU + ((magnitude >> 16U) & 1U)) >> 16U);
    if (magnitude >= 0x47800000U) return sign | 0x7C00U;
    // The last place of 0.5 is the smallest subnormal, so the addition does the rounding.
    if (magnitude < 0x38800000U) return sign | (as_bits(as_float(magnitude) + 0.5F) - as_bits(0.5F));
    return sign | ((magnitude - 0x38000000U + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U);
  }
};

}  // namespace detail

/// IEEE 754 half precision: 5 bits of exponent and 10 of mantissa.
/// It is for storage: operations compute in `float` and round their result to nearest even. It converts implicitly from
/// any number and to `float`. The member `bits` holds the encoding, and `float16::from_bits(bits)` makes one from that.
using float16 = detail::half_float<5>;

/// The upper half of a `float`: 8 bits of exponent and 7 of mantissa. It is used as `float16` is.
using bfloat16 = detail::half_float<8>;

namespace detail {

template <class T>
concept half_precision = std::same_as<T, float16> || std::same_as<T, bfloat16>;

template <class T>
concept floating_element = std::floating_point<T> || half_precision<T>;

// The type in which elements of T are computed.
template <class T> using widened = std::conditional_t<half_precision<T>, float, T>;

}  // namespace detail
}  // namespace weft
