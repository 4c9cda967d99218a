#include <numbers>

#include "systems/statistics/categorical_mixture.hpp"
#include "systems/statistics/nngp.hpp"
#include "twins.hpp"

using namespace systems;
using namespace leaves;

template <bool Logarithm> struct grid {
  static constexpr int variances = 12, correlations = 41, points = 61;
  static constexpr auto min_variance = 1_k;
  static constexpr auto max_variance = 2_k;
  static constexpr bool logarithm = Logarithm;
};

// For ReLU the kernel has a closed form (Cho and Saul, 2009).
static double arc_cosine_kernel(double cosine, int depth) {
  double variance = 1.6 + 0.1, covariance = 1.6 * cosine + 0.1;
  for (int layer = 0; layer < depth; ++layer) {
    const double angle = std::acos(std::min(covariance / variance, 1.0));
    covariance =
        1.6 * variance * (std::sin(angle) + (std::numbers::pi - angle) * std::cos(angle)) / (2 * std::numbers::pi) +
        0.1;
    variance = 1.6 * variance / 2 + 0.1;
  }
  return covariance;
}

TEST_CASE("nngp_kernel") {
  constexpr auto points = placeholder<"points", double, 4, 2>;
  const double angles[] = {0, 0.4, 1.7, 3};
  tensor<double, 4, 2> given;
  values expected;
  for (int row = 0; row < 4; ++row) {
    given(row, 0) = (row + 1) * std::cos(angles[row]), given(row, 1) = (row + 1) * std::sin(angles[row]);
    for (const double other : angles) expected.items.push_back(arc_cosine_kernel(std::cos(angles[row] - other), 3));
  }
  const auto check = [&]<class Kernel, int Chunks>(Kernel, std::integral_constant<int, Chunks>) {
    constexpr auto moments = Kernel::table([](auto u) { return nn::relu(u); });
    CHECK(flat(session().run(Kernel::template covariance<3, Chunks>(moments, points, points, 1.6_k, 0.1_k),
                             points = given)) == expected.within(3e-3));
  };
  check(nngp<grid<false>>(), std::integral_constant<int, 1>());
  check(nngp<grid<true>>(), std::integral_constant<int, 2>());
}

TEST_CASE("categorical_mixture_em") {
  constexpr int count = 300, features = 5;
  using mixture = categorical_mixture<2, features, 3>;
  constexpr auto data = i<count, features>;
  // A third of the rows like the category 0, and the others 2.
  tensor<std::int32_t, count, features> given;
  std::mt19937 draw(1);
  for (int at = 0; at < count * features; ++at)
    given.data()[at] = static_cast<std::int32_t>(draw() % 4 == 0 ? draw() % 3 : at / features % 3 == 0 ? 0 : 2);

  auto session = initialized(mixture::step(data));
  double before = -std::numeric_limits<double>::infinity();
  for (int round = 0; round < 30; ++round) {
    const double likelihood =
        std::get<0>(session.run(fetch(mixture::log_likelihood(data), mixture::step(data)), data = given));
    CHECK(likelihood >= before - 1e-9);
    before = likelihood;
  }
  const auto [shares, chances] = session.run(fetch(mixture::shares, reduce_mean<0>(mixture::chances)));
  const int rare = shares(0) < shares(1) ? 0 : 1;
  CHECK(values{shares(rare), chances(0, rare), chances(2, 1 - rare)} == values{1.0 / 3, 5.0 / 6, 5.0 / 6}.within(0.04));
}
