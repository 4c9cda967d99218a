// A convolution and its gradient for the filter, as cuDNN's manual defines them.
#pragma once

#include <cudnn_graph.h>

#include <algorithm>
#include <vector>
#include <weft/core/half_float.hpp>

#include "rounding.hpp"

namespace simulator {

using numbers = std::vector<std::int64_t>;

inline std::int64_t size_of(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? 8 : (type == CUDNN_DATA_FLOAT ? 4 : 2);
}

// The axes are always in the order n, c, spatial...
struct dnn_tensor {
  cudnnDataType_t type;
  numbers lengths, strides;
  std::int64_t id, alignment;

  [[nodiscard]] bool overlaps() const {
    std::vector<std::pair<std::int64_t, std::int64_t>> axes;
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
      if (lengths[axis] > 1) axes.emplace_back(strides[axis], lengths[axis]);
    }
    std::ranges::sort(axes);
    std::int64_t inner = 1;
    for (const auto& [stride, length] : axes) {
      if (stride < inner) return true;
      inner = stride * length;
    }
    return false;
  }

  [[nodiscard]] std::int64_t span() const {
    std::int64_t last = 0;
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) last += (lengths[axis] - 1) * strides[axis];
    return last + 1;
  }

  // Of each spatial position, in row-major order, in a tensor with these steps.
  [[nodiscard]] numbers offsets(const numbers& steps) const {
    numbers all{0};
    for (std::size_t axis = 2; axis < lengths.size(); ++axis) {
      numbers longer;
      for (const std::int64_t outer : all) {
        for (std::int64_t i = 0; i < lengths[axis]; ++i) longer.push_back(outer + i * steps[axis]);
      }
      all = longer;
    }
    return all;
  }

  void with_elements(void* data, auto visit) const {
    if (type == CUDNN_DATA_DOUBLE) return visit(static_cast<double*>(data));
    if (type == CUDNN_DATA_FLOAT) return visit(static_cast<float*>(data));
    if (type == CUDNN_DATA_HALF) return visit(static_cast<weft::float16*>(data));
    visit(static_cast<weft::bfloat16*>(data));
  }

  // An engine may read pixels that no window covers.
  [[nodiscard]] std::vector<double> read(void* data, int bits) const {
    std::vector<double> values(span());
    with_elements(data, [&](const auto* next) {
      for (double& value : values) value = rounded(*next++, bits);
    });
    return values;
  }
};

// Without padding. There are as many groups as x has times the channels of w.
struct convolution {
  dnn_tensor x, w, y;
  numbers strides, dilations;
  bool for_filter;
  double alpha, beta;

  [[nodiscard]] bool is_consistent() const {
    for (const dnn_tensor* tensor : {&x, &w, &y}) {
      if (tensor->lengths.size() != 2 + strides.size() || std::ranges::min(tensor->lengths) <= 0 || tensor->overlaps())
        return false;
    }
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      const std::int64_t window = (w.lengths[2 + axis] - 1) * dilations[axis] + 1;
      if (y.lengths[2 + axis] != 1 + (x.lengths[2 + axis] - window) / strides[axis]) return false;
    }
    return x.lengths[0] == y.lengths[0] && y.lengths[1] == w.lengths[0] && x.lengths[1] % w.lengths[1] == 0 &&
           w.lengths[0] % (x.lengths[1] / w.lengths[1]) == 0 && x.id != w.id && x.id != y.id && w.id != y.id;
  }

  // The operands are rounded to `bits`. The output has no gaps.
  void run(void* x_data, void* w_data, void* y_data, int bits) const {
    const dnn_tensor& output = for_filter ? w : y;
    const std::vector<double> image = x.read(x_data, bits),
                              other = (for_filter ? y : w).read(for_filter ? y_data : w_data, bits);
    std::vector<double> sums(output.span());
    for_each_term([&](std::int64_t in_x, std::int64_t in_w, std::int64_t in_y) {
      sums[for_filter ? in_w : in_y] += image[in_x] * other[for_filter ? in_y : in_w];
    });
    output.with_elements(for_filter ? w_data : y_data, [&]<class T>(T* next) {
      for (const double sum : sums) {
        *next = static_cast<T>(alpha * sum + (beta == 0 ? 0 : beta * static_cast<double>(*next)));
        ++next;
      }
    });
  }

 private:
  // x's strides, times a factor for each spatial axis.
  [[nodiscard]] numbers steps_in_x(const numbers& factors) const {
    numbers steps = x.strides;
    for (std::size_t axis = 0; axis < factors.size(); ++axis) steps[2 + axis] *= factors[axis];
    return steps;
  }

  // Calls visit with the three offsets of each term.
  void for_each_term(auto visit) const {
    const numbers windows = y.offsets(steps_in_x(strides)), results = y.offsets(y.strides);
    const numbers pixels = w.offsets(steps_in_x(dilations)), taps = w.offsets(w.strides);
    const std::int64_t channels = w.lengths[1], filters_in_group = w.lengths[0] / (x.lengths[1] / channels);
    for (std::int64_t n = 0; n < x.lengths[0]; ++n) {
      for (std::size_t place = 0; place < results.size(); ++place) {
        for (std::int64_t k = 0; k < w.lengths[0]; ++k) {
          const std::int64_t in_x = n * x.strides[0] + k / filters_in_group * channels * x.strides[1] + windows[place];
          const std::int64_t in_y = n * y.strides[0] + k * y.strides[1] + results[place];
          for (std::size_t tap = 0; tap < taps.size(); ++tap) {
            for (std::int64_t c = 0; c < channels; ++c)
              visit(in_x + pixels[tap] + c * x.strides[1], k * w.strides[0] + taps[tap] + c * w.strides[1], in_y);
          }
        }
      }
    }
  }
};

}  // namespace simulator
