#include <complex.h>  // defines the macro I

#include <weft/weft.hpp>

int main() try {
  const weft::tensor<float, 3> x{1, 2, 3};
  return float(weft::reduce_sum(x * 2)) == 12 ? 0 : 1;
} catch (...) {
  return 2;
}
