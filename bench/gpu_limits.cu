// The rates at which this GPU can multiply and add, and copy memory, at all.
#include <benchmark/benchmark.h>

#include <weft/weft.hpp>

namespace {

constexpr int chains = 8, steps = 4096, blocks = 4096, block_threads = 256;

__global__ void multiply_and_add(float* totals, float factor) {
  float sums[chains];
  for (int i = 0; i < chains; ++i) sums[i] = factor + static_cast<float>(i + threadIdx.x);
#pragma unroll 32
  for (int step = 0; step < steps; ++step) {
    for (float& sum : sums) sum = fmaf(sum, factor, factor);
  }
  for (int i = 1; i < chains; ++i) sums[0] += sums[i];
  totals[blockIdx.x * block_threads + threadIdx.x] = sums[0];
}

void time_launches(benchmark::State& state, double per_launch, const auto& launch) {
  for ([[maybe_unused]] auto _ : state) {
    launch();
    WEFT_DETAIL_CHECKED(cudaGetLastError());
    WEFT_DETAIL_CHECKED(cudaDeviceSynchronize());
  }
  state.counters["rate"] = {per_launch * static_cast<double>(state.iterations()), benchmark::Counter::kIsRate};
}

void fma_peak(benchmark::State& state) {
  weft::device_tensor<float, blocks * block_threads> totals;
  time_launches(state, 2.0 * chains * steps * blocks * block_threads,
                [&] { multiply_and_add<<<blocks, block_threads>>>(totals.data(), 0.5F); });
}
BENCHMARK(fma_peak)->Threads(1)->UseRealTime();

// Far more than any cache holds.
void copy_peak(benchmark::State& state) {
  constexpr int count = 1 << 27;
  weft::device_tensor<float, count> from, to;
  time_launches(state, 2.0 * sizeof(float) * count,
                [&] { cudaMemcpyAsync(to.data(), from.data(), sizeof(float) * count, cudaMemcpyDefault); });
}
BENCHMARK(copy_peak)->Threads(1)->UseRealTime();

}  // namespace
