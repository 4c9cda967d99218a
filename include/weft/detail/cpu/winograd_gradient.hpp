// A gemm whose k runs over 3 by 3 windows, as a filter's gradient does, by Winograd's method. B is the gradient of the
// convolution's output. The patches are summed in splits that depend on the sizes alone.
#pragma once

#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/winograd_guard.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class winograd_gradient {
  using layout = gemm_layout<T, Arch>;
  using method = winograd<T, Arch>;
  using guard = winograd_guard<T, Arch>;
  static constexpr index_t lanes = method::lanes, nr = method::nr, terms = method::terms;
  // So many patches, channels and filters are multiplied at a time.
  static constexpr index_t patch_block = 48, block_width = 64;
  static constexpr index_t min_split_patches = 128, enough_tasks = 8;
  // Turning the sums of a channel and a filter into taps costs about as much as so many multiply-adds.
  static constexpr index_t min_saving = 1200;

 public:
  constexpr winograd_gradient(const layout& gemm, const kernel::launch& launch)
      : layout_(gemm), launch_(launch), grid_(gemm.a.mn, gemm.a.k, gemm.k) {}

  [[nodiscard]] bool is_profitable() const {
    return layout_.batch == 1 && layout_.b.mn.is_contiguous() && grid_.is_profitable_for(layout_.n) &&
           9 * layout_.k - terms * grid_.patches() >= min_saving;
  }

  [[nodiscard]] bool admits_operands() const {
    return guard::admits_pixels(launch_, grid_, layout_.a.data) &&
           guard::admits_output_gradient(launch_, grid_, layout_.b, layout_.n);
  }

  // In elements. There are several splits only if there are fewer than `enough_tasks` blocks.
  [[nodiscard]] constexpr kernel::workspace need() const {
    if (grid_.channels == 0) return {};
    const index_t matrix = layout_.m * layout_.ldc, channels = min(grid_.channels, block_width);
    return {.shared = max(max(matrix, guard::need(grid_)),
                          min(max_splits() * matrix, enough_tasks * 9 * block_width * block_width)),
            .per_thread = patch_block * method::patch_stride(channels) +
                          terms * gradient_term_stride * (block_width / nr) +
                          channels * method::patch_stride(min(layout_.n, block_width))};
  }

  // Leaves a partial C for each split in the shared scratch memory, and returns how many.
  [[nodiscard]] index_t run() const {
    const index_t column_blocks = divide_up(layout_.n, block_width);
    const index_t blocks = column_blocks * divide_up(grid_.channels, block_width), patches = grid_.patches();
    index_t splits = max_splits();
    while (splits > 1 && splits * blocks > enough_tasks) splits /= 2;
    const int workers = launch_.workers_for(patches * terms * grid_.channels * divide_up(layout_.n, lanes));
    launch_.parallel_for(workers, splits * blocks, [&](kernel::thread_pool::task_cursor& cursor) {
      do {
        const index_t split_index = cursor.task / blocks, block = cursor.task % blocks;
        const index_t channel = block / column_blocks * block_width, column = block % column_blocks * block_width;
        sum(split_evenly(patches, split_index, splits), {channel, min(channel + block_width, grid_.channels)},
            {column, min(column + block_width, layout_.n)}, cursor.worker,
            reinterpret_cast<T*>(launch_.shared_scratch) + split_index * layout_.m * layout_.ldc);
      } while (cursor.next());
    });
    return splits;
  }

 private:
  // The transformed output gradient is [panels, terms, patch_block, nr], with a spare line after each term.
  static constexpr index_t gradient_term_stride = patch_block * nr + 64 / index_t{sizeof(T)};

  [[nodiscard]] constexpr index_t max_splits() const {
    index_t splits = 1;
    while (splits < enough_tasks && grid_.patches() >= 2 * splits * min_split_patches) splits *= 2;
    return splits;
  }

  void sum(interval patches, interval channels, interval columns, int worker, T* matrix) const {
    const index_t channel_count = channels.end - channels.first, width = columns.end - columns.first;
    const index_t term_stride = round_up(width, lanes), stride = method::patch_stride(width);
    T* const pixels = reinterpret_cast<T*>(launch_.scratch_of(worker));
    T* const gradients = pixels + patch_block * method::patch_stride(channel_count);
    T* const sums = gradients + terms * gradient_term_stride * (block_width / nr);
    const index_t blocks = divide_up(patches.end - patches.first, patch_block);
    for (index_t number = 0; number < blocks; ++number) {
      const interval range = split_evenly(patches.end - patches.first, number, blocks);
      const interval block{patches.first + range.first, patches.first + range.end};
      method::transform_patches(grid_, layout_.a.data + channels.first, block, channel_count, pixels);
      transform_output_gradient(block, columns, gradients);
      for (index_t t = 0; t < terms; ++t) {
        method::multiply({.a = pixels + t * round_up(channel_count, lanes),
                          .a_m_stride = 1,
                          .a_k_stride = method::patch_stride(channel_count),
                          .b = gradients + t * gradient_term_stride,
                          .panel_stride = terms * gradient_term_stride,
                          .c = sums + t * term_stride,
                          .ldc = stride,
                          .m = channel_count,
                          .k = block.end - block.first,
                          .n = width,
                          .accumulate = number > 0});
      }
    }
    const index_t tap_stride = grid_.channels * layout_.ldc;
    for (index_t c = 0; c < channel_count; ++c) {
      method::template transform_padded<typename method::filter_transform_transposed>(
          sums + c * stride, term_stride, width, matrix + (channels.first + c) * layout_.ldc + columns.first,
          3 * tap_stride, tap_stride);
    }
  }

  void transform_output_gradient(interval patches, interval columns, T* to) const {
    static constexpr T zeros[nr]{};
    for (index_t patch = patches.first; patch < patches.end;) {
      const window_grid::patch_run run = grid_.run_from(patch, patches.end);
      for (index_t x = 0; x < run.columns; x += 2, ++patch, to += nr) {
        for (index_t column = columns.first; column < columns.end; column += nr) {
          const auto gradient_at = [&](index_t down, index_t across) {
            if (down >= run.rows || x + across >= run.columns) return +zeros;
            return layout_.b.data + layout_.b.k.offset(run.first_output + down * grid_.width + x + across) + column;
          };
          const T* const square[] = {gradient_at(0, 0), gradient_at(0, 1), gradient_at(1, 0), gradient_at(1, 1)};
          method::template transform<typename method::output_transform_transposed>(
              square, min(nr, columns.end - column), to + (column - columns.first) / nr * terms * gradient_term_stride,
              4 * gradient_term_stride, gradient_term_stride);
        }
      }
    }
  }

  const layout& layout_;
  const kernel::launch& launch_;
  window_grid grid_;
};

}  // namespace weft::detail::cpu_backend
