// Plain numbers for routines and scatters, whose long sums and products would lose digits or range in an element type.
#pragma once

#include <cmath>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/constexpr_vector.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

// A sum of reals of type T, with about twice their digits.
template <class T> struct wide_sum {
  double total = -0.0;

  WEFT_DETAIL_IN_KERNELS void add(double term) { total += term; }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return total; }
};

// Knuth's two-sum finds what each addition loses.
template <> struct wide_sum<double> {
  double total = -0.0;
  double lost = 0;

  WEFT_DETAIL_IN_KERNELS void add(double term) {
    const double sum = total + term, taken = sum - total;
    lost += (total - (sum - taken)) + (term - taken);
    total = sum;
  }

  // Past an infinity, `lost` is NaN.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return std::abs(lost) > 0 ? total + lost : total; }
};

// A double with an exponent of its own, which neither overflows nor underflows.
class scaled_real {
 public:
  scaled_real() = default;

  // The fraction is brought back only when it strays, so ordinary sizes keep the exponent 0.
  WEFT_DETAIL_IN_KERNELS explicit scaled_real(double fraction, index_t exponent = 0)
      : fraction_(fraction), exponent_(exponent) {
    const double size = std::abs(fraction);
    if ((size > 0 && size < 0x1p-400) || (size > 0x1p400 && size < HUGE_VAL)) {
      int shift = 0;
      fraction_ = std::frexp(fraction, &shift);
      exponent_ += shift;
    }
  }

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return over_two_to(0); }

  WEFT_DETAIL_IN_KERNELS friend scaled_real operator*(scaled_real a, scaled_real b) {
    return scaled_real(a.fraction_ * b.fraction_, a.exponent_ + b.exponent_);
  }

  WEFT_DETAIL_IN_KERNELS friend scaled_real operator+(scaled_real a, scaled_real b) {
    if (a.fraction_ == 0 || b.fraction_ == 0) return b.fraction_ == 0 ? a : b;
    const index_t exponent = max(a.exponent_, b.exponent_);
    return scaled_real(a.over_two_to(exponent) + b.over_two_to(exponent), exponent);
  }

  // The product in a derivative: like `chain`, it is 0 if a factor is, even if the other is not finite.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS scaled_real chained(scaled_real other) const {
    return fraction_ == 0 || other.fraction_ == 0 ? scaled_real() : *this * other;
  }

 private:
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double over_two_to(index_t exponent) const {
    if (exponent == exponent_) return fraction_;
    return std::ldexp(fraction_, static_cast<int>(max<index_t>(min<index_t>(exponent_ - exponent, 4096), -4096)));
  }

  double fraction_ = 0;
  index_t exponent_ = 0;
};

}  // namespace weft::detail
