// Trains and times a model with the best instruction set that the processor has. WEFT_INSTRUCTION_SET=sse2 lowers it.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>

#include "model.hpp"

namespace {

// The least over half a second, in microseconds.
double time_of(const auto& call) {
  using clock = std::chrono::steady_clock;
  auto least = clock::duration::max();
  for (const auto end = clock::now() + std::chrono::milliseconds(500); clock::now() < end;) {
    const auto start = clock::now();
    call();
    least = std::min(least, clock::now() - start);
  }
  return std::chrono::duration<double, std::micro>(least).count();
}

}  // namespace

int main() try {
  const model network = make_model();
  std::printf("instruction set: %s\n", network.instruction_set);

  rows waves(128), result;
  for (int i = 0; i < 128; ++i) {
    for (int j = 0; j < 64; ++j) waves(i, j) = std::sin(0.002F * static_cast<float>(i * j + 50 * i));
  }
  const float first = network.train(waves);
  float last = first;
  for (int step = 0; step < 30; ++step) last = network.train(waves);
  std::printf("loss: %.4f, then %.4f\n", first, last);
  std::printf("training step: %.1f us\n", time_of([&] { network.train(waves); }));
  std::printf("inference: %.1f us\n", time_of([&] { network.reconstruct.into(result)(waves); }));
  return last < first / 10 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
