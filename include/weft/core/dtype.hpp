// Element types.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <weft/core/half_float.hpp>

namespace weft {

template <class T>
concept element = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
                  std::same_as<T, std::int64_t> || std::same_as<T, std::uint8_t> || std::same_as<T, bool> ||
                  detail::half_precision<T>;

namespace detail {

// `nothing` is the type of a node that only has effects.
enum class dtype : std::uint8_t { float32, float64, int32, int64, uint8, boolean, float16, bfloat16, nothing };

template <class T> inline constexpr dtype dtype_code = dtype::nothing;
template <> inline constexpr dtype dtype_code<float> = dtype::float32;
template <> inline constexpr dtype dtype_code<double> = dtype::float64;
template <> inline constexpr dtype dtype_code<std::int32_t> = dtype::int32;
template <> inline constexpr dtype dtype_code<std::int64_t> = dtype::int64;
template <> inline constexpr dtype dtype_code<std::uint8_t> = dtype::uint8;
template <> inline constexpr dtype dtype_code<bool> = dtype::boolean;
template <> inline constexpr dtype dtype_code<float16> = dtype::float16;
template <> inline constexpr dtype dtype_code<bfloat16> = dtype::bfloat16;

template <dtype Code> constexpr auto zero_of() {
  if constexpr (Code == dtype::float32) {
    return 0.0F;
  } else if constexpr (Code == dtype::float64) {
    return 0.0;
  } else if constexpr (Code == dtype::int32) {
    return std::int32_t{};
  } else if constexpr (Code == dtype::int64) {
    return std::int64_t{};
  } else if constexpr (Code == dtype::uint8) {
    return std::uint8_t{};
  } else if constexpr (Code == dtype::float16) {
    return float16{};
  } else if constexpr (Code == dtype::bfloat16) {
    return bfloat16{};
  } else {
    return false;
  }
}

constexpr bool is_half(dtype type) { return type == dtype::float16 || type == dtype::bfloat16; }
constexpr bool is_floating(dtype type) { return type == dtype::float32 || type == dtype::float64 || is_half(type); }

constexpr std::int64_t size_of(dtype type) {
  constexpr std::int64_t sizes[] = {4, 8, 4, 8, 1, 1, 2, 2, 0};
  return sizes[static_cast<int>(type)];
}

constexpr const char* name_of(dtype type) {
  constexpr const char* names[] = {"float32", "float64", "int32",    "int64", "uint8",
                                   "bool",    "float16", "bfloat16", "effect"};
  return names[static_cast<int>(type)];
}

// An element as a template argument or table entry, and back.
template <class T> WEFT_HOST_DEVICE constexpr std::uint64_t to_bits(T value) {
  if constexpr (std::same_as<T, float>) {
    return __builtin_bit_cast(std::uint32_t, value);
  } else if constexpr (std::same_as<T, double>) {
    return __builtin_bit_cast(std::uint64_t, value);
  } else if constexpr (half_precision<T>) {
    return value.bits;
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

template <class T> WEFT_HOST_DEVICE constexpr T from_bits(std::uint64_t bits) {
  if constexpr (std::same_as<T, float>) {
    return __builtin_bit_cast(float, static_cast<std::uint32_t>(bits));
  } else if constexpr (std::same_as<T, double>) {
    return __builtin_bit_cast(double, bits);
  } else if constexpr (half_precision<T>) {
    return T::from_bits(static_cast<std::uint16_t>(bits));
  } else {
    return static_cast<T>(bits);
  }
}

}  // namespace detail
}  // namespace weft
