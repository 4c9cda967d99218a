// C -= A B in double, where blocked factorizations spend their time. Unlike the gemm, it works in place on parts of one
// matrix, and subtracts the terms from C one by one. So blocking changes no rounding, and equal rows cancel exactly.
#pragma once

#include <utility>
#include <weft/detail/cpu/caches.hpp>
#include <weft/detail/cpu/double_register.hpp>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail::cpu_backend {

// The arguments are as graph/detail/routine.hpp describes them.
template <class Arch> class matrix_update {
  using doubles = double_register<Arch>;
  using vector = typename doubles::vector;

 public:
  static void run(const matrix_operands& whole) {
    const bool is_large = whole.k * whole.b_stride > cached_elements;
    matrix_operands tile = whole;
    for (index_t first_term = 0; first_term < whole.k; first_term += block_terms) {
      tile.k = min(block_terms, whole.k - first_term);
      for (index_t first_row = 0; first_row < whole.m; first_row += block_rows) {
        tile.m = min(block_rows, whole.m - first_row);
        tile.a = whole.a + first_row * whole.a_row_stride + first_term * whole.a_column_stride;
        for (index_t column = 0; column < whole.n;) {
          const index_t remaining = divide_up<index_t>(whole.n - column, doubles::lanes);
          const index_t vectors = remaining == 4 ? 2 : min<index_t>(remaining, 3);  // a tile of one is the slowest
          tile.b = whole.b + first_term * whole.b_stride + column;
          tile.c = whole.c + first_row * whole.c_stride + column;
          if (remaining > vectors && is_large) prefetch_next_panel(tile.b, tile.k, tile.b_stride);
          (vectors == 3 ? sized<3>::run : vectors == 2 ? sized<2>::run : sized<1>::run)(tile);
          column += vectors * doubles::lanes;
        }
      }
    }
  }

 private:
  static constexpr int tile_rows = doubles::registers / 4;  // of three registers each
  // A panel of B stays in the L1 cache, and a block of A in the L2.
  static constexpr index_t block_terms = 96, block_rows = 256;

  static constexpr index_t cached_elements = kernel::cache_sizes().level_2 / index_t{sizeof(double)};
  static constexpr index_t panel_bytes = 3 * sizeof(vector);

  // The processor cannot follow so many rows by itself.
  WEFT_DETAIL_INLINE static void prefetch_next_panel(const double* panel, index_t rows, index_t stride) {
    for (index_t row = 0; row < rows; ++row) {
      for (index_t at = panel_bytes; at < 2 * panel_bytes; at += 64) prefetch(panel + row * stride, at);
    }
  }

  // A column of tiles. Accumulator I is row I / Vectors, and register I % Vectors of it.
  template <int Vectors, class = std::make_integer_sequence<int, tile_rows * Vectors>> struct sized;

  template <int Vectors, int... I> struct sized<Vectors, std::integer_sequence<int, I...>> {
    __attribute__((flatten)) static void run(const matrix_operands& tiles) {
      const index_t a_step = tiles.a_column_stride, b_stride = tiles.b_stride;
      for (index_t first = 0; first < tiles.m; first += tile_rows) {
        // Beyond the last row, that one is computed again.
        const auto row_of = [first, last = tiles.m - 1](int i) { return min<index_t>(first + i / Vectors, last); };
        const double* const a[] = {tiles.a + row_of(I) * tiles.a_row_stride...};
        double* const c[] = {tiles.c + row_of(I) * tiles.c_stride + I % Vectors * doubles::lanes...};
        vector sums[] = {doubles::load(c[I])...};
        if constexpr (Vectors == 3)
          (prefetch(c[I], tile_rows * tiles.c_stride * index_t{sizeof(double)}), ...);  // the next tile
        const double* b = tiles.b;
        for (index_t at = 0, end = tiles.k * a_step; at != end; at += a_step, b += b_stride) {
          ((sums[I] = doubles::subtract_product(sums[I], doubles::splat(a[I][at]),
                                                doubles::load(b + I % Vectors * doubles::lanes))),
           ...);
        }
        (doubles::store(c[I], sums[I]), ...);
      }
    }
  };
};

}  // namespace weft::detail::cpu_backend
