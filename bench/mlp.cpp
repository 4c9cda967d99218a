// One Adam step of a 784-256-10 network on a batch of 128, with its loss.
#include <cstdint>
#include <weft/weft.hpp>

#include "inputs.hpp"

using namespace weft::literals;

namespace {

constexpr auto x = weft::placeholder<"x", float, 128, 784>;
constexpr auto labels = weft::placeholder<"labels", std::int32_t, 128>;
constexpr auto hidden = weft::nn::relu(weft::layers::dense<256>(weft::scope<"hidden">, x));
constexpr auto logits = weft::layers::dense<10>(weft::scope<"output">, hidden);
constexpr auto loss = weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
constexpr auto step = weft::train::adam(0.001_k).minimize(loss);

void mlp_step(benchmark::State& state) {
  const auto images = normal_tensor<weft::tensor<float, 128, 784>>(1);
  weft::tensor<std::int32_t, 128> classes;
  std::mt19937 random(2);
  for (std::int32_t& label : classes) label = static_cast<std::int32_t>(random() % 10);

  weft::session session({.threads = threads_of(state)});
  session.run(weft::global_variables_initializer(step));
  for ([[maybe_unused]] auto _ : state) {
    float value = std::get<0>(session.run(weft::fetch(loss, step), x = images, labels = classes));
    benchmark::DoNotOptimize(value);
  }
  report_flops(state, 2.0 * 128 * (2 * 784 * 256 + 3 * 256 * 10));
}
BENCHMARK(mlp_step)->Apply(on_one_and_two_threads);

}  // namespace
