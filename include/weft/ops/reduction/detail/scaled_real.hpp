// A double with a 64-bit exponent, for long products that must neither overflow nor underflow.
#pragma once

#include <cmath>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/constexpr_vector.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

// The value is fraction * 2^exponent.
class scaled_real {
 public:
  scaled_real() = default;

  // The fraction is normalized only outside [2^-400, 2^400], so ordinary values keep the exponent 0.
  WEFT_DETAIL_IN_KERNELS explicit scaled_real(double fraction, index_t exponent = 0)
      : fraction_(fraction), exponent_(exponent) {
    const double magnitude = std::abs(fraction);
    if ((magnitude > 0 && magnitude < 0x1p-400) || (magnitude > 0x1p400 && magnitude < HUGE_VAL)) {
      int shift = 0;
      fraction_ = std::frexp(fraction, &shift);
      exponent_ += shift;
    }
  }

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return relative_to(0); }

  WEFT_DETAIL_IN_KERNELS friend scaled_real operator*(scaled_real a, scaled_real b) {
    return scaled_real(a.fraction_ * b.fraction_, a.exponent_ + b.exponent_);
  }

  WEFT_DETAIL_IN_KERNELS friend scaled_real operator+(scaled_real a, scaled_real b) {
    if (a.fraction_ == 0 || b.fraction_ == 0) return b.fraction_ == 0 ? a : b;
    const index_t exponent = max(a.exponent_, b.exponent_);
    return scaled_real(a.relative_to(exponent) + b.relative_to(exponent), exponent);
  }

  // The product in a derivative: like `chain`, it is 0 if a factor is, even if the other is not finite.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS scaled_real chained(scaled_real other) const {
    return fraction_ == 0 || other.fraction_ == 0 ? scaled_real() : *this * other;
  }

 private:
  // The value divided by 2^exponent.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double relative_to(index_t exponent) const {
    if (exponent == exponent_) return fraction_;
    return std::ldexp(fraction_, static_cast<int>(max<index_t>(min<index_t>(exponent_ - exponent, 4096), -4096)));
  }

  double fraction_ = 0;
  index_t exponent_ = 0;
};

}  // namespace weft::detail
