// Recognizes a gemm's A as the 3 by 3 windows of some images, one pixel apart, and cuts those into Winograd's patches.
#pragma once

#include <weft/detail/cpu/strided_axis.hpp>

namespace weft::detail::cpu_backend {

struct window_grid {
  index_t channels = 0;                       // stays 0 if the operand is no such windows
  index_t width = 0, height = 0, images = 0;  // of the output
  index_t row_stride = 0;                     // elements from one row of pixels to the next
  strided_axis image_axis{};

  // `taps` is the axis within a window: a row of three pixels' channels, then three rows. `outputs` goes from one
  // window to the next: along a row, down the rows, then through the images.
  constexpr window_grid(const strided_axis& taps, const strided_axis& outputs, index_t output_count) {
    if (taps.modes != 2 || outputs.modes < 2 || output_count == 0) return;
    if (taps.length(0) != 3 * outputs.stride(0) || taps.stride(0) != 1 || taps.length(1) != 3) return;
    if (taps.stride(1) != outputs.stride(1)) return;
    channels = outputs.stride(0), row_stride = outputs.stride(1);
    width = outputs.length(0), height = outputs.length(1), images = output_count / (width * height);
    image_axis = outputs.modes_from(2);
  }

  // A patch gives 2 by 2 outputs.
  [[nodiscard]] constexpr index_t patches_across() const { return (width + 1) / 2; }
  [[nodiscard]] constexpr index_t patches_down() const { return (height + 1) / 2; }
  [[nodiscard]] constexpr index_t patches() const { return images * patches_down() * patches_across(); }

  // Otherwise the transforms, and the patches that hang over an edge, cost more than is saved.
  [[nodiscard]] bool is_profitable_for(index_t filters) const {
    return channels >= plan::min_window_channels && filters >= 16 && patches() >= 32 &&
           3 * patches() <= images * height * width;
  }

  // Neighbouring patches in one row.
  struct patch_run {
    index_t offset;  // of the first pixel
    index_t first_output;
    index_t rows, columns;  // of outputs that exist
  };

  [[nodiscard]] patch_run run_from(index_t patch, index_t end) const {
    const index_t row = patch / patches_across(), x = 2 * (patch - row * patches_across());
    const index_t image = row / patches_down(), y = 2 * (row - image * patches_down());
    const index_t count = min(end - patch, patches_across() - x / 2);
    return {.offset = image_axis.offset(image) + y * row_stride + x * channels,
            .first_output = (image * height + y) * width + x,
            .rows = min<index_t>(2, height - y),
            .columns = min(2 * count, width - x)};
  }
};

}  // namespace weft::detail::cpu_backend
