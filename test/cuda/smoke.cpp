// The first test on a new GPU: it trains a small classifier. It has few programs, so that it compiles quickly.
#include <array>
#include <cmath>
#include <cstdint>

#include "support/values.hpp"

using namespace weft::literals;

namespace {

constexpr int features = 64, units = 256, classes = 4;

// At the full batch, the first layer's products are large enough for cuBLASLt. At a small one they are weft's own.
constexpr int full_batch = 1024, small_batch = 48;
constexpr auto batch = weft::dim<"batch", weft::up_to<full_batch>>;
constexpr auto x = weft::placeholder<"x", float, batch, features>;
constexpr auto labels = weft::placeholder<"labels", std::int32_t, batch>;

constexpr auto first = weft::variable<"first", float, features, units>(weft::glorot_uniform_initializer);
constexpr auto second = weft::variable<"second", float, units, classes>(weft::glorot_uniform_initializer);
constexpr auto logits = weft::matmul(weft::tanh(weft::matmul(x, first)), second);
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
constexpr auto step = weft::train::adam(0.01_k).minimize(loss);

// Noise, in which the feature of the right class stands out.
struct examples {
  weft::tensor<float, batch, features> x;
  weft::tensor<std::int32_t, batch> labels;

  examples(int count, unsigned seed) : x(uniformly_filled(decltype(x)(count), seed)), labels(count) {
    for (int i = 0; i < count; ++i) {
      labels(i) = i % classes;
      x(i, labels(i)) += 3;
    }
  }
};

double plain_loss(const examples& given, const auto& first_weights, const auto& second_weights) {
  double total = 0;
  for (int i = 0; i < given.labels.extent(0); ++i) {
    std::array<double, classes> scores{};
    for (int unit = 0; unit < units; ++unit) {
      double sum = 0;
      for (int k = 0; k < features; ++k) sum += static_cast<double>(given.x(i, k)) * first_weights(k, unit);
      for (int c = 0; c < classes; ++c) scores[c] += std::tanh(sum) * second_weights(unit, c);
    }
    double partition = 0;
    for (const double score : scores) partition += std::exp(score);
    total += std::log(partition) - scores[given.labels(i)];
  }
  return total / static_cast<double>(given.labels.extent(0));
}

// From the second step on, a step is a CUDA graph.
void check_training(int count) {
  tested_session session({.seed = 1});
  session.run(weft::global_variables_initializer(step));
  double latest = 0;
  for (unsigned round = 0; round < 20; ++round) {
    INFO("step ", round);
    const examples fresh(count, round);
    const auto [first_weights, second_weights] = session.run(weft::fetch(first, second));
    const auto [value, _] = session.run(weft::fetch(loss, step), x = fresh.x, labels = fresh.labels);
    latest = value;
    REQUIRE(latest == doctest::Approx(plain_loss(fresh, first_weights, second_weights)).epsilon(1e-4));
  }
  CHECK(latest < 0.1);  // guessing gives 1.39
}

}  // namespace

TEST_CASE("a classifier learns from small batches") { check_training(small_batch); }
TEST_CASE("a classifier learns from large batches") { check_training(full_batch); }
