// The element types of files and of other libraries, with their names in each format.
#pragma once

#include <cstdint>
#include <string>
#include <weft/core/dtype.hpp>
#include <weft/core/shape.hpp>
#include <weft/detail/support/enum_table.hpp>
#include <weft/files/detail/float8.hpp>

namespace weft::detail {

enum class number_kind : std::uint8_t { ieee_float, bfloat, signed_integer, unsigned_integer, boolean, unsupported };

struct number_kind_traits {
  number_kind kind;
  const char* stem = "";              // of its name, before the number of bits
  const char* safetensors_stem = "";  // likewise
  char npy_letter = 0;                // 0 if NumPy lacks it
  int dlpack_code = none;             // a DLDataTypeCode
};

inline constexpr number_kind_traits number_kinds[] = {
    {.kind = number_kind::ieee_float, .stem = "float", .safetensors_stem = "F", .npy_letter = 'f', .dlpack_code = 2},
    {.kind = number_kind::bfloat, .stem = "bfloat", .safetensors_stem = "BF", .dlpack_code = 4},
    {.kind = number_kind::signed_integer, .stem = "int", .safetensors_stem = "I", .npy_letter = 'i', .dlpack_code = 0},
    {.kind = number_kind::unsigned_integer,
     .stem = "uint",
     .safetensors_stem = "U",
     .npy_letter = 'u',
     .dlpack_code = 1},
    {.kind = number_kind::boolean, .stem = "bool", .safetensors_stem = "BOOL", .npy_letter = 'b', .dlpack_code = 6},
    {.kind = number_kind::unsupported},
};
static_assert(has_a_row_for_each(number_kinds, number_kind::unsupported));

constexpr const number_kind_traits& traits_of(number_kind kind) { return number_kinds[static_cast<int>(kind)]; }

// The kind whose row has this value in a column, or `unsupported`.
template <class Code> constexpr number_kind number_kind_with(Code number_kind_traits::* column, Code code) {
  for (const number_kind_traits& row : number_kinds) {
    if (row.*column == code) return row.kind;
  }
  return number_kind::unsupported;
}

struct foreign_type {
  number_kind kind = number_kind::unsupported;
  int bytes = 1;
  bool big_endian = false;
  const float8_format* float8 = nullptr;  // only for a float of one byte

  bool operator==(const foreign_type&) const = default;

  [[nodiscard]] bool is_real() const { return kind == number_kind::ieee_float || kind == number_kind::bfloat; }
  [[nodiscard]] bool is_integer() const {
    return kind == number_kind::signed_integer || kind == number_kind::unsigned_integer;
  }

  // Whether `convert` can read it.
  [[nodiscard]] bool is_known() const {
    if (float8 != nullptr) return true;
    if (kind == number_kind::bfloat) return bytes == 2;
    if (kind == number_kind::boolean) return bytes == 1;
    return kind != number_kind::unsupported && (bytes == 2 || bytes == 4 || bytes == 8 || (bytes == 1 && is_integer()));
  }

  [[nodiscard]] std::string name() const {
    if (!is_known()) return "unsupported";
    return float8 != nullptr ? float8->name : with_bits(traits_of(kind).stem);
  }

  [[nodiscard]] std::string safetensors_name() const {
    return float8 != nullptr ? float8->safetensors_name : with_bits(traits_of(kind).safetensors_stem);
  }

 private:
  [[nodiscard]] std::string with_bits(const char* stem) const {
    return kind == number_kind::boolean ? stem : stem + std::to_string(8 * bytes);
  }
};

constexpr number_kind number_kind_of(dtype type) {
  const dtype_traits& traits = traits_of(type);
  if (traits.is_floating) return type == dtype::bfloat16 ? number_kind::bfloat : number_kind::ieee_float;
  if (traits.is_integer) return traits.is_signed ? number_kind::signed_integer : number_kind::unsigned_integer;
  return number_kind::boolean;
}

constexpr foreign_type foreign_type_of(dtype type) {
  return {.kind = number_kind_of(type), .bytes = static_cast<int>(size_of(type))};
}

}  // namespace weft::detail
