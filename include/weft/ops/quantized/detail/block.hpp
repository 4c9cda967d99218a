// How a quantized matrix is stored, in memory and in files: as blocks [panels of 16 columns, groups of 32 rows, bytes].
// docs/files.md gives the format.
#pragma once

#include <cstdint>
#include <weft/core/detail/extent.hpp>
#include <weft/core/half_float.hpp>
#include <weft/detail/support/arithmetic.hpp>

namespace weft::detail {

inline constexpr int quantized_group = 32, quantized_panel = 16;

// The part of a matrix that one block holds, with zeros beyond its edges.
struct block_values {
  float at[quantized_group][quantized_panel];
};

// An element is (code - zero) * scale. A 32-bit word holds neighbouring codes of one column, so that a register has
// a column in each lane. A mask then leaves the word's first half in fields of twice the width, and a shift its second.
template <int Bits> struct quantized_block {
  static constexpr int zero = 1 << (Bits - 1), words = quantized_group * Bits / 32, codes_in_half = 16 / Bits;
  static constexpr std::int32_t mask = Bits == 4 ? 0x0F0F0F0F : 0x00FF00FF;

  bfloat16 scales[quantized_panel];
  std::int32_t codes[words][quantized_panel];

  [[nodiscard]] WEFT_HOST_DEVICE float value(int row, int column) const {
    const auto word = static_cast<std::uint32_t>(codes[row * Bits / 32][column]);
    return static_cast<float>(static_cast<int>((word >> shift_of(row)) % (2 * zero)) - zero) * scales[column];
  }

  // The element of greatest magnitude gets about the lowest code, whose magnitude is the greatest. With 4 bits it pays
  // to try scales around that one, for the least squared error. The loops over columns are for the vectorizer.
  WEFT_HOST_DEVICE WEFT_DETAIL_NOINLINE void assign(const block_values& values) {
    const columns extreme = extremes_of(values);
    columns least_error{};
    for (int attempt = 0; attempt < (Bits == 4 ? 9 : 1); ++attempt) {
      const float lowest = 1 - zero - 0.1875F * static_cast<float>(attempt);
      columns scale;
      for (int j = 0; j < quantized_panel; ++j) scale.of[j] = bfloat16(extreme.of[j] / lowest);
      const columns error = Bits == 4 ? squared_errors(values, scale) : columns{};
      for (int j = 0; j < quantized_panel; ++j) {
        if (attempt == 0 || error.of[j] < least_error.of[j]) least_error.of[j] = error.of[j], scales[j] = scale.of[j];
      }
    }
    assign_codes(values);
  }

 private:
  struct columns {
    float of[quantized_panel];
  };

  WEFT_HOST_DEVICE static unsigned shift_of(int row) {
    return static_cast<unsigned>((row % codes_in_half * 2 + row / codes_in_half % 2) * Bits);
  }

  // Magnitudes compare as their bits do, and then NaN is the greatest.
  WEFT_HOST_DEVICE static columns extremes_of(const block_values& values) {
    std::uint32_t greatest[quantized_panel] = {};  // with the sign moved to the end
    for (const auto& row : values.at) {
      for (int j = 0; j < quantized_panel; ++j) {
        const auto bits = __builtin_bit_cast(std::uint32_t, row[j]);
        greatest[j] = max(greatest[j], bits << 1U | bits >> 31U);
      }
    }
    columns extreme;
    for (int j = 0; j < quantized_panel; ++j)
      extreme.of[j] = __builtin_bit_cast(float, greatest[j] >> 1U | greatest[j] << 31U);
    return extreme;
  }

  // 0 where it would overflow.
  WEFT_HOST_DEVICE static float inverse_of(float scale) { return __builtin_fabsf(scale) > 0x1p-126F ? 1 / scale : 0; }

  // The nearest code. The addition leaves it in the low bits, and unlike a conversion is defined for NaN.
  WEFT_HOST_DEVICE WEFT_DETAIL_INLINE static int code_for(float steps) {
    const auto code =
        static_cast<std::int32_t>(__builtin_bit_cast(std::uint32_t, steps + (0x1.8p23F + zero)) - 0x4B400000U);
    return min<std::int32_t>(max<std::int32_t>(code, 0), 2 * zero - 1);
  }

  WEFT_HOST_DEVICE static columns squared_errors(const block_values& values, const columns& scale) {
    columns inverse, sum{};
    for (int j = 0; j < quantized_panel; ++j) inverse.of[j] = inverse_of(scale.of[j]);
    for (const auto& row : values.at) {
      for (int j = 0; j < quantized_panel; ++j) {
        const float error = row[j] - static_cast<float>(code_for(row[j] * inverse.of[j]) - zero) * scale.of[j];
        sum.of[j] += error * error;
      }
    }
    return sum;
  }

  WEFT_HOST_DEVICE void assign_codes(const block_values& values) {
    columns inverse;
    for (int j = 0; j < quantized_panel; ++j) inverse.of[j] = inverse_of(scales[j]);
    for (int word = 0; word < words; ++word) {
      std::uint32_t packed[quantized_panel] = {};
      for (int row = word * 32 / Bits; row < (word + 1) * 32 / Bits; ++row) {
        for (int j = 0; j < quantized_panel; ++j)
          packed[j] |= static_cast<std::uint32_t>(code_for(values.at[row][j] * inverse.of[j])) << shift_of(row);
      }
      for (int j = 0; j < quantized_panel; ++j) codes[word][j] = static_cast<std::int32_t>(packed[j]);
    }
  }
};

// Quantizes the rows from `first_row` on, of the first columns of a row-major matrix.
template <int Bits> WEFT_HOST_DEVICE void quantize_block(quantized_block<Bits>& block, const float* matrix,
                                                         index_t stride, index_t first_row, index_t rows,
                                                         index_t columns) {
  block_values values{};
  for (index_t i = 0; i < quantized_group && first_row + i < rows; ++i) {
    const float* const row = matrix + (first_row + i) * stride;
    for (index_t j = 0, end = min<index_t>(columns, quantized_panel); j < end; ++j) values.at[i][j] = row[j];
  }
  block.assign(values);
}

}  // namespace weft::detail
