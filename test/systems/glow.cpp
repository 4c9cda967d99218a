#include "systems/generative/glow.hpp"

#include <numbers>

#include "twins.hpp"

using namespace systems;
using namespace leaves;

// By Gaussian elimination.
static double log_size_of_determinant(std::vector<std::vector<double>> matrix) {
  double total = 0;
  for (std::size_t k = 0; k < matrix.size(); ++k) {
    const auto by_pivot = [&](const auto& row) { return std::abs(row[k]); };
    matrix[k].swap(*std::ranges::max_element(matrix.begin() + static_cast<long>(k), matrix.end(), {}, by_pivot));
    total += std::log(std::abs(matrix[k][k]));
    for (std::size_t row = k + 1; row < matrix.size(); ++row) {
      const double factor = matrix[row][k] / matrix[k][k];
      for (std::size_t column = k; column < matrix.size(); ++column) matrix[row][column] -= factor * matrix[k][column];
    }
  }
  return total;
}

// A fresh coupling would hide its mistakes.
static constexpr auto disturbed(auto graph) {
  return train::weight_noise(scope<"noise">, 0.05_k, trainable_variables(graph));
}

TEST_CASE("glow") {
  CHECK(flat(session().run(squeezed(reshape<1, 2, 2, 2>(range<8>())).value)) == values{0, 2, 4, 6, 1, 3, 5, 7});

  SUBCASE("it inverts") {
    constexpr auto images = x<16, 32, 32, 4>;
    const auto batch = uniformly_filled(tensor<float, 16, 32, 32, 4>(), 1, 0, 1);
    constexpr auto flowed = glow<2, 2>(images);
    auto session = initialized(flowed.value, images = batch);
    session.run(disturbed(flowed.value));
    const auto [noise, back] = session.run(fetch(flowed.value, flowed.undo(flowed.value)), images = batch);
    CHECK(flat(back) == flat(batch).within(1e-5));
    CHECK(flat(noise) != flat(batch).within(0.5));
  }

  SUBCASE("its density is that of a change of variables") {
    // After the first image come two for each pixel, in which that is a little larger and smaller.
    constexpr int pixels = 8;
    constexpr float step = 0.003F;
    constexpr auto images = x<1 + 2 * pixels, 2, 4, 1>;
    constexpr auto flowed = glow<2, 2>(images);
    auto batch = random_tensor<1 + 2 * pixels, 2, 4, 1>(2);
    auto session = initialized(log_density(flowed), images = batch);
    session.run(disturbed(flowed.value));
    for (int at = pixels; at < std::ssize(batch); ++at) batch.data()[at] = batch.data()[at % pixels];
    for (int pixel = 0; pixel < pixels; ++pixel) {
      batch.data()[(1 + pixel) * pixels + pixel] += step;
      batch.data()[(1 + pixels + pixel) * pixels + pixel] -= step;
    }

    const auto [noise, density] =
        session.run(fetch(reshape<-1, pixels>(flowed.value), log_density(flowed)), images = batch);
    std::vector jacobian(pixels, std::vector<double>(pixels));
    double expected = 0;
    for (int in = 0; in < pixels; ++in) {
      for (int out = 0; out < pixels; ++out)
        jacobian[in][out] = (noise(1 + in, out) - noise(1 + pixels + in, out)) / (2 * step);
      expected -= (std::pow(noise(0, in), 2) + std::log(2 * std::numbers::pi)) / 2;
    }
    CHECK(values{density(0)} == values{expected + log_size_of_determinant(jacobian)}.within(1e-3));
  }
}
