// Changes the colours of one image: of floats, where 1 is white, or of bytes. Only bytes are clipped.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>
#include <weft/data/detail/picture.hpp>
#include <weft/data/random.hpp>

namespace weft {
namespace detail {

template <class X>
concept colour_picture = picture<X> && (std::same_as<dtype_of<X>, float> || std::same_as<dtype_of<X>, std::uint8_t>);

// change(values, channels) works on floats.
template <class X, class Change> auto with_colours(const X& x, Change change) {
  const auto& image = in_memory(x);
  const auto* const first = inside::of(image).readable();
  auto result = inside::uninitialized<tensor_for<X>>(inside::of(image).sizes);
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
    const auto [least, most] = std::minmax({values[i], values[i + 1], values[i + 2]});
    const float limit = most > least && most > 0 ? most / (most - least) : 0;
    const float scale = std::clamp(static_cast<float>(factor), 0.0F, limit);
    for (float& value : values.subspan(i, 3)) value = most - (most - value) * scale;
  }
}

inline void turn_hue(std::span<float> values, double turns) {
  const auto sixths = static_cast<float>(6 * (turns - std::floor(turns)));
  for (std::size_t i = 0; i < values.size(); i += 3) {
    const float r = values[i], g = values[i + 1], b = values[i + 2];
    const float most = std::max({r, g, b}), range = most - std::min({r, g, b});
    if (!(range > 0)) continue;
    const float hue = sixths + (most == r ? (g - b) / range : most == g ? 2 + (b - r) / range : 4 + (r - g) / range);
    for (float start = 11; float& value : values.subspan(i, 3)) {
      const float place = hue + start - 6 * std::floor((hue + start) / 6);
      value = most - range * std::clamp(std::min(place, 4 - place), 0.0F, 1.0F);
      start -= 2;
    }
  }
}

}  // namespace detail

namespace data {

template <detail::colour_picture X> auto adjust_brightness(const X& image, double delta) {
  return detail::with_colours(image, [=](auto values, std::size_t) { detail::brighten(values, delta); });
}

// About each channel's mean.
template <detail::colour_picture X> auto adjust_contrast(const X& image, double factor) {
  return detail::with_colours(
      image, [=](auto values, std::size_t channels) { detail::stretch_contrast(values, channels, factor); });
}

template <detail::colour_picture X> auto adjust_saturation(const X& image, double factor) {
  return detail::with_colours(image, [=](auto values, std::size_t channels) {
    detail::require_rgb("adjust_saturation", channels);
    detail::saturate(values, factor);
  });
}

// `delta` is in whole turns.
template <detail::colour_picture X> auto adjust_hue(const X& image, double delta) {
  return detail::with_colours(image, [=](auto values, std::size_t channels) {
    detail::require_rgb("adjust_hue", channels);
    detail::turn_hue(values, delta);
  });
}

// The most by which each differs from no change.
struct distortion {
  double brightness = 0.125, saturation = 0.5, hue = 0.2, contrast = 0.5;
};

// All four by random amounts, in that order, and then clipped to [0, 1]. Grey images have no saturation or hue.
template <detail::colour_picture X> auto distort_color(const X& image, random& source, const distortion& most = {}) {
  return detail::with_colours(image, [&](auto values, std::size_t channels) {
    const auto within = [&](double limit) { return source.uniform(-limit, limit); };
    detail::brighten(values, within(most.brightness));
    if (channels != 1) {
      detail::require_rgb("distort_color", channels);
      for (float& value : values) value = std::clamp(value, 0.0F, 1.0F);
      detail::saturate(values, 1 + within(most.saturation));
      detail::turn_hue(values, within(most.hue));
    }
    detail::stretch_contrast(values, channels, 1 + within(most.contrast));
    for (float& value : values) value = std::clamp(value, 0.0F, 1.0F);
  });
}

}  // namespace data
}  // namespace weft
