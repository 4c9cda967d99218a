// What the two sides of the benchmark of small models share. Both filter one signal, with the same weights.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace bench::small {

inline constexpr int signal_length = 4096;
inline constexpr int block = 64;               // samples, for the models that take several at a time
inline constexpr int channels = 16, taps = 3;  // of the dilated stack

// Filters a signal, and keeps its state for the next one.
using filter = std::function<void(const float* in, float* out)>;

// A kernel and a bias for each layer, in order of first use.
using weight_list = std::vector<std::vector<float>>;

struct weft_model {
  std::string name;
  std::string twin;      // the name of Eigen's
  int samples_per_step;  // a time is that of one step
  filter run;
  weight_list weights;
};

std::vector<weft_model> weft_models();

// The ways to write a model in Eigen, of which the fastest counts.
std::vector<filter> eigen_forms(const std::string& name, const weight_list& weights);

}  // namespace bench::small
