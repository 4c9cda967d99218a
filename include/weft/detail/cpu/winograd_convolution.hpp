// A product whose rows are 3 by 3 windows, by Winograd's method. No sum depends on how the patches are shared out.
#pragma once

#include <atomic>
#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/tile.hpp>
#include <weft/detail/cpu/winograd_guard.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class winograd_convolution {
  using layout = gemm_layout<T, Arch>;
  using method = winograd<T, Arch>;
  using guard = winograd_guard<T, Arch>;
  static constexpr index_t lanes = method::lanes, panel = method::panel, terms = method::terms;
  // So many patches and filters are multiplied at a time, and so many of a filter's channels are transformed.
  static constexpr index_t group = 24, breadth = 64, channel_block = 16;

 public:
  winograd_convolution(const layout& sizes, const launch& l)
      : sizes_(sizes), launch_(l), grid_(sizes.a.depth, sizes.a.across, sizes.rows) {}

  [[nodiscard]] bool pays() const { return sizes_.batches == 1 && grid_.pays_for(sizes_.columns); }

  // In elements.
  [[nodiscard]] kernel::workspace need() const {
    if (grid_.channels == 0) return {};
    return {max(terms * grid_.channels * round_up(sizes_.columns, panel), guard::need(grid_)),
            max(group * (method::patch_pitch(grid_.channels) + method::patch_pitch(breadth) + 4 * breadth),
                9 * channel_block * panel)};
  }

  // Transforms the filter, unless the operands need the direct sum.
  [[nodiscard]] bool prepare() const {
    return guard::admits_pixels(launch_, grid_, sizes_.a.data) && transform_filter();
  }

  void run(const loop_code& code, const std::uint64_t* uniforms) const {
    const index_t patches = grid_.patches(), blocks = divide_up(sizes_.columns, breadth);
    const index_t workers =
        launch_.workers_for(patches * divide_up(sizes_.columns, lanes) * (terms * grid_.channels + 4 * code.cost));
    const index_t column_shares = patches >= 4 * workers * group ? 1 : min(blocks, workers);
    const index_t patch_shares = min(round_up(divide_up(patches, group), workers / column_shares), 32 * workers);
    launch_.share(static_cast<int>(workers), patch_shares * column_shares, [&](kernel::thread_pool::claim& own) {
      do {
        const interval range = share_of(patches, own.task % patch_shares, patch_shares, layout::tiles::rows);
        const interval columns = share_of(sizes_.columns, own.task / patch_shares, column_shares, breadth);
        for (index_t first = range.first; first < range.end; first += group)
          convolve({first, min(first + group, range.end)}, columns, own.worker, code, uniforms);
      } while (own.next());
    });
  }

 private:
  // The transformed filter is [panels, terms, channels, panel].
  [[nodiscard]] T* filter_at(index_t column, index_t term) const {
    return reinterpret_cast<T*>(launch_.shared_scratch) + (column * terms + term * panel) * grid_.channels;
  }

  [[nodiscard]] bool transform_filter() const {
    const index_t blocks = divide_up(grid_.channels, channel_block), pieces = blocks * divide_up(sizes_.columns, panel);
    const int workers = launch_.workers_for(4 * terms * grid_.channels * divide_up(sizes_.columns, lanes));
    std::atomic<bool> admitted = true;
    launch_.share(workers, pieces, [&](kernel::thread_pool::claim& own) {
      do {
        const index_t channel = own.task % blocks * channel_block, column = own.task / blocks * panel;
        if (admitted && !transform_block({channel, min(channel + channel_block, grid_.channels)},
                                         {column, min(column + panel, sizes_.columns)},
                                         reinterpret_cast<T*>(launch_.scratch_of(own.worker))))
          admitted = false;
      } while (own.next());
    });
    return admitted;
  }

  [[nodiscard]] bool transform_block(interval channels, interval columns, T* taps) const {
    const matrix_operand<T>& filter = sizes_.b;
    const index_t count = channels.end - channels.first, pitch = layout::packer::pitch_of(columns.end - columns.first);
    // A flipped filter is evenly spaced only within a tap, and the packer is much faster if it knows.
    const bool is_even = !filter.depth.is_linear() && filter.depth.modes[0] % grid_.channels == 0;
    for (index_t tap = 0; tap < 9; ++tap) {
      const index_t first = tap * grid_.channels + channels.first;
      const matrix_operand<T> within{filter.data + filter.depth.offset(first), {1, filter.depth.modes}, filter.across};
      layout::packer::pack_panels(taps + tap * count * pitch, is_even ? within : filter,
                                  is_even ? interval{0, count} : interval{first, first + count}, columns);
    }
    if (!guard::admits_taps(taps, count * pitch)) return false;
    const index_t term = panel * grid_.channels;
    for (index_t c = 0; c < count; ++c) {
      method::template transform_own<typename method::of_taps>(
          taps + c * pitch, count * pitch, pitch, filter_at(columns.first, 0) + (channels.first + c) * panel, 4 * term,
          term);
    }
    return true;
  }

  void convolve(interval patches, interval columns, int worker, const loop_code& code,
                const std::uint64_t* uniforms) const {
    const index_t channels = grid_.channels, pitch = method::patch_pitch(channels);
    T* const pixels = reinterpret_cast<T*>(launch_.scratch_of(worker));
    T* const sums = pixels + group * pitch;
    method::transform_patches(grid_, sizes_.a.data, patches, channels, pixels);
    for (index_t column = columns.first; column < columns.end; column += breadth) {
      const index_t width = min(breadth, columns.end - column);
      for (index_t term = 0; term < terms; ++term) {
        method::multiply({pixels + term * round_up(channels, lanes), pitch, 1, filter_at(column, term),
                          terms * channels * panel, sums + term * round_up(width, lanes), method::patch_pitch(width),
                          patches.end - patches.first, channels, width, false});
      }
      finish(patches, {column, column + width}, sums, code, uniforms);
    }
  }

  // Turns the sums into results, and runs the epilogue on each row of them.
  void finish(interval patches, interval columns, T* sums, const loop_code& code, const std::uint64_t* uniforms) const {
    const index_t width = columns.end - columns.first, term = round_up(width, lanes);
    const index_t step = kernel::leading_dimension(width), line = 2 * group * step;
    T* const results = sums + group * method::patch_pitch(breadth);
    for (index_t patch = patches.first; patch < patches.end;) {
      const window_grid::run own = grid_.run_from(patch, patches.end);
      for (index_t x = 0; x < own.columns; x += 2, ++patch, sums += method::patch_pitch(width))
        method::template transform_own<typename method::to_results>(sums, term, width, results + x * step, line, step);
      for (index_t y = 0; y < own.rows; ++y) {
        const index_t first = own.place + y * grid_.width;
        code.body(launch_, {uniforms, first, first + own.columns, columns.first, columns.end, nullptr, nullptr,
                            reinterpret_cast<const std::byte*>(results + y * line), step});
      }
    }
  }

  const layout& sizes_;
  const launch& launch_;
  window_grid grid_;
};

}  // namespace weft::detail::cpu_backend
