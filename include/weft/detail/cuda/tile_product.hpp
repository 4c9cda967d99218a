// A block multiplies a tile of 64 by 64, each thread 4 by 4 of it, from 16 values of k at a time in shared memory.
#pragma once

#include <weft/detail/cuda/block.hpp>
#include <weft/detail/cuda/fragment.hpp>

namespace weft::detail::cuda_backend {

inline constexpr int tile_side = 64, tile_k = 16;

template <class T> struct staged_operand {
  alignas(16) T values[tile_k][tile_side + vector_width];  // the padding spreads a column over the banks

  // From element(mn, step). Neighbouring threads read neighbouring elements, along whichever axis has them.
  template <class Element> WEFT_DETAIL_DEVICE void fetch(bool along_k, int mn_count, int k_count, Element element) {
    const int padded_mn = round_up(mn_count, vector_width);
    WEFT_DETAIL_UNROLL
    for (int round = 0; round < tile_k * tile_side / block_threads; ++round) {
      const int i = round * block_threads + thread_in_block();
      const int step = along_k ? i % tile_k : i / tile_side, mn = along_k ? i / tile_k : i % tile_side;
      if (step < k_count && mn < padded_mn) values[step][mn] = mn < mn_count ? element(mn, step) : T{};
    }
  }
};

template <class T> struct staged_operands {
  staged_operand<T> a, b;
};

// One thread's part of the tile.
template <class T> struct tile_sums {
  int row, column;  // of its first element
  bool is_active;
  fragment<T, vector_width> rows[vector_width];

  WEFT_DETAIL_DEVICE tile_sums(int tile_rows, int tile_columns)
      : row(thread_in_block() / (tile_side / vector_width) * vector_width),
        column(thread_in_block() % (tile_side / vector_width) * vector_width),
        is_active(row < tile_rows && column < tile_columns) {
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < vector_width; ++i) rows[i].fill(T{});
  }

  WEFT_DETAIL_DEVICE void add(const staged_operands<T>& staged, int k_count) {
    if (is_active && k_count == tile_k) {
      WEFT_DETAIL_UNROLL
      for (int step = 0; step < tile_k; ++step) rank_1_update(staged, step);
    } else if (is_active) {
      for (int step = 0; step < k_count; ++step) rank_1_update(staged, step);
    }
  }

 private:
  WEFT_DETAIL_DEVICE void rank_1_update(const staged_operands<T>& staged, int step) {
    fragment<T, vector_width> a, b;
    load_vector(a, staged.a.values[step] + row);
    load_vector(b, staged.b.values[step] + column);
    WEFT_DETAIL_UNROLL
    for (int i = 0; i < vector_width * vector_width; ++i) {
      scalar_pack<T>& sum = rows[i / vector_width].items[i % vector_width];
      sum = fma(a.items[i / vector_width], b.items[i % vector_width], sum);
    }
  }
};

}  // namespace weft::detail::cuda_backend
