// A product that sums over 3 by 3 windows, as a filter's gradient does, by Winograd's method. The patches are summed in
// parts that depend on the sizes alone.
#pragma once

#include <weft/detail/cpu/gemm_layout.hpp>
#include <weft/detail/cpu/tile.hpp>
#include <weft/detail/cpu/winograd_guard.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class winograd_gradient {
  using layout = gemm_layout<T, Arch>;
  using method = winograd<T, Arch>;
  using guard = winograd_guard<T, Arch>;
  static constexpr index_t lanes = method::lanes, panel = method::panel, terms = method::terms;
  // So many patches, channels and filters are multiplied at a time.
  static constexpr index_t group = 48, breadth = 64;
  static constexpr index_t least_part = 128, enough_tasks = 8;
  // Turning the sums of a channel and a filter into taps costs about as much as so many products.
  static constexpr index_t least_saving = 1200;

 public:
  winograd_gradient(const layout& sizes, const launch& l)
      : sizes_(sizes), launch_(l), grid_(sizes.a.across, sizes.a.depth, sizes.depth) {}

  [[nodiscard]] bool pays() const {
    return sizes_.batches == 1 && sizes_.b.across.is_contiguous() && grid_.pays_for(sizes_.columns) &&
           9 * sizes_.depth - terms * grid_.patches() >= least_saving;
  }

  [[nodiscard]] bool admits_operands() const {
    return guard::admits_pixels(launch_, grid_, sizes_.a.data) &&
           guard::admits_slopes(launch_, grid_, sizes_.b, sizes_.columns);
  }

  // In elements. Parts beyond the first are made only of fewer than `enough_tasks` blocks.
  [[nodiscard]] kernel::workspace need() const {
    if (grid_.channels == 0) return {};
    const index_t matrix = sizes_.rows * sizes_.pitch, channels = min(grid_.channels, breadth);
    return {max(max(matrix, guard::need(grid_)), min(most_parts() * matrix, enough_tasks * 9 * breadth * breadth)),
            group * method::patch_pitch(channels) + terms * term_of_slopes * (breadth / panel) +
                channels * method::patch_pitch(min(sizes_.columns, breadth))};
  }

  // Leaves whole matrices of sums in the shared scratch memory, and returns how many.
  [[nodiscard]] index_t run() const {
    const index_t column_blocks = divide_up(sizes_.columns, breadth);
    const index_t blocks = column_blocks * divide_up(grid_.channels, breadth), patches = grid_.patches();
    index_t parts = most_parts();
    while (parts > 1 && parts * blocks > enough_tasks) parts /= 2;
    const int workers = launch_.workers_for(patches * terms * grid_.channels * divide_up(sizes_.columns, lanes));
    launch_.share(workers, parts * blocks, [&](kernel::thread_pool::claim& own) {
      do {
        const index_t part = own.task / blocks, block = own.task % blocks;
        const index_t channel = block / column_blocks * breadth, column = block % column_blocks * breadth;
        sum(share_of(patches, part, parts), {channel, min(channel + breadth, grid_.channels)},
            {column, min(column + breadth, sizes_.columns)}, own.worker,
            reinterpret_cast<T*>(launch_.shared_scratch) + part * sizes_.rows * sizes_.pitch);
      } while (own.next());
    });
    return parts;
  }

 private:
  // The transformed slopes are [panels, terms, group, panel], with a spare line after each term.
  static constexpr index_t term_of_slopes = group * panel + 64 / index_t{sizeof(T)};

  [[nodiscard]] index_t most_parts() const {
    index_t parts = 1;
    while (parts < enough_tasks && grid_.patches() >= 2 * parts * least_part) parts *= 2;
    return parts;
  }

  void sum(interval patches, interval channels, interval columns, int worker, T* matrix) const {
    const index_t depth = channels.end - channels.first, width = columns.end - columns.first;
    const index_t term = round_up(width, lanes), pitch = method::patch_pitch(width);
    T* const pixels = reinterpret_cast<T*>(launch_.scratch_of(worker));
    T* const slopes = pixels + group * method::patch_pitch(depth);
    T* const sums = slopes + terms * term_of_slopes * (breadth / panel);
    const index_t groups = divide_up(patches.end - patches.first, group);
    for (index_t number = 0; number < groups; ++number) {
      const interval share = share_of(patches.end - patches.first, number, groups);
      const interval own{patches.first + share.first, patches.first + share.end};
      method::transform_patches(grid_, sizes_.a.data + channels.first, own, depth, pixels);
      transform_slopes(own, columns, slopes);
      for (index_t t = 0; t < terms; ++t) {
        method::multiply({pixels + t * round_up(depth, lanes), 1, method::patch_pitch(depth),
                          slopes + t * term_of_slopes, terms * term_of_slopes, sums + t * term, pitch, depth,
                          own.end - own.first, width, number > 0});
      }
    }
    const index_t tap = grid_.channels * sizes_.pitch;
    for (index_t c = 0; c < depth; ++c) {
      method::template transform_own<typename method::to_taps>(
          sums + c * pitch, term, width, matrix + (channels.first + c) * sizes_.pitch + columns.first, 3 * tap, tap);
    }
  }

  void transform_slopes(interval patches, interval columns, T* to) const {
    static constexpr T absent[panel]{};
    for (index_t patch = patches.first; patch < patches.end;) {
      const window_grid::run own = grid_.run_from(patch, patches.end);
      for (index_t x = 0; x < own.columns; x += 2, ++patch, to += panel) {
        for (index_t column = columns.first; column < columns.end; column += panel) {
          const auto slope = [&](index_t down, index_t across) {
            if (down >= own.rows || x + across >= own.columns) return +absent;
            return sizes_.b.data + sizes_.b.depth.offset(own.place + down * grid_.width + x + across) + column;
          };
          const T* const square[] = {slope(0, 0), slope(0, 1), slope(1, 0), slope(1, 1)};
          method::template transform<typename method::of_results>(
              square, min(panel, columns.end - column), to + (column - columns.first) / panel * terms * term_of_slopes,
              4 * term_of_slopes, term_of_slopes);
        }
      }
    }
  }

  const layout& sizes_;
  const launch& launch_;
  window_grid grid_;
};

}  // namespace weft::detail::cpu_backend
