// A gemm of a few rows by half floats, as in decoding. It waits for memory, so B is read where it lies, packed or not,
// and widened in registers. Sums have the same order as in the microkernel.
#pragma once

#include <type_traits>
#include <utility>
#include <weft/detail/cpu/streamed_dots.hpp>

namespace weft::detail::cpu_backend {

template <class Arch, class Half>
WEFT_DETAIL_INLINE void widen_run(float* to, const Half* from, index_t stride, index_t length) {
  constexpr int lanes = lanes_of<Arch>;
  const index_t in_packs = stride == 1 ? length - length % lanes : 0;
  for (index_t i = 0; i < in_packs; i += lanes) store<true>(to + i, load_widened<Arch, true>(from + i, lanes), lanes);
  for (index_t i = in_packs; i < length; ++i) to[i] = from[i * stride];
}

// Left is Half or float.
template <class Left, class Half, class Arch> class narrow_thin_gemm {
  using layout = gemm_layout<float, Arch>;
  using simd_ops = simd<float, Arch>;
  using vector = typename simd_ops::vector;
  static constexpr index_t lanes = layout::lanes, max_rows = layout::max_narrow_rows, panel = layout::narrow_panel;
  static constexpr index_t max_columns = 1024;  // that are summed at a time
  static constexpr int tile_vectors = 4, side_by_side = 3;

 public:
  // See operand_wideners.
  static void multiply(const loop_code& code, const kernel::launch& launch, const std::uint64_t* uniforms,
                       const gemm_task<float>& task) {
    const layout gemm(launch);
    using dots = streamed_dots<Left, Half, Arch>;
    if (dots::suits(gemm, launch)) return dots::multiply(gemm, code, launch, uniforms, task);
    narrow_thin_gemm product(gemm, launch, task);
    const index_t group = launch.packed != nullptr ? side_by_side * panel
                                                   : (gemm.b.mn.is_contiguous() ? max_columns : tile_vectors * lanes);
    for (index_t first = task.columns.first; first < task.columns.end; first += group) {
      const interval columns{first, min(first + group, task.columns.end)};
      const index_t count = columns.end - first, before = task.batch * gemm.m;
      float* const c = task.c == nullptr ? nullptr : task.c + (first - task.columns.first);
      product.sum(columns, task.accumulate ? c : nullptr);
      for (index_t row = 0; c != nullptr && row < gemm.m; ++row)
        __builtin_memcpy(c + row * task.ldc, product.totals_[row], static_cast<std::size_t>(count) * sizeof(float));
      if (c == nullptr)
        code.body(launch, epilogue_tile(uniforms, {before, before + gemm.m}, columns, product.totals_[0], max_columns));
    }
  }

 private:
  narrow_thin_gemm(const layout& gemm, const kernel::launch& launch, const gemm_task<float>& task)
      : gemm_(gemm),
        task_(task),
        a_(gemm_matrix<Left>(launch, 0, gemm.a_batch, task.batch)),
        b_(gemm_matrix<Half>(launch, 1, gemm.b_batch, task.batch)),
        packed_(reinterpret_cast<const Half*>(launch.packed)) {}

  // Into totals_, which start from `earlier` unless that is null.
  void sum(interval columns, const float* earlier) {
    const index_t count = columns.end - columns.first, padded = round_up(count, panel);
    for (index_t row = 0; row < gemm_.m; ++row) {
      for (index_t i = 0; i < padded; i += lanes) simd_ops::store(totals_[row] + i, simd_ops::splat(-0.0F));
      for (index_t i = 0; earlier != nullptr && i < count; ++i) totals_[row][i] = earlier[row * task_.ldc + i];
    }
    for (index_t first = task_.k.first; first < task_.k.end; first += gemm_.kc) {
      const interval k{first, min(first + gemm_.kc, task_.k.end)};
      for (index_t row = 0; row < gemm_.m; ++row) {
        find_factors(row, k);
        for (index_t i = 0; i < padded; i += lanes) simd_ops::store(chains_[row] + i, vector{});
      }
      add_block(columns, k);
      for (index_t row = 0; row < gemm_.m; ++row) {
        for (index_t i = 0; i < count; i += lanes)
          simd_ops::store(totals_[row] + i, simd_ops::load(totals_[row] + i) + simd_ops::load(chains_[row] + i));
      }
    }
  }

  void find_factors(index_t row, interval k) {
    const Left* const line = a_ + gemm_.a.mn.offset(row);
    if constexpr (std::is_same_v<Left, float>) {
      factors_[row] = line + k.first;
      if (gemm_.a.k.is_contiguous()) return;
    }
    k_run runs[layout::max_kc];
    float* to = widened_[row];
    for (const k_run *run = runs, *const end = gemm_.a.k.list_runs(runs, k); run != end; to += run++->length)
      widen_run<Arch>(to, line + run->offset, gemm_.a.k.inner_stride(), run->length);
    factors_[row] = widened_[row];
  }

  // A few panels, or in place a few rows, are read side by side: a processor fetches several streams a third faster
  // than one.
  void add_block(interval columns, interval k) {
    const index_t count = columns.end - columns.first, kc = k.end - k.first;
    const bool is_packed = packed_ != nullptr;
    if (!is_packed && !gemm_.b.mn.is_contiguous()) return add_lines_along_k(columns, k);
    const index_t stride = is_packed ? panel : gemm_.b.k.inner_stride(),
                  panel_stride = is_packed ? panel * gemm_.k : panel;
    const Half* const b = (is_packed ? packed_ + columns.first * gemm_.k : b_ + columns.first) + k.first * stride;
    const index_t whole = is_packed ? round_up(count, panel) : count - count % panel;
    const index_t chunk = is_packed && gemm_.m == 1 ? kc : 8;
    for (index_t at = 0; at < kc; at += chunk) {
      tile part{.b = nullptr,
                .stride = stride,
                .panel_stride = panel_stride,
                .ahead = is_packed ? 640 : chunk * stride * index_t{sizeof(Half)},
                .first = at,
                .terms = min(chunk, kc - at)};
      for (index_t first = 0, panels = 0; first < whole; first += panels * panel) {
        panels = gemm_.m == 1 ? min<index_t>(side_by_side, (whole - first) / panel) : 1;
        for (part.column = first; part.column < first + panel; part.column += tile_vectors * lanes) {
          part.b = b + (at * stride + first / panel * panel_stride + (part.column - first));
          for (part.row = 0; part.row < gemm_.m; part.row += 3) add_some_tile(part, gemm_.m - part.row, panels);
        }
      }
      for (index_t column = whole; column < count; column += lanes) {
        for (index_t i = at; i < at + part.terms; ++i) {
          const Half* const from = b + (i * stride + column);
          add_term(column, i,
                   count - column >= lanes
                       ? load(from)
                       : load_widened<Arch, false>(from, static_cast<int>(count - column)).parts[0]);
        }
      }
    }
  }

  struct tile {
    const Half* b;
    index_t stride, panel_stride;  // of B
    index_t ahead;                 // bytes, to what is prefetched
    index_t first, terms;          // within the block of k
    index_t row = 0, column = 0;   // of the chains
  };

  WEFT_DETAIL_INLINE static vector load(const Half* from) { return load_widened<Arch, true>(from, lanes).parts[0]; }

  // Of up to three rows, or of one row in up to three panels.
  WEFT_DETAIL_INLINE void add_some_tile(const tile& part, index_t rows, index_t panels) {
    constexpr std::make_integer_sequence<int, 2 * tile_vectors> two;
    constexpr std::make_integer_sequence<int, 3 * tile_vectors> three;
    if (rows > 1) return rows == 2 ? add_tile<true>(part, two) : add_tile<true>(part, three);
    if (panels > 1) return panels == 2 ? add_tile<false>(part, two) : add_tile<false>(part, three);
    add_tile<true>(part, std::make_integer_sequence<int, tile_vectors>{});
  }

  // Chain I is of row I / tile_vectors, or else of that panel.
  template <bool OfRows, int... I>
  WEFT_DETAIL_INLINE void add_tile(const tile& part, std::integer_sequence<int, I...>) {
    constexpr index_t rows = OfRows ? 1 : 0, panels = 1 - rows;
    float* const chains[] = {(chains_[part.row + I / tile_vectors * rows] + part.column +
                              I / tile_vectors * panels * panel + I % tile_vectors * lanes)...};
    const float* const factors[] = {(factors_[part.row + I / tile_vectors * rows] + part.first)...};
    vector sums[] = {simd_ops::load(chains[I])...};
    const index_t stride = part.stride, panel_stride = part.panel_stride * panels, ahead = part.ahead;
    for (index_t k = 0, terms = part.terms; k < terms; ++k) {
      const Half* const b[] = {(part.b + k * stride + I / tile_vectors * panel_stride + I % tile_vectors * lanes)...};
      ((I % tile_vectors * lanes % 32 == 0 && (I < tile_vectors || !OfRows) ? prefetch(b[I], ahead) : void()), ...);
      ((sums[I] = simd_ops::add_product(sums[I], simd_ops::splat(factors[I][k]), load(b[I]))), ...);
    }
    (simd_ops::store(chains[I], sums[I]), ...);
  }

  WEFT_DETAIL_INLINE void add_term(index_t column, index_t k, vector b) {
    for (index_t row = 0; row < gemm_.m; ++row) {
      float* const chain = chains_[row] + column;
      simd_ops::store(chain, simd_ops::add_product(simd_ops::load(chain), simd_ops::splat(factors_[row][k]), b));
    }
  }

  // For a B whose columns are contiguous. It is transposed in squares of pairs, which takes half the shuffles of
  // floats.
  WEFT_DETAIL_NOINLINE void add_lines_along_k(interval columns, interval k) {
    const index_t count = columns.end - columns.first, kc = k.end - k.first;
    const Half* lines[tile_vectors * lanes];
    for (index_t i = 0; i < tile_vectors * lanes; ++i)
      lines[i] = b_ + (gemm_.b.mn.offset(columns.first + min(i, count - 1)) + k.first);
    index_t at = 0;
    for (; at + 2 * lanes <= kc; at += 2 * lanes) {
      vector squares[tile_vectors][lanes];
      for (index_t band = 0; band < tile_vectors; ++band) {
        prefetch_next_band(lines[band * lanes], k.first + at, k.first);
        transpose_pairs(squares[band], lines + band * lanes, at, std::make_integer_sequence<int, lanes>{});
      }
      for (index_t row = 0; row < gemm_.m; ++row)
        add_squares(chains_[row], factors_[row] + at, squares, std::make_integer_sequence<int, tile_vectors>{});
    }
    for (; at < kc; ++at) {
      for (index_t column = 0; column < count; column += lanes)
        add_term(column, at,
                 to_float(pack<Half, Arch>::from_lanes(lanes, [&](int i) { return lines[column + i][at]; })).parts[0]);
    }
  }

  // No processor follows so many short lines. These are the lines of the next columns, as one stream for each band.
  WEFT_DETAIL_INLINE void prefetch_next_band(const Half* line, index_t done, index_t skipped) const {
    const index_t ahead = tile_vectors * lanes * gemm_.b.mn.inner_stride() + done * lanes - skipped;
    for (index_t i = 0; i < 2 * lanes * lanes; i += 32) prefetch(line, (ahead + i) * index_t{sizeof(Half)});
  }

  template <int... I> WEFT_DETAIL_INLINE static void transpose_pairs(vector* to, const Half* const* lines, index_t at,
                                                                     std::integer_sequence<int, I...> each_lane) {
    vector square[lanes];
    (__builtin_memcpy(square + I, lines[I] + at, sizeof(vector)), ...);
    simd_ops::transpose(square, each_lane);
    ((to[I] = square[I]), ...);
  }

  // The bands take turns, so that none waits for its chain of additions.
  template <int... Band> WEFT_DETAIL_INLINE static void add_squares(float* chains, const float* factors,
                                                                    const vector (*squares)[lanes],
                                                                    std::integer_sequence<int, Band...>) {
    using words = pack<std::int32_t, Arch>;
    const auto widened = [](words bits) { return to_float(bits_as<pack<Half, Arch>>(bits)).parts[0]; };
    vector sums[] = {simd_ops::load(chains + Band * lanes)...};
    for (index_t i = 0; i < lanes; ++i) {
      const vector even = simd_ops::splat(factors[2 * i]), odd = simd_ops::splat(factors[2 * i + 1]);
      ((sums[Band] = simd_ops::add_product(sums[Band], even, widened(bits_as<words>(squares[Band][i]) & 0xFFFF))), ...);
      ((sums[Band] =
            simd_ops::add_product(sums[Band], odd, widened(bits_as<words>(squares[Band][i]).shifted_right(16)))),
       ...);
    }
    (simd_ops::store(chains + Band * lanes, sums[Band]), ...);
  }

  const layout& gemm_;
  const gemm_task<float>& task_;
  const Left* a_;
  const Half *b_, *packed_;
  const float* factors_[max_rows];  // each row of A, from the start of the block of k
  alignas(64) float widened_[max_rows][layout::max_kc];
  alignas(64) float chains_[max_rows][max_columns];  // the sums over this block of k
  alignas(64) float totals_[max_rows][max_columns];
};

}  // namespace weft::detail::cpu_backend
