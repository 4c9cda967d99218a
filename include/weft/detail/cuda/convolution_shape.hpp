// A convolution reaches a back end as a gemm whose A is a view of overlapping windows (an implicit gemm). This recovers
// the convolution, or one that reads the same elements, for cuDNN.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <weft/detail/cuda/gemm_operands.hpp>

namespace weft::detail::cuda_backend {

// Of images [batch, spatial..., groups, channels] that need no padding. They may have gaps, but no overlaps.
class convolution_shape {
 public:
  static constexpr int min_rank = 2, max_rank = 3;

  struct axis {
    index_t results = 1, taps = 1;
    index_t stride = 1, dilation = 1;  // in pixels
    index_t pitch = 0;                 // elements from one pixel to the next

    [[nodiscard]] index_t pixels() const { return (results - 1) * stride + (taps - 1) * dilation + 1; }
  };

  bool is_valid = false;
  bool for_filter = false;  // A is transposed, so the gemm is the gradient for the filter
  index_t groups = 1, channels = 1, images = 1, image_pitch = 0;
  int rank = 0;
  axis axes[max_rank];  // the width first

  // A convolution of one channel is also the filter's gradient of one whose window is as large as its result.
  static convolution_shape of(const batched_operand& a) {
    const convolution_shape forward(a, false), gradient(a, true);
    return !forward.is_valid || (gradient.is_valid && gradient.taps() < forward.taps()) ? gradient : forward;
  }

  [[nodiscard]] index_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }

  // The elements from the first of the images to the last.
  [[nodiscard]] index_t span() const {
    index_t last = (images - 1) * image_pitch + groups * channels - 1;
    for (const axis& side : axes) last += (side.pixels() - 1) * side.pitch;
    return last + 1;
  }

  [[nodiscard]] hash_t id() const {
    hash_t digest = for_filter ? 1 : 0;
    for (const index_t field : {groups, channels, images, image_pitch})
      digest = mix(digest, static_cast<hash_t>(field));
    for (const axis& side : axes) {
      for (const index_t field : {side.results, side.taps, side.stride, side.dilation, side.pitch})
        digest = mix(digest, static_cast<hash_t>(field));
    }
    return digest;
  }

 private:
  using modes = list_view<axis_mode>;

  convolution_shape(const batched_operand& a, bool is_transposed) : for_filter(is_transposed) {
    modes window = a.modes_of(for_filter ? mn_axis : k_axis);
    const modes outputs = a.modes_of(for_filter ? k_axis : mn_axis), batches = a.modes_of(batch_axis);
    if (outputs.empty() || batches.size() > 1 || window.size() > max_rank + 1) return;
    for (const modes list : {window, outputs, batches}) {
      for (const axis_mode& mode : list) {
        if (mode.stride <= 0) return;
      }
    }
    // Without dilation or groups, the channels and the taps along the width are one contiguous run.
    index_t run = 1;
    if (!window.empty() && window[0].stride == 1) {
      run = window[0].length.value;
      window = after(window, 1);
    }
    if (!batches.empty() && batches[0].stride != run) return;
    groups = batches.empty() ? 1 : batches[0].length.value;
    channels = batches.empty() ? std::gcd(run, outputs[0].stride) : run;
    axis_mode tap_modes[max_rank + 1]{};
    std::size_t count = 0;
    if (run != channels) tap_modes[count++] = {.length = fast_divisor::of(run / channels), .stride = channels};
    for (const axis_mode& mode : window) tap_modes[count++] = mode;
    is_valid = find_axes({tap_modes, count}, outputs, groups * channels) && images * image_pitch <= INT32_MAX;
  }

  static modes after(modes list, std::size_t count) { return list.part(count, list.size() - count); }

  // That is at least `bound`. Unless it is `bound` itself, only quotients that could be strides are tried.
  static index_t least_divisor(index_t number, index_t bound) {
    if (number % bound == 0) return bound;
    index_t quotient = min<index_t>(number / bound, 64);
    while (number % quotient != 0) --quotient;
    return number / quotient;
  }

  // Pairs the modes within a window with those from one window to the next, from the inside out. An axis with one tap
  // or one result lacks that mode. The axes so far take `inner` elements.
  bool find_axes(modes tap_modes, modes outputs, index_t inner) {
    if (rank > 0 && tap_modes.empty() && outputs.size() <= 1) return finish(outputs, inner);
    const auto tries = [&](std::size_t tap_count, std::size_t output_count) {
      if (rank == max_rank || tap_count > tap_modes.size() || output_count > outputs.size()) return false;
      const index_t tap_step = tap_count == 0 ? 0 : tap_modes[0].stride;
      const index_t output_step = output_count == 0 ? 0 : outputs[0].stride;
      const index_t widest = std::gcd(tap_step, output_step);
      if (widest < inner) return false;
      // Gaps cost cuDNN a copy, and a dilation its best engines. But a wide pitch may reach into the next axis.
      const index_t narrowest = least_divisor(widest, inner);
      for (const index_t pitch : {tap_count == 0 && narrowest == inner ? inner : widest, narrowest}) {
        const axis side{.results = output_count == 0 ? 1 : outputs[0].length.value,
                        .taps = tap_count == 0 ? 1 : tap_modes[0].length.value,
                        .stride = max<index_t>(output_step / pitch, 1),
                        .dilation = max<index_t>(tap_step / pitch, 1),
                        .pitch = pitch};
        axes[rank++] = side;
        if (find_axes(after(tap_modes, tap_count), after(outputs, output_count), side.pixels() * pitch)) return true;
        axes[--rank] = {};
      }
      return false;
    };
    return tries(1, 1) || tries(0, 1) || tries(1, 0);
  }

  // The last mode, if there is one, runs through the images.
  bool finish(modes outputs, index_t inner) {
    images = outputs.empty() ? 1 : outputs[0].length.value;
    image_pitch = outputs.empty() ? inner : outputs[0].stride;
    if (image_pitch < inner) return false;
    if (rank < min_rank) axes[rank++].pitch = inner;
    return true;
  }
};

}  // namespace weft::detail::cuda_backend
