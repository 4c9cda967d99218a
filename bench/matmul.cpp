// A large product, beside the rate at which the processor can multiply and add at all.
#include <utility>
#include <weft/weft.hpp>

#include "inputs.hpp"

namespace {

using target = weft::detail::host::native;
using vector = xsimd::batch<float, target::arch>;

constexpr int chains = 14;  // enough independent sums to hide the latency
constexpr int steps = 2'000'000;

template <int... I> void multiply_and_add(std::integer_sequence<int, I...>) {
  float given = 0.999F;
  benchmark::DoNotOptimize(given);
  const vector factor(given), term(1 - given);
  vector sums[] = {vector(given + I)...};
  for (int step = 0; step < steps; ++step) ((sums[I] = xsimd::fma(sums[I], factor, term)), ...);
  float total = (sums[I] + ...).get(0);
  benchmark::DoNotOptimize(total);
}

void fma_peak(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) {
    target::in_parallel(threads_of(state),
                        [](int, int) { multiply_and_add(std::make_integer_sequence<int, chains>{}); });
  }
  report_flops(state, 2.0 * vector::size * chains * steps * threads_of(state));
}
BENCHMARK(fma_peak)->Apply(on_one_and_two_threads);

void matmul_1024(benchmark::State& state) {
  constexpr int n = 1024;
  constexpr auto a = weft::placeholder<"a", float, n, n>;
  constexpr auto b = weft::placeholder<"b", float, n, n>;
  using matrix = weft::tensor<float, n, n>;
  const auto left = normal_tensor<matrix>(1), right = normal_tensor<matrix>(2);
  matrix product;
  weft::session session({.threads = threads_of(state)});
  for ([[maybe_unused]] auto _ : state) session.run(weft::into(product, weft::matmul(a, b)), a = left, b = right);
  report_flops(state, 2.0 * n * n * n);
}
BENCHMARK(matmul_1024)->Apply(on_one_and_two_threads);

}  // namespace
