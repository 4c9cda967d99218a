#include "support/differences.hpp"

using namespace weft::literals;
using weft::tensor;

namespace {

constexpr auto x = weft::placeholder<"x", double, 2, 3>;
constexpr auto row = weft::strided_slice<0>(x);
const tensor<double, 2, 3> point{{0.3, 1.1, 0.7}, {1.6, 0.45, 0.9}};

constexpr auto pair = weft::placeholder<"pair", float, 2>;

values gradient_at(auto y, float first, float second) {
  return flat(tested_session{}.run(weft::gradient(y, pair), pair = tensor<float, 2>{first, second}));
}

}  // namespace

TEST_CASE("arithmetic") {
  check_derivatives(x, point, (x * row - x) / (row + 1_k) + weft::squared_difference(x, row) - weft::reciprocal(-x));
  check_derivatives(x, point,
                    weft::abs(x - 1_k) * weft::maximum(x, row + 0.01_k) + weft::clip_by_value(x * x, 0.4_k, 1.5_k) +
                        weft::where(x > 1_k, x * x, row));
}

TEST_CASE("functions") {
  check_derivatives(x, point,
                    weft::exp(x) * weft::log(x) + weft::expm1(x) * weft::log1p(x) + weft::sqrt(x) - weft::rsqrt(x));
  check_derivatives(x, point,
                    weft::tanh(x) * weft::sigmoid(x) + weft::erf(x) * weft::sin(x) + weft::cos(x) * weft::erfc(x) +
                        weft::floor(x) * x);
  constexpr auto half = x / 2_k;
  check_derivatives(x, point,
                    weft::tan(half) + weft::asin(half) * weft::acos(half) + weft::atan(x) * weft::sinh(x) -
                        weft::cosh(x) + weft::asinh(x) * weft::acosh(x + 1_k) + weft::atanh(half) +
                        weft::truncatemod(-x, 0.65_k));
  check_derivatives(x, point, weft::pow(x, row) + weft::pow(x, 3_k));
  check_derivatives(x, point,
                    weft::nn::relu(x - 1_k) + weft::nn::leaky_relu(0.5_k - x) +
                        weft::nn::softplus(x) * weft::nn::silu(x) + weft::log_sigmoid(x));
}

TEST_CASE("any order") {
  constexpr auto t = weft::placeholder<"t", double>;
  constexpr auto fourth =
      weft::unroll<4>(weft::sin(t * 2_k) + t * t, [=](auto y, auto) { return weft::gradient(y, t); });
  CHECK(flat(tested_session{}.run(fourth, t = 0.3)) == values{16 * std::sin(0.6)}.within(1e-12));
}

TEST_CASE("forty doublings are forty nodes") {
  constexpr auto y = weft::unroll<40>(pair, [](auto h, auto) { return h + h; });
  CHECK(gradient_at(y, 1, 2) == values{0x1p40, 0x1p40});
}

TEST_CASE("casts, watches and stops") {
  CHECK(gradient_at(weft::square(weft::cast<double>(pair)) + weft::cast<double>(weft::cast<int>(pair)), 1, 2) ==
        values{2, 4});
  CHECK(gradient_at(pair * weft::stop_gradient(pair), 3, 4) == values{3, 4});
  CHECK(gradient_at(weft::ones<float>(), 3, 4) == values{0, 0});
  constexpr auto h = weft::watch<"h">(pair * 2_k);
  const auto [inner, outer] =
      tested_session{}.run(weft::gradients(h * h + pair * 2_k, h, pair), pair = tensor<float, 2>{1, 2});
  CHECK(flat(inner) == values{4, 8});
  CHECK(flat(outer) == values{10, 18});
}

TEST_CASE("a branch that is not selected cannot poison the gradient") {
  CHECK(gradient_at(weft::where(pair < 10_k, weft::exp(pair), 1_k), 0, 100) == values{1, 0});
  CHECK(gradient_at(weft::where(pair > 0_k, weft::log(pair) + weft::sqrt(pair) + 1_k / pair, 0_k), 0, 1) ==
        values{0, 0.5});
}

TEST_CASE("gradients at zero and at ties") {
  CHECK(flat(weft::log_sigmoid(tensor<float, 2>{0, -200})) == values{-0.6931472, -200}.within(1e-7));
  CHECK(gradient_at(weft::log_sigmoid(pair), 0, -200) == values{0.5, 1});
  CHECK(gradient_at(weft::norm(pair), 0, 0) == values{0, 0});
  CHECK(gradient_at(weft::norm(pair), 3e-30F, 4e-30F) == values{0.6, 0.8}.within(1e-6));
  CHECK(gradient_at(weft::pow(pair, 0_k) + weft::pow(pair, 1_k) + weft::pow(pair, 2_k), 0, 1) == values{1, 3});
  CHECK(gradient_at(weft::pow(weft::range<2, float>() * 3_k, pair), 2, 2) == values{0, 9.887511}.within(1e-6));
  CHECK(gradient_at(weft::abs(pair) + weft::nn::relu(pair) + weft::maximum(pair, pair * 0.25_k), 0, -1) ==
        values{1, -0.75});
  CHECK(gradient_at(weft::reduce_max(pair), 2, 2) == values{0.5, 0.5});
  CHECK(gradient_at(weft::clip_by_value(pair, 1_k, 2_k), 1, 2) == values{1, 1});
}

TEST_CASE("tails keep their digits, and so do their slopes") {
  constexpr auto t = weft::placeholder<"t", float, 4>;
  constexpr auto cdf = weft::distributions::normal(0_k, 1_k).cdf(t);
  constexpr auto slope = [=](auto y) { return weft::gradient(y, t); };
  const tensor<float, 4> at{-4.5F, -6.5F, -9, -12};
  const auto got = tested_session{}.run(
      weft::stack<1>(cdf, slope(cdf), weft::nn::gelu(t), slope(weft::nn::gelu(t)), slope(weft::sigmoid(t * -2_k)),
                     slope(weft::nn::sigmoid_cross_entropy_with_logits(weft::ones_like(t), t * -2_k))),
      t = at);
  for (int i = 0; i < 4; ++i) {
    const double v = at(i), share = std::erfc(-v / std::sqrt(2.0)) / 2,
                 density = std::exp(-v * v / 2) / 2.5066282746310002;
    const double bell = std::pow(std::cosh(v), -2);
    values ratios{share, density, v * share, share + v * density, -bell / 2, 2 / (1 + std::exp(-2 * v))};
    for (int k = 0; k < 6; ++k) ratios.items[k] /= got(i, k);
    CHECK(ratios == values(std::vector<double>(6, 1), 3e-5));
  }
}
