// How a matrix product is cut up. Each element is summed in an order that depends on the sizes alone, so threads
// cannot change it.
#pragma once

#include <weft/detail/cpu/panel.hpp>
#include <weft/detail/kernel/launch.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> struct gemm_layout {
  using packer = panel_packer<T, Arch>;
  using tiles = microkernel<T, Arch>;
  static constexpr index_t lanes = tiles::lanes, panel = packer::panel, deepest = packer::deepest;
  // Of the right operand: half of the smallest L2 cache that comes with such registers.
  static constexpr index_t block_elements = (lanes_of<Arch> == 16 ? 512 : 256) * index_t{1024} / sizeof(T);
  static constexpr index_t widest = 256;
  static constexpr index_t strip = 48;
  static constexpr index_t tallest = 8 * strip;  // of the sums that wait for further blocks of depth
  // A small result with a great depth is summed in several parts, for the sake of threads. Each thread then also reads
  // the same rows of a layer's weights that it updates, and they need not travel between caches.
  static constexpr index_t most_parted_elements = 32'768, least_part = 1024, most_parts = 16;

  index_t batches, rows, depth, columns;
  index_t pitch;  // of a whole matrix of sums
  index_t parts = 1;
  index_t block_depth;
  matrix_operand<T> a{}, b{};
  strided_axis a_batches{}, b_batches{};

  explicit gemm_layout(const kernel::launch& l)
      : batches(l.geometry()[0]),
        rows(l.geometry()[1]),
        depth(l.geometry()[2]),
        columns(l.geometry()[3]),
        pitch(kernel::leading_dimension(columns)) {
    const index_t* geometry = l.geometry() + 4;
    for (strided_axis* axis : {&a.depth, &a.across, &a_batches, &b.across, &b.depth, &b_batches})
      *axis = strided_axis::take(geometry);
    block_depth = depth <= deepest ? max<index_t>(depth, 1) : divide_up(depth, 2 * divide_up(depth, 2 * deepest));
    const index_t* const whole = l.part.whole_geometry != nullptr ? l.part.whole_geometry : l.geometry();
    if (whole[0] == 1 && whole[1] * pitch <= most_parted_elements && columns <= widest && depth >= 3 * whole[1])
      parts = parts_for(depth);
  }

  static index_t parts_for(index_t depth) {
    index_t parts = depth > deepest ? 2 : 1;
    while (parts < most_parts && depth >= 2 * parts * least_part) parts *= 2;
    return parts;
  }

  void find_operands(const kernel::launch& l) {
    const int first = l.step->loop_accesses;
    if (depth == 0) return;
    a.data = reinterpret_cast<const T*>(l.base(first)) + l.origins[first];
    b.data = reinterpret_cast<const T*>(l.base(first + 1)) + l.origins[first + 1];
  }

  // The elements of a thread's scratch memory, none of which shrinks when a size grows.
  [[nodiscard]] index_t packed_b_elements() const {
    return min(block_elements, min(depth, deepest) * round_up(columns, panel));
  }
  [[nodiscard]] index_t packed_a_elements() const {
    return a.depth.stride() == 1 ? 0 : strip * round_up<index_t>(min(depth, deepest), 16);
  }
  [[nodiscard]] index_t sums_elements() const {
    return min(rows, depth > deepest ? tallest : strip) * min(pitch, widest);
  }
  [[nodiscard]] index_t parts_elements() const {
    return parts_for(depth) == 1 ? 0 : parts_for(depth) * min(rows * pitch, most_parted_elements);
  }
};

}  // namespace weft::detail::cpu_backend
