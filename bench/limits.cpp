// The rates at which this machine can multiply and add, and copy memory, at all.
#include <benchmark/benchmark.h>

#include <utility>
#include <weft/core/detail/memory.hpp>
#include <weft/detail/cpu/registers.hpp>

#include "workload.hpp"

namespace {

using target = weft::detail::cpu_backend::native;
using unit = weft::detail::cpu_backend::simd<float, target::arch>;

constexpr int chains = 14;  // enough independent sums to hide the latency
constexpr int steps = 200'000;

void on_one_thread_and_all(benchmark::internal::Benchmark* timed) {
  timed->Threads(1);
  if (bench::max_threads() > 1) timed->Threads(bench::max_threads());
}

// Of all threads together.
benchmark::Counter rate_of(const benchmark::State& state, double per_iteration) {
  return {per_iteration * static_cast<double>(state.iterations()), benchmark::Counter::kIsRate};
}

template <int... I> void multiply_and_add(std::integer_sequence<int, I...>) {
  float opaque = 0.999F;
  benchmark::DoNotOptimize(opaque);
  const unit::vector factor = unit::splat(opaque), term = unit::splat(1 - opaque);
  unit::vector sums[] = {unit::splat(opaque + I)...};
  for (int step = 0; step < steps; ++step) ((sums[I] = unit::add_product(sums[I], factor, term)), ...);
  float total = (sums[I] + ...)[0];
  benchmark::DoNotOptimize(total);
}

void fma_peak(benchmark::State& state) {
  for ([[maybe_unused]] auto _ : state) multiply_and_add(std::make_integer_sequence<int, chains>{});
  state.counters["rate"] = rate_of(state, 2.0 * unit::lanes * chains * steps);
}
BENCHMARK(fma_peak)->Apply(on_one_thread_and_all)->UseRealTime();

// All threads together touch 32 MiB, as the larger workloads do.
void copy_peak(benchmark::State& state) {
  const int count = (1 << 22) / state.threads() / unit::lanes * unit::lanes;
  const weft::detail::memory_block block = weft::detail::allocate(2 * weft::detail::index_t{sizeof(float)} * count);
  auto* const from = reinterpret_cast<float*>(block.get());
  for (int i = 0; i < 2 * count; ++i) from[i] = 1;
  for ([[maybe_unused]] auto _ : state) {
    for (int i = 0; i < count; i += unit::lanes) unit::stream(from + count + i, unit::load(from + i));
    unit::finish_streaming();
    benchmark::ClobberMemory();
  }
  state.counters["rate"] = rate_of(state, 2.0 * sizeof(float) * count);
}
BENCHMARK(copy_peak)->Apply(on_one_thread_and_all)->UseRealTime();

}  // namespace
