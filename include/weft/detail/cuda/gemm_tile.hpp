// A block multiplies a tile of 64 by 64, each thread 4 by 4 of it, through slabs of the operands in shared memory.
#pragma once

#include <weft/detail/cuda/matrices.hpp>

namespace weft::detail::cuda_backend {

inline constexpr int tile_side = 64;

struct tile_position {
  index_t batch, row, column;  // the first
  int rows, columns;           // that exist

  WEFT_DETAIL_DEVICE tile_position(const product_shape& shape, index_t own_batch, index_t row_tile, index_t column_tile)
      : batch(own_batch),
        row(row_tile * tile_side),
        column(column_tile * tile_side),
        rows(static_cast<int>(min<index_t>(shape.rows - row, tile_side))),
        columns(static_cast<int>(min<index_t>(shape.columns - column, tile_side))) {}
};

struct tiling {
  divisor column_tiles, row_tiles;
  index_t count;

  explicit tiling(const product_shape& shape)
      : column_tiles(divisor::of(divide_up<index_t>(shape.columns, tile_side))),
        row_tiles(divisor::of(divide_up<index_t>(shape.rows, tile_side))),
        count(shape.results() == 0 ? 0 : shape.batches * row_tiles.value * column_tiles.value) {}

  [[nodiscard]] WEFT_DETAIL_DEVICE tile_position at(const product_shape& shape, index_t number) const {
    const index_t column = column_tiles.split(number);
    const index_t row = row_tiles.split(number);
    return {shape, number, row, column};
  }
};

// It lies in shared memory.
template <class T> class product_tile {
 public:
  static constexpr int slab = 16;

  // All threads of a whole block call it. Afterwards each may read any of the sums, and must meet the others before the
  // next call.
  WEFT_DETAIL_DEVICE void multiply(const product_operands& o, index_t left_shift, const tile_position& at,
                                   index_t first, index_t end) {
    const int own = thread_number();
    const int row = own / (tile_side / quad_lanes) * quad_lanes, column = own % (tile_side / quad_lanes) * quad_lanes;
    const bool works = row < at.rows && column < at.columns;
    if (own < at.rows) a_.lines[own] = left_shift + o.a.offset(batch, at.batch) + o.a.offset(across, at.row + own);
    if (own < at.columns) b_.lines[own] = o.b.offset(batch, at.batch) + o.b.offset(across, at.column + own);
    lanes<T, quad_lanes> totals[quad_lanes];
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < quad_lanes; ++i) totals[i].fill(T{});
    for (index_t k = first; k < end; k += slab) {
      const auto steps = static_cast<int>(min<index_t>(end - k, slab));
      if (own < steps) a_.steps[own] = o.a.offset(depth, k + own), b_.steps[own] = o.b.offset(depth, k + own);
      __syncthreads();  // the offsets are there, and the last slabs are used up
      a_.fetch(o.a, static_cast<const T*>(o.a.data), at.rows, steps);
      b_.fetch(o.b, static_cast<const T*>(o.b.data), at.columns, steps);
      __syncthreads();  // the slabs are there
      if (works && steps == slab) {
        WEFT_DETAIL_UNROLL
        for (int step = 0; step < slab; ++step) add_products(totals, step, row, column);
      } else if (works) {
        for (int step = 0; step < steps; ++step) add_products(totals, step, row, column);
      }
    }
    __syncthreads();  // the sums take the place of the slabs
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < quad_lanes; ++i) store_whole(sums() + (row + i) * tile_side + column, totals[i]);
    __syncthreads();  // the sums are there
  }

  // [tile_side, tile_side]
  WEFT_DETAIL_DEVICE T* sums() { return reinterpret_cast<T*>(this); }

  static constexpr index_t bytes() { return max<index_t>(sizeof(product_tile), tile_side * tile_side * sizeof(T)); }

 private:
  struct operand {
    alignas(16) T values[slab][tile_side + quad_lanes];  // the padding spreads a column over the banks
    index_t lines[tile_side], steps[slab];               // offsets along the two axes

    // Neighbouring threads read neighbouring elements, along whichever axis has them.
    WEFT_DETAIL_DEVICE void fetch(const matrices& layout, const T* data, int line_count, int step_count) {
      const bool along_depth = layout.stride(depth) == 1;
      const int padded_lines = round_up(line_count, quad_lanes);
      WEFT_DETAIL_UNROLL
      for (int round = 0; round < slab * tile_side / block_threads; ++round) {
        const int i = round * block_threads + thread_number();
        const int step = along_depth ? i % slab : i / tile_side, line = along_depth ? i / slab : i % tile_side;
        if (step < step_count && line < padded_lines)
          values[step][line] = line < line_count ? data[lines[line] + steps[step]] : T{};
      }
    }
  };

  WEFT_DETAIL_DEVICE void add_products(lanes<T, quad_lanes>* totals, int step, int row, int column) const {
    lanes<T, quad_lanes> a, b;
    load_whole(a, a_.values[step] + row);
    load_whole(b, b_.values[step] + column);
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < quad_lanes * quad_lanes; ++i) {
      lane<T>& total = totals[i / quad_lanes].items[i % quad_lanes];
      total = fma(a.items[i / quad_lanes], b.items[i % quad_lanes], total);
    }
  }

  operand a_, b_;
};

// Calls visit(row, column), both within the tile, for this thread's share of its quads.
template <class Visit> WEFT_DETAIL_DEVICE void for_own_quads(const tile_position& at, Visit visit) {
  constexpr int quads = tile_side / quad_lanes;
  const int column = thread_number() % quads * quad_lanes;
  for (int row = thread_number() / quads; row < at.rows && column < at.columns; row += block_threads / quads)
    visit(row, column);
}

}  // namespace weft::detail::cuda_backend
