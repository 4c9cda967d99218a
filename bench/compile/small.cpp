// One product and one tanh: what every program that evaluates anything pays.
#include <algorithm>
#include <cstdio>
#include <weft/weft.hpp>

int main() {
  weft::tensor<float, 32, 64> x;
  weft::tensor<float, 64, 16> w;
  std::ranges::fill(x, 0.25F);
  std::ranges::fill(w, 0.03125F);
  const weft::tensor<float, 32, 16> y = weft::tanh(weft::matmul(x, w));
  std::printf("%g\n", y(0, 0));
}
