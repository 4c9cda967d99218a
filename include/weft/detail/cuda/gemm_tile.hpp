// The gemm's main loop, for one tile of C.
#pragma once

#include <weft/detail/cuda/gemm_operands.hpp>
#include <weft/detail/cuda/tile_product.hpp>

namespace weft::detail::cuda_backend {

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
  // Sums over k in [first_k, end_k). `a_shift` is added to A's offsets. All threads of a whole block call it.
  // Afterwards each may read any of C, and must pass a barrier before the next call. Types is a kernel::product_types.
  template <class Types> WEFT_DETAIL_DEVICE void multiply(const gemm_operands& gemm, index_t a_shift,
                                                          const tile_position& at, index_t first_k, index_t end_k) {
    const int thread = thread_in_block();
    if (thread < at.rows)
      a_.mn[thread] = a_shift + gemm.a.offset(batch_axis, at.batch) + gemm.a.offset(mn_axis, at.row + thread);
    if (thread < at.columns)
      b_.mn[thread] = gemm.b.offset(batch_axis, at.batch) + gemm.b.offset(mn_axis, at.column + thread);
    tile_sums<T> sums(at.rows, at.columns);
    for (index_t k = first_k; k < end_k; k += tile_k) {
      const auto k_count = static_cast<int>(min<index_t>(end_k - k, tile_k));
      if (thread < k_count) {
        a_.k[thread] = gemm.a.offset(k_axis, k + thread);
        b_.k[thread] = gemm.b.offset(k_axis, k + thread);
      }
      __syncthreads();  // the offsets are there, and the previous tiles are used up
      fetch<typename Types::left>(staged_.a, gemm.a, a_, at.rows, k_count);
      fetch<typename Types::right>(staged_.b, gemm.b, b_, at.columns, k_count);
      __syncthreads();  // the tiles of A and B are there
      sums.add(staged_, k_count);
    }
    __syncthreads();  // C takes their place
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < vector_width; ++i) store_vector(c() + (sums.row + i) * tile_side + sums.column, sums.rows[i]);
    __syncthreads();  // C is there
  }

  // [tile_side, tile_side]
  WEFT_DETAIL_DEVICE T* c() { return reinterpret_cast<T*>(this); }

  static constexpr index_t bytes() { return max<index_t>(sizeof(gemm_tile), tile_side * tile_side * sizeof(T)); }

 private:
  // Along m or n, and along k.
  struct offsets {
    index_t mn[tile_side], k[tile_k];
  };

  template <class In> WEFT_DETAIL_DEVICE static void fetch(staged_operand<T>& to, const batched_operand& from,
                                                           const offsets& at, int mn_count, int k_count) {
    const In* const data = static_cast<const In*>(from.data);
    to.fetch(from.stride(k_axis) == 1, mn_count, k_count,
             [&](int mn, int step) { return scalar_pack<In>(data[at.mn[mn] + at.k[step]]).template to<T>().value; });
  }

  offsets a_, b_;
  staged_operands<T> staged_;
};

// Calls visit(row, column), both within the tile, for this thread's share of its vectors.
template <class Visit> WEFT_DETAIL_DEVICE void for_each_tile_vector(const tile_position& at, Visit visit) {
  constexpr int vectors = tile_side / vector_width;
  const int column = thread_in_block() % vectors * vector_width;
  for (int row = thread_in_block() / vectors; row < at.rows && column < at.columns; row += block_threads / vectors)
    visit(row, column);
}

}  // namespace weft::detail::cuda_backend
