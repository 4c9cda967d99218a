// A convolution reaches a back end as a product whose left operand is a view of overlapping windows. This finds the
// convolution again, or one that reads the same elements.
#pragma once

#include <cstdint>
#include <numeric>
#include <weft/detail/cuda/matrices.hpp>

namespace weft::detail::cuda_backend {

// Of images [batch, height, width, channels] that need no padding.
struct convolution_shape {
  struct axis {
    index_t results = 1, taps = 1;
    index_t stride = 1, dilation = 1;  // in pixels
    index_t pitch = 0;                 // elements from one pixel to the next

    [[nodiscard]] index_t pixels() const { return (results - 1) * stride + (taps - 1) * dilation + 1; }
  };

  bool found = false;
  index_t channels = 1, images = 1, image_pitch = 0;
  axis width, height;

  // `window` has the loops within one window, and `places` those from one window to the next.
  convolution_shape(list_view<axis_mode> window, list_view<axis_mode> places) {
    if (window.empty() || places.empty() || window.size() > 3 || places.size() > 3 || window[0].stride != 1) return;
    for (const list_view<axis_mode> modes : {window, places}) {
      for (const axis_mode& mode : modes) {
        if (mode.stride <= 0) return;
      }
    }
    // Without dilation, the taps along the width and the channels are one loop.
    const index_t run = window[0].length.value;
    channels = width.pitch = std::gcd(run, places[0].stride);
    width.results = places[0].length.value;
    width.stride = places[0].stride / channels;
    width.taps = run / channels;
    std::size_t taps = 1, place = 1;
    const bool dilated =
        window.size() == 3 || (window.size() == 2 && window[1].stride < width.results * places[0].stride);
    if (dilated) {
      if (width.taps != 1 || window[1].stride % channels != 0) return;
      width.taps = window[1].length.value;
      width.dilation = window[taps++].stride / channels;
    }
    height.pitch = width.pixels() * channels;
    if (taps < window.size()) {
      const bool has_rows = places.size() > 1;
      height.pitch = has_rows ? std::gcd(window[taps].stride, places[1].stride) : window[taps].stride;
      height.taps = window[taps].length.value;
      height.dilation = window[taps].stride / height.pitch;
    } else if (places.size() == 3) {
      height.pitch = places[1].stride;
    }
    if (places.size() == 3 || (places.size() == 2 && height.taps > 1)) {
      height.results = places[1].length.value;
      height.stride = places[place++].stride / height.pitch;
    }
    image_pitch = height.pixels() * height.pitch;
    if (place < places.size()) images = places[place].length.value, image_pitch = places[place].stride;
    found = height.pitch >= width.pixels() * channels && image_pitch >= height.pixels() * height.pitch &&
            images * image_pitch <= INT32_MAX;
  }

  [[nodiscard]] hash_t id() const {
    hash_t own = 0;
    for (const axis& a : {width, height}) {
      for (const index_t field : {a.results, a.taps, a.stride, a.dilation, a.pitch})
        own = mix(own, static_cast<hash_t>(field));
    }
    return hash({own, static_cast<hash_t>(images), static_cast<hash_t>(image_pitch)});
  }
};

}  // namespace weft::detail::cuda_backend
