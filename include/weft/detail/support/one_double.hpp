// What code that is written for registers of doubles gets where there is one lane, as on a GPU.
#pragma once

#include <cmath>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

// See cpu_backend::double_register for the members.
struct one_double {
  using vector = double;
  static constexpr int lanes = 1;

  WEFT_DETAIL_IN_KERNELS static double splat(double value) { return value; }
  WEFT_DETAIL_IN_KERNELS static double lane_numbers() { return 0; }
  WEFT_DETAIL_IN_KERNELS static double load(const double* from) { return *from; }
  WEFT_DETAIL_IN_KERNELS static void store(double* to, double x) { *to = x; }
  WEFT_DETAIL_IN_KERNELS static double abs(double x) { return std::abs(x); }
  WEFT_DETAIL_IN_KERNELS static double subtract_product(double sum, double a, double b) { return std::fma(-a, b, sum); }

  template <class T> WEFT_DETAIL_IN_KERNELS static double load_converted(const T* from, int) { return *from; }
  template <class T> WEFT_DETAIL_IN_KERNELS static void store_converted(T* to, double x, int) {
    *to = static_cast<T>(x);
  }
};

}  // namespace weft::detail
