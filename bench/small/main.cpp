// Small static models beside fixed-size Eigen. The argument, if any, is the beginning of the names to run.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "contest.hpp"

namespace bench::small {
namespace {

constexpr int turns = 41;

std::vector<float> test_signal() {
  std::vector<float> signal(signal_length);
  float time = 0;
  for (float& sample : signal) {
    sample = 0.6F * std::sin(0.05F * time) + 0.3F * std::sin(0.31F * time);
    ++time;
  }
  return signal;
}

// The first is weft's.
bool agree(const std::vector<filter>& filters, const std::vector<float>& signal) {
  std::vector<float> ours(signal_length), theirs(signal_length);
  filters.front()(signal.data(), ours.data());
  return std::all_of(filters.begin() + 1, filters.end(), [&](const filter& form) {
    form(signal.data(), theirs.data());
    return std::ranges::equal(ours, theirs, [](float a, float b) { return std::abs(a - b) < 1e-4F; });
  });
}

// For each filter, the median nanoseconds of a whole signal. They take turns.
std::vector<double> median_times(const std::vector<filter>& filters, const std::vector<float>& signal) {
  std::vector<float> out(signal_length);
  std::vector<std::vector<double>> times(filters.size());
  for (int turn = 0; turn < turns; ++turn) {
    for (std::size_t i = 0; i < filters.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      filters[i](signal.data(), out.data());
      times[i].push_back(std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& series : times) {
    std::ranges::sort(series);
    medians.push_back(series[turns / 2]);
  }
  return medians;
}

bool report(const weft_model& model) {
  const std::vector<float> signal = test_signal();
  std::vector<filter> filters = eigen_forms(model.twin, model.weights);
  filters.insert(filters.begin(), model.run);
  if (!agree(filters, signal)) {
    std::printf("%s: weft and Eigen disagree\n", model.name.c_str());
    return false;
  }
  const std::vector<double> times = median_times(filters, signal);
  const double steps = static_cast<double>(signal_length) / model.samples_per_step;
  const double ours = times[0] / steps, theirs = *std::min_element(times.begin() + 1, times.end()) / steps;
  std::printf("| %s | %.1f | %.1f | %.2f |\n", model.name.c_str(), ours, theirs, ours / theirs);
  return true;
}

}  // namespace
}  // namespace bench::small

int main(int count, char** arguments) {
  std::vector<bench::small::weft_model> models = bench::small::weft_models();
  std::erase_if(models, [&](const auto& model) { return count > 1 && !model.name.starts_with(arguments[1]); });
  if (models.empty()) {
    std::fprintf(stderr, "No model's name begins with \"%s\".\n", arguments[1]);
    return EXIT_FAILURE;
  }
  std::puts("| Model | weft, ns | Eigen, ns | weft / Eigen |\n|---|--:|--:|--:|");
  return std::ranges::all_of(models, bench::small::report) ? EXIT_SUCCESS : EXIT_FAILURE;
}
