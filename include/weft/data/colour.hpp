/// @file
/// Changes the colours of one image: of floats, where 1 is white, or of bytes. Only bytes are clipped.
#pragma once

#include <algorithm>
#include <weft/data/detail/colour_adjustments.hpp>
#include <weft/data/random.hpp>

namespace weft::data {

/// Adds to every value.
/// @param image [height, width, channels], of `float` or `std::uint8_t`
/// @param delta on the scale where 1 is white, also for bytes
/// @return a tensor of the same type and shape
template <detail::colour_image X> auto adjust_brightness(const X& image, double delta) {
  return detail::with_colours(image, [=](auto values, std::size_t) { detail::brighten(values, delta); });
}

/// Scales each value's distance from its channel's mean.
/// @param image [height, width, channels], of `float` or `std::uint8_t`
/// @param factor 1 changes nothing
/// @return a tensor of the same type and shape
template <detail::colour_image X> auto adjust_contrast(const X& image, double factor) {
  return detail::with_colours(
      image, [=](auto values, std::size_t channels) { detail::stretch_contrast(values, channels, factor); });
}

/// Scales the saturation in HSV, which stays in [0, 1].
/// @param image [height, width, 3], of `float` or `std::uint8_t`
/// @param factor 1 changes nothing, and 0 gives grey
/// @return a tensor of the same type and shape
/// @throws weft::error unless there are 3 channels
template <detail::colour_image X> auto adjust_saturation(const X& image, double factor) {
  return detail::with_colours(image, [=](auto values, std::size_t channels) {
    detail::require_rgb("adjust_saturation", channels);
    detail::saturate(values, factor);
  });
}

/// Rotates the hue in HSV.
/// @param image [height, width, 3], of `float` or `std::uint8_t`
/// @param delta in whole turns
/// @return a tensor of the same type and shape
/// @throws weft::error unless there are 3 channels
template <detail::colour_image X> auto adjust_hue(const X& image, double delta) {
  return detail::with_colours(image, [=](auto values, std::size_t channels) {
    detail::require_rgb("adjust_hue", channels);
    detail::rotate_hue(values, delta);
  });
}

/// The largest changes that `distort_color` makes. Each is drawn uniformly, in either direction.
struct distortion {
  double brightness = 0.125;  ///< The delta of `adjust_brightness`.
  double saturation = 0.5;    ///< How far the factor of `adjust_saturation` is from 1.
  double hue = 0.2;           ///< The delta of `adjust_hue`.
  double contrast = 0.5;      ///< How far the factor of `adjust_contrast` is from 1.
};

/// Changes brightness, saturation, hue and contrast by random amounts, in that order, and clips the result to between
/// black and white. A grey image has no saturation or hue.
/// @param image [height, width, channels], of `float` or `std::uint8_t`
/// @param generator gives the amounts
/// @param limits the largest amounts
/// @return a tensor of the same type and shape
/// @throws weft::error unless there are 1 or 3 channels
template <detail::colour_image X> auto distort_color(const X& image, random& generator, const distortion& limits = {}) {
  return detail::with_colours(image, [&](auto values, std::size_t channels) {
    const auto within = [&](double limit) { return generator.uniform(-limit, limit); };
    detail::brighten(values, within(limits.brightness));
    if (channels != 1) {
      detail::require_rgb("distort_color", channels);
      for (float& value : values) value = std::clamp(value, 0.0F, 1.0F);
      detail::saturate(values, 1 + within(limits.saturation));
      detail::rotate_hue(values, within(limits.hue));
    }
    detail::stretch_contrast(values, channels, 1 + within(limits.contrast));
    for (float& value : values) value = std::clamp(value, 0.0F, 1.0F);
  });
}

}  // namespace weft::data
