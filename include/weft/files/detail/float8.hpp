// The reals of 8 bits that files hold. weft computes in none of them, and only widens them.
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

  // It is only a power of two: it has no sign and no zero.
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

inline constexpr float8_format float8_formats[] = {
    {"float8_e4m3fn", "F8_E4M3", 4, 3, 7, float8_format::specials::all_ones},
    {"float8_e4m3fnuz", "F8_E4M3FNUZ", 4, 3, 8, float8_format::specials::negative_zero},
    {"float8_e5m2", "F8_E5M2", 5, 2, 15, float8_format::specials::highest_exponent},
    {"float8_e5m2fnuz", "F8_E5M2FNUZ", 5, 2, 16, float8_format::specials::negative_zero},
    {"float8_e8m0fnu", "F8_E8M0", 8, 0, 127, float8_format::specials::all_ones}};

}  // namespace weft::detail
