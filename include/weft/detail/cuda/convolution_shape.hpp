// A convolution reaches a back end as a gemm whose A is a view of overlapping windows (an implicit gemm). This recovers
// the convolution, or one that reads the same elements, for cuDNN.
#pragma once

#include <cstdint>
#include <numeric>
#include <weft/detail/cuda/gemm_operands.hpp>

namespace weft::detail::cuda_backend {

// Of images [batch, height, width, channels] that need no padding.
struct convolution_shape {
  struct axis {
    index_t results = 1, taps = 1;
    index_t stride = 1, dilation = 1;  // in pixels
    index_t pitch = 0;                 // elements from one pixel to the next

    [[nodiscard]] index_t pixels() const { return (results - 1) * stride + (taps - 1) * dilation + 1; }
  };

  bool is_valid = false;
  index_t channels = 1, images = 1, image_pitch = 0;
  axis width, height;

  // `window` has the modes within one window, and `outputs` those from one window to the next.
  convolution_shape(list_view<axis_mode> window, list_view<axis_mode> outputs) {
    if (window.empty() || outputs.empty() || window.size() > 3 || outputs.size() > 3 || window[0].stride != 1) return;
    for (const list_view<axis_mode> modes : {window, outputs}) {
      for (const axis_mode& mode : modes) {
        if (mode.stride <= 0) return;
      }
    }
    // Without dilation, the taps along the width and the channels are one mode.
    const index_t run = window[0].length.value;
    channels = width.pitch = std::gcd(run, outputs[0].stride);
    width.results = outputs[0].length.value;
    width.stride = outputs[0].stride / channels;
    width.taps = run / channels;
    std::size_t tap_mode = 1, output_mode = 1;
    const bool dilated =
        window.size() == 3 || (window.size() == 2 && window[1].stride < width.results * outputs[0].stride);
    if (dilated) {
      if (width.taps != 1 || window[1].stride % channels != 0) return;
      width.taps = window[1].length.value;
      width.dilation = window[tap_mode++].stride / channels;
    }
    height.pitch = width.pixels() * channels;
    if (tap_mode < window.size()) {
      const bool has_rows = outputs.size() > 1;
      height.pitch = has_rows ? std::gcd(window[tap_mode].stride, outputs[1].stride) : window[tap_mode].stride;
      height.taps = window[tap_mode].length.value;
      height.dilation = window[tap_mode].stride / height.pitch;
    } else if (outputs.size() == 3) {
      height.pitch = outputs[1].stride;
    }
    if (outputs.size() == 3 || (outputs.size() == 2 && height.taps > 1)) {
      height.results = outputs[1].length.value;
      height.stride = outputs[output_mode++].stride / height.pitch;
    }
    image_pitch = height.pixels() * height.pitch;
    if (output_mode < outputs.size()) {
      images = outputs[output_mode].length.value;
      image_pitch = outputs[output_mode].stride;
    }
    is_valid = height.pitch >= width.pixels() * channels && image_pitch >= height.pixels() * height.pitch &&
               images * image_pitch <= INT32_MAX;
  }

  [[nodiscard]] hash_t id() const {
    hash_t digest = 0;
    for (const axis& side : {width, height}) {
      for (const index_t field : {side.results, side.taps, side.stride, side.dilation, side.pitch})
        digest = mix(digest, static_cast<hash_t>(field));
    }
    return hash({digest, static_cast<hash_t>(images), static_cast<hash_t>(image_pitch)});
  }
};

}  // namespace weft::detail::cuda_backend
