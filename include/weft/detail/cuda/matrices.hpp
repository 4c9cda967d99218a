// The operands of a product, whose axes may each be several strided loops.
#pragma once

#include <initializer_list>

#include <weft/detail/cuda/nest.hpp>

namespace weft::detail::cuda_backend {

struct axis_mode {
  divisor length;
  index_t stride;
};

// `depth` is the axis that the product sums over, and `across` the other one of a matrix.
enum matrix_axis : std::uint8_t { depth, across, batch };

struct matrices {
  const void* data;
  int firsts[3], counts[3];
  axis_mode modes[max_rank + 3];  // innermost first

  [[nodiscard]] WEFT_DETAIL_DEVICE index_t offset(matrix_axis axis, index_t i) const {
    index_t sum = 0;
    const int last = firsts[axis] + counts[axis] - 1;
    for (int m = firsts[axis]; m < last; ++m) sum += modes[m].length.split(i) * modes[m].stride;
    return counts[axis] == 0 ? 0 : sum + i * modes[last].stride;
  }

  [[nodiscard]] list_view<axis_mode> modes_of(matrix_axis axis) const {
    return {modes + firsts[axis], static_cast<std::size_t>(counts[axis])};
  }

  // Of the innermost loop.
  [[nodiscard]] WEFT_HOST_DEVICE index_t stride(matrix_axis axis) const {
    return counts[axis] == 0 ? 0 : modes[firsts[axis]].stride;
  }

  // Reads the axes from a step's geometry, and moves on. Loops that have the length 1 in this run are left out.
  static matrices take(const index_t*& geometry, std::initializer_list<matrix_axis> order) {
    matrices own{};
    int used = 0;
    for (const matrix_axis axis : order) {
      own.firsts[axis] = used;
      for (index_t left = *geometry++; left > 0; --left, geometry += 2) {
        if (geometry[0] != 1) own.modes[used++] = {divisor::of(geometry[0]), geometry[1]};
      }
      own.counts[axis] = used - own.firsts[axis];
    }
    return own;
  }
};

struct product_shape {
  index_t batches, rows, depth, columns;

  explicit product_shape(const launch& l)
      : batches(l.geometry()[0]), rows(l.geometry()[1]), depth(l.geometry()[2]), columns(l.geometry()[3]) {}

  [[nodiscard]] WEFT_HOST_DEVICE index_t results() const { return batches * rows * columns; }
};

struct product_operands : product_shape {
  matrices a, b;

  product_operands(const launch& l, index_t element_size) : product_shape(l), a{}, b{} {
    const index_t* geometry = l.geometry() + 4;
    a = matrices::take(geometry, {cuda_backend::depth, across, batch});
    b = matrices::take(geometry, {across, cuda_backend::depth, batch});
    if (depth == 0 || results() == 0) return;
    const int first = l.step->loop_accesses;
    a.data = l.base(first) + l.origins[first] * element_size;
    b.data = l.base(first + 1) + l.origins[first + 1] * element_size;
  }
};

// Sums that were made before the epilogue's launch, perhaps in several parts.
struct stored_sums {
  void* data = nullptr;
  index_t row_stride = 0, column_stride = 1;
  index_t parts = 1, part_stride = 0;
};

}  // namespace weft::detail::cuda_backend
