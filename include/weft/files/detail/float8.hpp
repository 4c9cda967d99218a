// The 8-bit floats that files hold. weft computes in none of them, and only widens them.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace weft::detail {

struct float8_format {
  // Which codes are not finite.
  enum class specials : std::uint8_t { highest_exponent, all_ones, negative_zero };

  const char* name;  // as in PyTorch
  const char* safetensors_name;
  unsigned exponent_bits, mantissa_bits;
  int bias;
  specials special;

  // E8M0 holds only powers of two: it has no sign and no zero.
  [[nodiscard]] bool is_scale() const { return mantissa_bits == 0; }

  [[nodiscard]] double value_of(std::uint8_t code) const {
    using limits = std::numeric_limits<double>;
    const unsigned one = 1U << mantissa_bits, highest = (1U << exponent_bits) - 1;
    const unsigned mantissa = code & (one - 1), exponent = (code >> mantissa_bits) & highest;
    const double sign = code >= 0x80 && !is_scale() ? -1 : 1;
    if (special == specials::negative_zero) {
      if (code == 0x80) return limits::quiet_NaN();
    } else if (exponent == highest) {
      if (special == specials::highest_exponent && mantissa == 0) return sign * limits::infinity();
      if (special == specials::highest_exponent || mantissa == one - 1) return limits::quiet_NaN();
    }
    const unsigned significand = exponent == 0 && !is_scale() ? 2 * mantissa : one + mantissa;
    const int power = static_cast<int>(exponent) - bias - static_cast<int>(mantissa_bits);
    return sign * significand * std::bit_cast<double>(static_cast<std::uint64_t>(1023 + power) << 52U);
  }
};

inline constexpr float8_format float8_formats[] = {{.name = "float8_e4m3fn",
                                                    .safetensors_name = "F8_E4M3",
                                                    .exponent_bits = 4,
                                                    .mantissa_bits = 3,
                                                    .bias = 7,
                                                    .special = float8_format::specials::all_ones},
                                                   {.name = "float8_e4m3fnuz",
                                                    .safetensors_name = "F8_E4M3FNUZ",
                                                    .exponent_bits = 4,
                                                    .mantissa_bits = 3,
                                                    .bias = 8,
                                                    .special = float8_format::specials::negative_zero},
                                                   {.name = "float8_e5m2",
                                                    .safetensors_name = "F8_E5M2",
                                                    .exponent_bits = 5,
                                                    .mantissa_bits = 2,
                                                    .bias = 15,
                                                    .special = float8_format::specials::highest_exponent},
                                                   {.name = "float8_e5m2fnuz",
                                                    .safetensors_name = "F8_E5M2FNUZ",
                                                    .exponent_bits = 5,
                                                    .mantissa_bits = 2,
                                                    .bias = 16,
                                                    .special = float8_format::specials::negative_zero},
                                                   {.name = "float8_e8m0fnu",
                                                    .safetensors_name = "F8_E8M0",
                                                    .exponent_bits = 8,
                                                    .mantissa_bits = 0,
                                                    .bias = 127,
                                                    .special = float8_format::specials::all_ones}};

}  // namespace weft::detail
