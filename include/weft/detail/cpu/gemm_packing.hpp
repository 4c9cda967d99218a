// Packs a block of A or B, however it is laid out, into the panels that the microkernel reads.
#pragma once

#include <utility>
#include <weft/detail/cpu/microkernel.hpp>
#include <weft/detail/cpu/strided_axis.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class panel_packer {
  using simd_ops = simd<T, Arch>;
  using micro = microkernel<T, Arch>;
  static constexpr index_t lanes = simd_ops::lanes;

 public:
  static constexpr index_t nr = micro::nr;
  // The longest block of k.
  static constexpr index_t max_kc = 2048 / sizeof(T);

  // The leading dimension of a panel of B: whole registers.
  static index_t panel_ld(index_t columns) { return min(nr, round_up(columns, lanes)); }

  // Panels of nr columns, one after another. Each has a row for each k.
  WEFT_DETAIL_NOINLINE static void pack_b(T* to, const matrix_operand<T>& from, interval k_range, interval n_range) {
    const index_t kc = k_range.end - k_range.first;
    index_t k_offsets[max_kc], column_offsets[nr];
    if (from.mn.is_contiguous() || !from.k.is_contiguous()) from.k.list_offsets(k_offsets, k_range);
    if (from.mn.is_contiguous())
      return copy_rows(to, from.data + n_range.first, k_offsets, kc, n_range.end - n_range.first,
                       std::make_integer_sequence<int, micro::nr_vectors>{});
    for (index_t column = n_range.first; column < n_range.end; column += nr, to += nr * kc) {
      const index_t count = min(nr, n_range.end - column), ld = panel_ld(count);
      from.mn.list_offsets(column_offsets, {column, column + count});
      if (from.k.is_contiguous()) {
        transpose(to, from.data + k_range.first, column_offsets, count, kc, std::make_integer_sequence<int, lanes>{});
        continue;
      }
      for (index_t k = 0; k < kc; ++k) {
        for (index_t i = 0; i < ld; ++i) to[k * ld + i] = i < count ? from.data[k_offsets[k] + column_offsets[i]] : T{};
      }
    }
  }

  // The `count` rows at `row_offsets`, as column-major panels of mr rows.
  WEFT_DETAIL_NOINLINE static void pack_a(T* to, const matrix_operand<T>& from, interval k_range,
                                          const index_t* row_offsets, index_t count) {
    constexpr index_t mr = micro::mr;
    constexpr index_t k_chunk = 16;  // a few lines of memory stay in the cache while all panels read them
    const index_t kc = k_range.end - k_range.first;
    index_t k_offsets[max_kc];
    from.k.list_offsets(k_offsets, k_range);
    for (index_t first = 0; first < kc; first += k_chunk) {
      const index_t end = min(kc, first + k_chunk);
      T* a_panel = to;
      for (index_t row = 0, panel_rows = 0; row < count; row += panel_rows, a_panel += mr * kc) {
        panel_rows = micro::next_height(count - row);
        bool adjacent = panel_rows == mr;
        for (index_t r = 1; r < panel_rows; ++r) adjacent = adjacent && row_offsets[row + r] == row_offsets[row] + r;
        const T* const source = from.data + row_offsets[row];
        for (index_t k = first; adjacent && k < end; ++k)
          __builtin_memcpy(a_panel + k * mr, source + k_offsets[k], mr * sizeof(T));
        for (index_t r = 0; !adjacent && r < round_up<index_t>(panel_rows, 2); ++r) {
          const T* const line = from.data + row_offsets[row + min(r, panel_rows - 1)];
          for (index_t k = first; k < end; ++k) a_panel[k * mr + r] = line[k_offsets[k]];
        }
      }
    }
  }

 private:
  // Row by row, which is the order that memory is fastest in.
  template <int... V> static void copy_rows(T* to, const T* from, const index_t* k_offsets, index_t kc, index_t count,
                                            std::integer_sequence<int, V...>) {
    const index_t whole = count / nr * nr, ld = panel_ld(count - whole);
    for (index_t k = 0; k < kc; ++k) {
      const T* const row = from + k_offsets[k];
      const T* const later = from + k_offsets[min(k + 6, kc - 1)];
      for (index_t i = 0; i < whole; i += nr) {
        for (index_t line = 0; line < nr; line += 64 / index_t{sizeof(T)}) __builtin_prefetch(later + i + line);
        (simd_ops::store(to + i * kc + k * nr + V * lanes, simd_ops::load(row + i + V * lanes)), ...);
      }
      for (index_t i = whole; i < count; i += lanes) {
        simd_ops::store(to + whole * kc + k * ld + (i - whole),
                        simd_ops::load_first(row + i, static_cast<int>(min(lanes, count - i))));
      }
    }
  }

  template <int... I> static void transpose(T* to, const T* from, const index_t* column_offsets, index_t count,
                                            index_t kc, std::integer_sequence<int, I...> indices) {
    const index_t ld = panel_ld(count);
    for (index_t i = 0; i < count; i += lanes) {
      index_t k = 0;
      // Columns beyond the last repeat it. They reach only the padding of C.
      const T* const sources[lanes] = {(from + column_offsets[min(i + I, count - 1)])...};
      for (; k + lanes <= kc; k += lanes) {
        typename simd_ops::vector square[lanes] = {simd_ops::load(sources[I] + k)...};
        simd_ops::transpose(square, indices);
        (simd_ops::store(to + (k + I) * ld + i, square[I]), ...);
      }
      for (; k < kc; ++k) {
        for (index_t r = i; r < i + lanes; ++r) to[k * ld + r] = r < count ? from[column_offsets[r] + k] : T{};
      }
    }
  }
};

}  // namespace weft::detail::cpu_backend
