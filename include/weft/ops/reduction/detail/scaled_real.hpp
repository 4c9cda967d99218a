// A double with a 64-bit exponent, for long products that must neither overflow nor underflow.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/constexpr_vector.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

// The value is fraction * 2^(400 exponent). Its arithmetic calls no function, which would keep loops from using
// registers.
class scaled_real {
 public:
  scaled_real() = default;

  // The fraction is normalized only outside [2^-400, 2^400], so ordinary values keep the exponent 0.
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE explicit scaled_real(double fraction, index_t exponent = 0)
      : fraction_(fraction), exponent_(exponent) {
    if (__builtin_expect(is_moderate(fraction), 1)) return;
    for (; std::abs(fraction_) < 0x1p-400 && fraction_ != 0; --exponent_) fraction_ *= 0x1p400;
    for (; std::abs(fraction_) > 0x1p400 && std::abs(fraction_) < HUGE_VAL; ++exponent_) fraction_ *= 0x1p-400;
  }

  WEFT_DETAIL_IN_KERNELS explicit scaled_real(float value) : fraction_(value) {}

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE double value() const {
    return __builtin_expect(exponent_ == 0, 1) ? fraction_ : shifted(fraction_, exponent_);
  }

  // -1, 0, 1 or NaN.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double sign() const {
    return std::abs(fraction_) > 0 ? std::copysign(1.0, fraction_) : std::abs(fraction_);
  }

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double log_of_magnitude() const {
    if (is_moderate(value())) return std::log(std::abs(value()));  // where the two terms would cancel
    return std::log(std::abs(fraction_)) + static_cast<double>(exponent_) * (400 * std::numbers::ln2);
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE friend scaled_real operator*(scaled_real a, scaled_real b) {
    return scaled_real(a.fraction_ * b.fraction_, a.exponent_ + b.exponent_);
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE friend scaled_real operator+(scaled_real a, scaled_real b) {
    if (__builtin_expect(a.exponent_ == b.exponent_, 1)) return scaled_real(a.fraction_ + b.fraction_, a.exponent_);
    if (a.fraction_ == 0 || b.fraction_ == 0) return b.fraction_ == 0 ? a : b;
    const index_t exponent = max(a.exponent_, b.exponent_);
    return scaled_real(shifted(a.fraction_, a.exponent_ - exponent) + shifted(b.fraction_, b.exponent_ - exponent),
                       exponent);
  }

  // The product in a derivative: like `chain`, it is 0 if a factor is, even if the other is not finite.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE scaled_real chained(scaled_real other) const {
    if (__builtin_expect(is_moderate(fraction_ * other.fraction_), 1)) return *this * other;
    return fraction_ == 0 || other.fraction_ == 0 ? scaled_real() : *this * other;
  }

 private:
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static bool is_moderate(double x) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &x, sizeof x);
    return (bits >> 52U & 0x7FFU) - (1023 - 400) < 800;  // by the exponent, which takes one comparison
  }

  // Four steps take any fraction out of range.
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static double shifted(double fraction, index_t exponent) {
    if (exponent <= -4) return std::abs(fraction) < HUGE_VAL ? fraction * 0 : fraction;
    for (; exponent < 0; ++exponent) fraction *= 0x1p-400;
    for (exponent = min<index_t>(exponent, 4); exponent > 0; --exponent) fraction *= 0x1p400;
    return fraction;
  }

  double fraction_ = 0;
  index_t exponent_ = 0;
};

}  // namespace weft::detail
