// A gemm whose rows of A are 3 by 3 windows, by Winograd's method. No sum depends on how the patches are divided among
// threads.
#pragma once

#include <atomic>
#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/winograd_guard.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class winograd_convolution {
  using layout = gemm_layout<T, Arch>;
  using method = winograd<T, Arch>;
  using guard = winograd_guard<T, Arch>;
  static constexpr index_t lanes = method::lanes, nr = method::nr, terms = method::terms;
  // So many patches and filters are multiplied at a time, and so many of a filter's channels are transformed.
  static constexpr index_t patch_block = 24, filter_block = 64, channel_block = 16;

 public:
  constexpr winograd_convolution(const layout& gemm, const kernel::launch& launch)
      : layout_(gemm), launch_(launch), grid_(gemm.a.k, gemm.a.mn, gemm.m) {}

  [[nodiscard]] bool is_profitable() const { return layout_.batch == 1 && grid_.is_profitable_for(layout_.n); }

  // In elements.
  [[nodiscard]] constexpr kernel::workspace need() const {
    if (grid_.channels == 0) return {};
    return {.shared = max(terms * grid_.channels * round_up(layout_.n, nr), guard::need(grid_)),
            .per_thread = max(patch_block * (method::patch_stride(grid_.channels) + method::patch_stride(filter_block) +
                                             4 * filter_block),
                              9 * channel_block * nr)};
  }

  // Transforms the filter, unless it is given as `pack` left it. Returns false if the operands need the direct sum.
  [[nodiscard]] bool prepare(const T* transformed) {
    filter_ = transformed != nullptr ? transformed : scratch_filter();
    return guard::admits_pixels(launch_, grid_, layout_.a.data) && (transformed != nullptr || transform_filter());
  }

  // Returns false if the filter needs the direct sum.
  [[nodiscard]] WEFT_DETAIL_COLD bool pack(T* to) const {
    alignas(64) T taps[9 * channel_block * nr];
    for (index_t piece = 0; piece < filter_pieces(); ++piece) {
      if (!transform_piece(piece, taps, to)) return false;
    }
    return true;
  }

  void run(const loop_code& code, const std::uint64_t* uniforms) const {
    const index_t patches = grid_.patches(), blocks = divide_up(layout_.n, filter_block);
    const index_t workers =
        launch_.workers_for(patches * divide_up(layout_.n, lanes) * (terms * grid_.channels + 4 * code.cost));
    const index_t column_tasks = patches >= 4 * workers * patch_block ? 1 : min(blocks, workers);
    const index_t patch_tasks = min(round_up(divide_up(patches, patch_block), workers / column_tasks), 32 * workers);
    launch_.parallel_for(
        static_cast<int>(workers), patch_tasks * column_tasks, [&](kernel::thread_pool::task_cursor& cursor) {
          do {
            const interval range = split_evenly(patches, cursor.task % patch_tasks, patch_tasks, layout::micro::mr);
            const interval columns = split_evenly(layout_.n, cursor.task / patch_tasks, column_tasks, filter_block);
            for (index_t first = range.first; first < range.end; first += patch_block)
              convolve({first, min(first + patch_block, range.end)}, columns, cursor.worker, code, uniforms);
          } while (cursor.next());
        });
  }

 private:
  // The transformed filter is [panels, terms, channels, nr].
  [[nodiscard]] index_t place_in_filter(index_t column, index_t term) const {
    return (column * terms + term * nr) * grid_.channels;
  }
  [[nodiscard]] T* scratch_filter() const { return reinterpret_cast<T*>(launch_.shared_scratch); }
  [[nodiscard]] index_t channel_blocks() const { return divide_up(grid_.channels, channel_block); }
  [[nodiscard]] index_t filter_pieces() const { return channel_blocks() * divide_up(layout_.n, nr); }

  [[nodiscard]] bool transform_filter() const {
    const int workers = launch_.workers_for(4 * terms * grid_.channels * divide_up(layout_.n, lanes));
    std::atomic<bool> admitted = true;
    launch_.parallel_for(workers, filter_pieces(), [&](kernel::thread_pool::task_cursor& cursor) {
      T* const taps = reinterpret_cast<T*>(launch_.scratch_of(cursor.worker));
      do {
        if (admitted && !transform_piece(cursor.task, taps, scratch_filter())) admitted = false;
      } while (cursor.next());
    });
    return admitted;
  }

  // A block of channels by a panel of columns.
  [[nodiscard]] WEFT_DETAIL_NOINLINE bool transform_piece(index_t piece, T* taps, T* to) const {
    const index_t channel = piece % channel_blocks() * channel_block, column = piece / channel_blocks() * nr;
    const interval channels{channel, min(channel + channel_block, grid_.channels)};
    const interval columns{column, min(column + nr, layout_.n)};
    const matrix_operand<T>& filter = layout_.b;
    const index_t count = channels.end - channels.first, stride = layout::packer::panel_ld(columns.end - columns.first);
    // A flipped filter is evenly spaced only within a tap, and the packer is much faster if it knows.
    const bool is_linear_in_tap = !filter.k.is_linear() && filter.k.length(0) % grid_.channels == 0;
    for (index_t tap = 0; tap < 9; ++tap) {
      const index_t first = tap * grid_.channels + channels.first;
      const matrix_operand<T> one_tap{
          .data = filter.data + filter.k.offset(first), .k = filter.k.innermost(), .mn = filter.mn};
      layout::packer::pack_b(taps + tap * count * stride, is_linear_in_tap ? one_tap : filter,
                             is_linear_in_tap ? interval{0, count} : interval{first, first + count}, columns);
    }
    if (!guard::admits_taps(taps, count * stride)) return false;
    const index_t term = nr * grid_.channels;
    for (index_t c = 0; c < count; ++c) {
      method::template transform_padded<typename method::filter_transform>(
          taps + c * stride, count * stride, stride, to + place_in_filter(column, 0) + (channel + c) * nr, 4 * term,
          term);
    }
    return true;
  }

  void convolve(interval patches, interval columns, int worker, const loop_code& code,
                const std::uint64_t* uniforms) const {
    const index_t channels = grid_.channels, stride = method::patch_stride(channels);
    T* const pixels = reinterpret_cast<T*>(launch_.scratch_of(worker));
    T* const sums = pixels + patch_block * stride;
    method::transform_patches(grid_, layout_.a.data, patches, channels, pixels);
    for (index_t column = columns.first; column < columns.end; column += filter_block) {
      const index_t width = min(filter_block, columns.end - column);
      prefetch_list<T> results;
      results.restart(prefetch_list<T>::pays_for(layout_.m * layout_.n, launch_) ? layout_.m * width : 0);
      results.add_epilogue(launch_, outputs_of(patches), {column, column + width});
      prefetch_queue prefetches = results.queue();
      for (index_t term = 0; term < terms; ++term) {
        method::multiply({.a = pixels + term * round_up(channels, lanes),
                          .a_m_stride = stride,
                          .a_k_stride = 1,
                          .b = filter_ + place_in_filter(column, term),
                          .panel_stride = terms * channels * nr,
                          .c = sums + term * round_up(width, lanes),
                          .ldc = method::patch_stride(width),
                          .m = patches.end - patches.first,
                          .k = channels,
                          .n = width,
                          .accumulate = false,
                          .prefetches = &prefetches});
      }
      finish(patches, {column, column + width}, sums, code, uniforms);
    }
  }

  // The patches' outputs, with those between them.
  [[nodiscard]] interval outputs_of(interval patches) const {
    const window_grid::patch_run last = grid_.run_from(patches.end - 1, patches.end);
    return {grid_.run_from(patches.first, patches.end).first_output,
            last.first_output + (last.rows - 1) * grid_.width + last.columns};
  }

  // Turns the sums into results, and runs the epilogue on each row of them.
  void finish(interval patches, interval columns, T* sums, const loop_code& code, const std::uint64_t* uniforms) const {
    const index_t width = columns.end - columns.first, term = round_up(width, lanes);
    const index_t ldc = kernel::leading_dimension(width), row_stride = 2 * patch_block * ldc;
    T* const results = sums + patch_block * method::patch_stride(filter_block);
    for (index_t patch = patches.first; patch < patches.end;) {
      const window_grid::patch_run run = grid_.run_from(patch, patches.end);
      for (index_t x = 0; x < run.columns; x += 2, ++patch, sums += method::patch_stride(width))
        method::template transform_padded<typename method::output_transform>(sums, term, width, results + x * ldc,
                                                                             row_stride, ldc);
      for (index_t y = 0; y < run.rows; ++y) {
        const index_t first = run.first_output + y * grid_.width;
        code.body(launch_,
                  epilogue_tile(uniforms, {first, first + run.columns}, columns, results + y * row_stride, ldc));
      }
    }
  }

  const layout& layout_;
  const kernel::launch& launch_;
  window_grid grid_;
  const T* filter_ = nullptr;  // transformed
};

}  // namespace weft::detail::cpu_backend
