// The arithmetic of colour adjustments, on an image's interleaved floats.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include <weft/data/detail/image_operand.hpp>

namespace weft::detail {

template <class X>
concept colour_image =
    image_operand<X> && (std::same_as<dtype_of<X>, float> || std::same_as<dtype_of<X>, std::uint8_t>);

// change(values, channels) works on floats.
template <class X, class Change> auto with_colours(const X& x, Change change) {
  const auto& image = in_memory(x);
  const auto* const first = private_access::of(image).readable();
  auto result = private_access::uninitialized<tensor_for<X>>(private_access::of(image).sizes);
  const auto channels = static_cast<std::size_t>(image.extent(2));
  if constexpr (std::same_as<dtype_of<X>, float>) {
    std::copy_n(first, image.size(), result.data());
    change(std::span(result.data(), result.size()), channels);
  } else {
    std::vector<float> values(image.size());
    std::transform(first, first + image.size(), values.begin(), [](float byte) { return byte / 255; });
    change(std::span(values), channels);
    std::transform(values.begin(), values.end(), result.data(), [](float value) {
      return static_cast<std::uint8_t>(value > 0 ? std::min(value * 255.5F, 255.0F) : 0);
    });
  }
  return result;
}

inline void brighten(std::span<float> values, double delta) {
  for (float& value : values) value += static_cast<float>(delta);
}

inline void stretch_contrast(std::span<float> values, std::size_t channels, double factor) {
  for (std::size_t c = 0; c < channels; ++c) {
    double sum = 0;
    for (std::size_t i = c; i < values.size(); i += channels) sum += values[i];
    const double mean = sum * static_cast<double>(channels) / static_cast<double>(values.size());
    for (std::size_t i = c; i < values.size(); i += channels)
      values[i] = static_cast<float>((values[i] - mean) * factor + mean);
  }
}

inline void require_rgb(const char* operation, std::size_t channels) {
  if (channels != 3) fail(operation, "the image needs 3 channels, and has " + std::to_string(channels));
}

// In HSV, saturation scales each channel's distance from the brightest.
inline void saturate(std::span<float> values, double factor) {
  for (std::size_t i = 0; i < values.size(); i += 3) {
    const auto [darkest, brightest] = std::minmax({values[i], values[i + 1], values[i + 2]});
    const float limit = brightest > darkest && brightest > 0 ? brightest / (brightest - darkest) : 0;
    const float scale = std::clamp(static_cast<float>(factor), 0.0F, limit);
    for (float& value : values.subspan(i, 3)) value = brightest - (brightest - value) * scale;
  }
}

inline void rotate_hue(std::span<float> values, double turns) {
  const auto sixths = static_cast<float>(6 * (turns - std::floor(turns)));
  for (std::size_t i = 0; i < values.size(); i += 3) {
    const float r = values[i], g = values[i + 1], b = values[i + 2];
    const float brightest = std::max({r, g, b}), range = brightest - std::min({r, g, b});
    if (!(range > 0)) continue;
    const float hue = sixths + (brightest == r   ? (g - b) / range
                                : brightest == g ? 2 + (b - r) / range
                                                 : 4 + (r - g) / range);
    for (float start = 11; float& value : values.subspan(i, 3)) {
      const float sector = hue + start - 6 * std::floor((hue + start) / 6);
      value = brightest - range * std::clamp(std::min(sector, 4 - sector), 0.0F, 1.0F);
      start -= 2;
    }
  }
}

}  // namespace weft::detail
