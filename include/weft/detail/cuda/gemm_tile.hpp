// The gemm's main loop. A block multiplies a tile of 64 by 64, each thread 4 by 4 of it, and stages 16 values of k at a
// time in shared memory.
#pragma once

#include <weft/detail/cuda/gemm_operands.hpp>

namespace weft::detail::cuda_backend {

inline constexpr int tile_side = 64;

struct tile_position {
  index_t batch, row, column;  // of its first element
  int rows, columns;           // that exist

  WEFT_DETAIL_DEVICE tile_position(const gemm_problem& shape, index_t batch_index, index_t row_tile,
                                   index_t column_tile)
      : batch(batch_index),
        row(row_tile * tile_side),
        column(column_tile * tile_side),
        rows(static_cast<int>(min<index_t>(shape.m - row, tile_side))),
        columns(static_cast<int>(min<index_t>(shape.n - column, tile_side))) {}
};

// Numbers the tiles of all matrices of C.
struct tile_grid {
  fast_divisor column_tiles, row_tiles;
  index_t count;

  explicit tile_grid(const gemm_problem& shape)
      : column_tiles(fast_divisor::of(divide_up<index_t>(shape.n, tile_side))),
        row_tiles(fast_divisor::of(divide_up<index_t>(shape.m, tile_side))),
        count(shape.results() == 0 ? 0 : shape.batch * row_tiles.value * column_tiles.value) {}

  [[nodiscard]] WEFT_DETAIL_DEVICE tile_position at(const gemm_problem& shape, index_t number) const {
    const index_t column = column_tiles.divmod(number);
    const index_t row = row_tiles.divmod(number);
    return {shape, number, row, column};
  }
};

// A block's shared memory. It holds the staged tiles of A and B, and afterwards the tile of C.
template <class T> class gemm_tile {
 public:
  static constexpr int tile_k = 16;

  // Sums over k in [first_k, end_k). `a_shift` is added to A's offsets. All threads of a whole block call it.
  // Afterwards each may read any of C, and must pass a barrier before the next call. Types is a kernel::product_types.
  template <class Types> WEFT_DETAIL_DEVICE void multiply(const gemm_operands& gemm, index_t a_shift,
                                                          const tile_position& at, index_t first_k, index_t end_k) {
    const int thread = thread_in_block();
    const int row = thread / (tile_side / vector_width) * vector_width;
    const int column = thread % (tile_side / vector_width) * vector_width;
    const bool is_active = row < at.rows && column < at.columns;
    if (thread < at.rows)
      a_.mn_offsets[thread] = a_shift + gemm.a.offset(batch_axis, at.batch) + gemm.a.offset(mn_axis, at.row + thread);
    if (thread < at.columns)
      b_.mn_offsets[thread] = gemm.b.offset(batch_axis, at.batch) + gemm.b.offset(mn_axis, at.column + thread);
    fragment<T, vector_width> accumulators[vector_width];
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < vector_width; ++i) accumulators[i].fill(T{});
    for (index_t k = first_k; k < end_k; k += tile_k) {
      const auto k_count = static_cast<int>(min<index_t>(end_k - k, tile_k));
      if (thread < k_count) {
        a_.k_offsets[thread] = gemm.a.offset(k_axis, k + thread);
        b_.k_offsets[thread] = gemm.b.offset(k_axis, k + thread);
      }
      __syncthreads();  // the offsets are there, and the previous tiles are used up
      a_.fetch(gemm.a, static_cast<const typename Types::left*>(gemm.a.data), at.rows, k_count);
      b_.fetch(gemm.b, static_cast<const typename Types::right*>(gemm.b.data), at.columns, k_count);
      __syncthreads();  // the tiles of A and B are there
      if (is_active && k_count == tile_k) {
        WEFT_DETAIL_UNROLL
        for (int step = 0; step < tile_k; ++step) rank_1_update(accumulators, step, row, column);
      } else if (is_active) {
        for (int step = 0; step < k_count; ++step) rank_1_update(accumulators, step, row, column);
      }
    }
    __syncthreads();  // C takes their place
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < vector_width; ++i) store_vector(c() + (row + i) * tile_side + column, accumulators[i]);
    __syncthreads();  // C is there
  }

  // [tile_side, tile_side]
  WEFT_DETAIL_DEVICE T* c() { return reinterpret_cast<T*>(this); }

  static constexpr index_t bytes() { return max<index_t>(sizeof(gemm_tile), tile_side * tile_side * sizeof(T)); }

 private:
  struct staged_tile {
    alignas(16) T values[tile_k][tile_side + vector_width];  // the padding spreads a column over the banks
    index_t mn_offsets[tile_side], k_offsets[tile_k];        // along m or n, and along k

    // Neighbouring threads read neighbouring elements, along whichever axis has them.
    template <class In>
    WEFT_DETAIL_DEVICE void fetch(const batched_operand& layout, const In* data, int mn_count, int k_count) {
      const bool along_k = layout.stride(k_axis) == 1;
      const int padded_mn = round_up(mn_count, vector_width);
      WEFT_DETAIL_UNROLL
      for (int round = 0; round < tile_k * tile_side / block_threads; ++round) {
        const int i = round * block_threads + thread_in_block();
        const int step = along_k ? i % tile_k : i / tile_side, mn = along_k ? i / tile_k : i % tile_side;
        if (step < k_count && mn < padded_mn)
          values[step][mn] =
              mn < mn_count ? scalar_pack<In>(data[mn_offsets[mn] + k_offsets[step]]).template to<T>().value : T{};
      }
    }
  };

  WEFT_DETAIL_DEVICE void rank_1_update(fragment<T, vector_width>* accumulators, int step, int row, int column) const {
    fragment<T, vector_width> a, b;
    load_vector(a, a_.values[step] + row);
    load_vector(b, b_.values[step] + column);
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < vector_width * vector_width; ++i) {
      scalar_pack<T>& accumulator = accumulators[i / vector_width].items[i % vector_width];
      accumulator = fma(a.items[i / vector_width], b.items[i % vector_width], accumulator);
    }
  }

  staged_tile a_, b_;
};

// Calls visit(row, column), both within the tile, for this thread's share of its vectors.
template <class Visit> WEFT_DETAIL_DEVICE void for_each_tile_vector(const tile_position& at, Visit visit) {
  constexpr int vectors = tile_side / vector_width;
  const int column = thread_in_block() % vectors * vector_width;
  for (int row = thread_in_block() / vectors; row < at.rows && column < at.columns; row += block_threads / vectors)
    visit(row, column);
}

}  // namespace weft::detail::cuda_backend
