// Decides which operands Winograd's method may be given. It adds up neighbouring pixels, and neighbouring taps, before
// it multiplies, and counts on terms to cancel. They do not if one is infinite, overflows or swamps its neighbours, and
// a tap of zero no longer hides its pixel. Such a convolution is summed directly. Threads never change the choice.
#pragma once

#include <bit>
#include <limits>
#include <weft/detail/cpu/winograd.hpp>
#include <weft/detail/kernel/launch.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class winograd_guard {
  // Magnitudes are compared by their bits, among which NaN is the greatest.
  using magnitude = same_size_integer<T>;
  using simd_ops = simd<magnitude, Arch>;
  using vector = typename simd_ops::vector;
  static constexpr index_t lanes = simd_ops::lanes;

 public:
  // In elements of shared scratch memory.
  static constexpr index_t need(const window_grid& grid) { return grid.images * (grid.height + 2); }

  static bool admits_pixels(const kernel::launch& launch, const window_grid& grid, const T* pixels) {
    const index_t length = (grid.width + 2) * grid.channels;
    return admits_rows(launch, grid.images, grid.height + 2, length, [&](index_t image, index_t row) {
      return max_magnitude(pixels + (grid.image_axis.offset(image) + row * grid.row_stride), length, vector{});
    });
  }

  // The gradient of the results, with `filters` contiguous elements for each.
  static bool admits_output_gradient(const kernel::launch& launch, const window_grid& grid,
                                     const matrix_operand<T>& gradient, index_t filters) {
    return admits_rows(launch, grid.images, grid.height, grid.width * filters, [&](index_t image, index_t row) {
      const index_t first = (image * grid.height + row) * grid.width;
      vector peak{};
      for (index_t output = first; output < first + grid.width; ++output)
        peak = max_magnitude(gradient.data + gradient.k.offset(output), filters, peak);
      return peak;
    });
  }

  // Nine runs of `count` elements, in whole registers: the same channels and filters for each tap.
  WEFT_DETAIL_NOINLINE static bool admits_taps(const T* taps, index_t count) {
    vector partly_zero{};
    for (index_t at = 0; at < count; at += lanes) {
      vector zeros{}, any{};
      for (index_t tap = 0; tap < 9; ++tap) {
        const vector size = magnitudes(simd_ops::load(as_bits(taps + tap * count + at)));
        zeros |= size == 0, any |= size;
      }
      partly_zero |= zeros & any;
    }
    magnitude peaks[9];
    for (index_t tap = 0; tap < 9; ++tap) peaks[tap] = max_of_lanes(max_magnitude(taps + tap * count, count, vector{}));
    return max_of_lanes(partly_zero) == 0 && are_comparable(peaks, 9);
  }

 private:
  using limits = std::numeric_limits<T>;
  static constexpr int fraction_bits = limits::digits - 1;
  // Below 2^40 for floats, no sum of fewer than 2^40 products overflows.
  static constexpr magnitude too_large = magnitude{limits::max_exponent - 1 + limits::max_exponent / 2 - 24}
                                         << fraction_bits;
  // A factor that costs a neighbour half of its digits.
  static constexpr magnitude too_far_apart = magnitude{limits::digits / 2} << fraction_bits;

  static const magnitude* as_bits(const T* first) { return reinterpret_cast<const magnitude*>(first); }
  WEFT_DETAIL_INLINE static vector magnitudes(vector bits) { return bits & std::numeric_limits<magnitude>::max(); }
  WEFT_DETAIL_INLINE static vector vector_max(vector a, vector b) { return a > b ? a : b; }

  WEFT_DETAIL_INLINE static vector max_magnitude(const T* first, index_t count, vector peak) {
    index_t at = 0;
    for (; at + lanes <= count; at += lanes) peak = vector_max(peak, magnitudes(simd_ops::load(as_bits(first + at))));
    for (; at < count; ++at) peak = vector_max(peak, magnitudes(simd_ops::splat(std::bit_cast<magnitude>(first[at]))));
    return peak;
  }

  static magnitude max_of_lanes(vector sizes) {
    magnitude peak = 0;
    for (int lane = 0; lane < lanes; ++lane) peak = max<magnitude>(peak, sizes[lane]);
    return peak;
  }

  static bool are_comparable(const magnitude* peaks, index_t count) {
    magnitude high = 0, low = too_large;
    for (const magnitude* peak = peaks; peak != peaks + count; ++peak) {
      high = max(high, *peak);
      if (*peak != 0) low = min(low, *peak);
    }
    return high < too_large && high - low < too_far_apart;
  }

  // Rows are compared within an image only, because the gradients of a batch's examples differ by any factor.
  static bool admits_rows(const kernel::launch& launch, index_t images, index_t rows, index_t length, auto peak_of) {
    auto* const peaks = reinterpret_cast<magnitude*>(launch.shared_scratch);
    const int workers = launch.workers_for(images * rows * divide_up(length, lanes));
    const index_t tasks = min<index_t>(images * rows, workers);
    launch.parallel_for(workers, tasks, [&](kernel::thread_pool::task_cursor& cursor) {
      do {
        const interval range = split_evenly(images * rows, cursor.task, tasks);
        for (index_t row = range.first; row < range.end; ++row)
          peaks[row] = max_of_lanes(peak_of(row / rows, row % rows));
      } while (cursor.next());
    });
    for (index_t image = 0; image < images; ++image) {
      if (!are_comparable(peaks + image * rows, rows)) return false;
    }
    return true;
  }
};

}  // namespace weft::detail::cpu_backend
