// small.cpp in Eigen.
#include <Eigen/Core>
#include <cstdio>

int main() {
  Eigen::Matrix<float, 32, 64> x;
  Eigen::Matrix<float, 64, 16> w;
  x.fill(0.25F);
  w.fill(0.03125F);
  const Eigen::Matrix<float, 32, 16> y = (x * w).array().tanh();
  std::printf("%g\n", y(0, 0));
}
