// Separable resampling of an image: first down the rows, and then across the columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>
#include <weft/data/resize_options.hpp>
#include <weft/files/detail/loading.hpp>

namespace weft::detail {

// The old pixels along one axis that make a new one.
struct filter_taps {
  index_t first;
  std::vector<float> weights;
};

inline double filter_weight(data::interpolation method, double distance) {
  const double x = std::abs(distance);
  if (method == data::interpolation::bilinear) return std::max(1 - x, 0.0);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;  // Keys's cubic
}

inline filter_taps taps_for(index_t pixel, index_t old_size, index_t new_size, const data::resize_options& options) {
  if (options.method == data::interpolation::nearest) return {(2 * pixel + 1) * old_size / (2 * new_size), {1}};
  const double scale = static_cast<double>(old_size) / static_cast<double>(new_size);
  const double spread = options.antialias ? std::max(scale, 1.0) : 1;
  const double centre = (static_cast<double>(pixel) + 0.5) * scale - 0.5;
  const double radius = (options.method == data::interpolation::bilinear ? 1 : 2) * spread;
  filter_taps taps{max<index_t>(static_cast<index_t>(std::floor(centre - radius)) + 1, 0), {}};
  float total = 0;
  for (index_t at = taps.first; at < old_size && static_cast<double>(at) < centre + radius; ++at)
    total += taps.weights.emplace_back(
        static_cast<float>(filter_weight(options.method, (static_cast<double>(at) - centre) / spread)));
  for (float& weight : taps.weights) weight /= total;
  return taps;
}

template <class T> void resample(const T* from, const size_list& old, float* to, index_t height, index_t width,
                                 const data::resize_options& options) {
  const index_t old_height = old[0], old_width = old[1], channels = old[2], row_stride = old_width * channels;
  std::vector<filter_taps> columns;
  columns.reserve(static_cast<std::size_t>(width));
  for (index_t x = 0; x < width; ++x) columns.push_back(taps_for(x, old_width, width, options));
  std::vector<float> row(static_cast<std::size_t>(row_stride));
  for (index_t y = 0; y < height; ++y) {
    const filter_taps rows = taps_for(y, old_height, height, options);
    std::fill(row.begin(), row.end(), 0.0F);
    for (const T* sample = from + rows.first * row_stride; const float weight : rows.weights) {
      for (float& sum : row) sum += weight * static_cast<float>(*sample++);
    }
    for (const filter_taps& taps : columns) {
      for (index_t c = 0; c < channels; ++c) {
        float sum = 0;
        for (index_t x = taps.first; const float weight : taps.weights) sum += weight * row[x++ * channels + c];
        *to++ = sum;
      }
    }
  }
}

}  // namespace weft::detail
