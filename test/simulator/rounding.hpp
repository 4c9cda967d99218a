// Rounds operands as tensor cores do.
#pragma once

#include <cmath>

namespace simulator {

inline constexpr int exact = 0, tensor_float32_bits = 11, bfloat16_bits = 8;

// To so many significant bits.
inline double rounded(double value, int bits) {
  if (bits == exact) return value;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

}  // namespace simulator
