#pragma once

#include <benchmark/benchmark.h>

#include <random>

template <class Tensor> Tensor normal_tensor(unsigned seed) {
  Tensor values;
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  for (float& value : values) value = normal(random);
  return values;
}

inline void on_one_and_two_threads(benchmark::internal::Benchmark* b) {
  b->ArgName("threads")->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

inline int threads_of(const benchmark::State& state) { return static_cast<int>(state.range(0)); }

inline void report_flops(benchmark::State& state, double per_iteration) {
  state.counters["flops"] = benchmark::Counter(per_iteration, benchmark::Counter::kIsIterationInvariantRate);
}
