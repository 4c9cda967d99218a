/// @file
/// The element types of tensors, and the one table of facts about them.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <weft/core/half_float.hpp>
#include <weft/detail/support/enum_table.hpp>

namespace weft {
namespace detail {

// `nothing` is the type of a node that only has effects. The numbers are hashed into node ids, which name random draws,
// so a new type goes at the end.
enum class dtype : std::uint8_t { float32, float64, int32, int64, uint8, boolean, float16, bfloat16, nothing, int8 };

// MP11 can work on it, but is not included here: a file that only calls a weft::function is spared parsing it.
template <class... T> struct type_list {
  static constexpr int size = sizeof...(T);
};

// The C++ type of each dtype, at its number.
using cpp_types =
    type_list<float, double, std::int32_t, std::int64_t, std::uint8_t, bool, float16, bfloat16, void, std::int8_t>;

struct dtype_traits {
  dtype kind;
  const char* name;
  int size = 0;  // in bytes
  bool is_floating = false;
  bool is_half = false;     // stored in 16 bits and computed in float32
  bool is_integer = false;  // which bool is not
  bool is_signed = false;
  int mantissa_bits = 0;  // those stored, so a floating type's epsilon is 2^-mantissa_bits
};

// clang-format off
WEFT_DETAIL_LOCAL inline constexpr dtype_traits dtypes[] = {
    {.kind = dtype::float32,  .name = "float32",  .size = 4, .is_floating = true, .is_signed = true,
     .mantissa_bits = 23},
    {.kind = dtype::float64,  .name = "float64",  .size = 8, .is_floating = true, .is_signed = true,
     .mantissa_bits = 52},
    {.kind = dtype::int32,    .name = "int32",    .size = 4, .is_integer = true, .is_signed = true},
    {.kind = dtype::int64,    .name = "int64",    .size = 8, .is_integer = true, .is_signed = true},
    {.kind = dtype::uint8,    .name = "uint8",    .size = 1, .is_integer = true},
    {.kind = dtype::boolean,  .name = "bool",     .size = 1},
    {.kind = dtype::float16,  .name = "float16",  .size = 2, .is_floating = true, .is_half = true, .is_signed = true,
     .mantissa_bits = 10},
    {.kind = dtype::bfloat16, .name = "bfloat16", .size = 2, .is_floating = true, .is_half = true, .is_signed = true,
     .mantissa_bits = 7},
    {.kind = dtype::nothing,  .name = "effect"},
    {.kind = dtype::int8,     .name = "int8",     .size = 1, .is_integer = true, .is_signed = true},
};
// clang-format on
static_assert(has_a_row_for_each(dtypes, static_cast<dtype>(cpp_types::size - 1)));

constexpr const dtype_traits& traits_of(dtype type) { return dtypes[static_cast<int>(type)]; }

constexpr bool is_half(dtype type) { return dtypes[static_cast<int>(type)].is_half; }
constexpr dtype widened_type(dtype type) { return is_half(type) ? dtype::float32 : type; }
constexpr bool is_floating(dtype type) { return dtypes[static_cast<int>(type)].is_floating; }
constexpr std::int64_t size_of(dtype type) { return dtypes[static_cast<int>(type)].size; }
constexpr const char* name_of(dtype type) { return dtypes[static_cast<int>(type)].name; }

template <int I, class List> struct type_at;
template <class First, class... Rest> struct type_at<0, type_list<First, Rest...>> : std::type_identity<First> {};
template <int I, class First, class... Rest> struct type_at<I, type_list<First, Rest...>>
    : type_at<I - 1, type_list<Rest...>> {};

template <dtype Code> using cpp_type = typename type_at<static_cast<int>(Code), cpp_types>::type;

template <class T, class... Listed> constexpr dtype find_dtype(type_list<Listed...>) {
  constexpr bool matches[] = {std::is_same_v<T, Listed>...};
  for (const dtype_traits& row : dtypes) {
    if (matches[static_cast<int>(row.kind)]) return row.kind;
  }
  return dtype::nothing;
}

// `nothing` for any type that is not an element type.
template <class T> inline constexpr dtype dtype_code = find_dtype<T>(cpp_types{});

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

/// The types that a tensor can hold: `float`, `double`, `float16`, `bfloat16`, `std::int32_t`, `std::int64_t`,
/// `std::int8_t`, `std::uint8_t` and `bool`.
template <class T>
concept element = detail::dtype_code<T> != detail::dtype::nothing;

}  // namespace weft
