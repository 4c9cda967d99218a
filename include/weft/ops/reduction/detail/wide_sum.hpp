// An accumulator for routines and scatters, whose long sums would lose digits in the element type.
#pragma once

#include <weft/detail/support/one_double.hpp>

namespace weft::detail {

// A sum of reals of type T, with about twice their digits; or such a sum in each lane of a register.
template <class T, class Doubles = one_double> struct wide_sum {
  using vector = typename Doubles::vector;
  vector total = -vector{};

  WEFT_DETAIL_IN_KERNELS void add(vector term) { total += term; }
  WEFT_DETAIL_IN_KERNELS void add(const wide_sum& other) { add(other.total); }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS vector value() const { return total; }
};

// Compensated summation: Knuth's two-sum finds each addition's rounding error.
template <class Doubles> struct wide_sum<double, Doubles> {
  using vector = typename Doubles::vector;
  vector total = -vector{};
  vector error{};

  WEFT_DETAIL_IN_KERNELS void add(vector term) {
    const vector sum = total + term, rounded_term = sum - total;
    error += (total - (sum - rounded_term)) + (term - rounded_term);
    total = sum;
  }

  WEFT_DETAIL_IN_KERNELS void add(const wide_sum& other) {
    add(other.total);
    error += other.error;
  }

  // Past an infinity, `error` is NaN.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS vector value() const { return Doubles::abs(error) > 0 ? total + error : total; }
};

}  // namespace weft::detail
