// An accumulator for routines and scatters, whose long sums would lose digits in the element type.
#pragma once

#include <cmath>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

// A sum of reals of type T, with about twice their digits.
template <class T> struct wide_sum {
  double total = -0.0;

  WEFT_DETAIL_IN_KERNELS void add(double term) { total += term; }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return total; }
};

// Compensated summation: Knuth's two-sum finds each addition's rounding error.
template <> struct wide_sum<double> {
  double total = -0.0;
  double error = 0;

  WEFT_DETAIL_IN_KERNELS void add(double term) {
    const double sum = total + term, rounded_term = sum - total;
    error += (total - (sum - rounded_term)) + (term - rounded_term);
    total = sum;
  }

  // Past an infinity, `error` is NaN.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double value() const { return std::abs(error) > 0 ? total + error : total; }
};

}  // namespace weft::detail
