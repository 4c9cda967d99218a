// Copies part of a matrix, however it is laid out, into the order in which the register tiles read it.
#pragma once

#include <utility>
#include <weft/detail/cpu/microkernel.hpp>

namespace weft::detail::cpu_backend {

// One axis of an operand: a length and a stride for each of its loops, innermost first.
struct strided_axis {
  index_t loops;
  const index_t* modes;

  // Reads it from a step's geometry, and moves on.
  static strided_axis take(const index_t*& geometry) {
    const strided_axis axis{geometry[0], geometry + 1};
    geometry += 1 + 2 * axis.loops;
    return axis;
  }

  [[nodiscard]] bool is_linear() const { return loops <= 1; }
  // Of the innermost loop.
  [[nodiscard]] index_t stride() const { return loops == 0 ? 1 : modes[1]; }
  [[nodiscard]] bool is_contiguous() const { return is_linear() && stride() == 1; }

  // Whether `count` neighbours cross at most one end of the innermost loop.
  [[nodiscard]] bool has_runs_of(index_t count) const { return is_linear() || modes[0] >= count; }

  [[nodiscard]] index_t offset(index_t i) const {
    return is_linear() ? (loops == 0 ? 0 : i * modes[1]) : nested_offset(i);
  }

  // Returns the end of the list.
  WEFT_DETAIL_NOINLINE depth_run* list_runs(depth_run* runs, interval range) const {
    for (index_t i = range.first; i < range.end; i += runs++->length) {
      *runs = {offset(i), is_linear() ? range.end - i : min(range.end - i, modes[0] - i % modes[0])};
    }
    return runs;
  }

  WEFT_DETAIL_NOINLINE void list_offsets(index_t* offsets, interval range) const {
    for (index_t i = range.first; i < range.end;) {
      const index_t end = is_linear() ? range.end : min(range.end, i + modes[0] - i % modes[0]);
      const index_t step = stride();
      for (index_t at = offset(i); i < end; ++i, at += step) *offsets++ = at;
    }
  }

 private:
  [[nodiscard]] WEFT_DETAIL_NOINLINE index_t nested_offset(index_t i) const {
    index_t sum = 0;
    const index_t* mode = modes;
    for (index_t loop = 1; loop < loops; ++loop, mode += 2) {
      sum += i % mode[0] * mode[1];
      i /= mode[0];
    }
    return sum + i * mode[1];
  }
};

// `depth` is the axis that the product sums over; `across` is the other.
template <class T> struct matrix_operand {
  const T* data;
  strided_axis depth, across;
};

template <class T, class Arch> class panel_packer {
  using unit = simd<T, Arch>;
  using tiles = microkernel<T, Arch>;
  static constexpr index_t lanes = unit::lanes;

 public:
  static constexpr index_t panel = lanes * tiles::vectors;
  static constexpr index_t deepest = 2048 / sizeof(T);

  // Of a panel: whole registers, padded with zeros.
  static index_t pitch_of(index_t columns) { return min(panel, round_up(columns, lanes)); }

  // Of the right operand. Each panel has a row for each step of depth.
  WEFT_DETAIL_NOINLINE static void pack_panels(T* to, const matrix_operand<T>& from, interval depth, interval across) {
    const index_t steps = depth.end - depth.first;
    index_t rows[deepest], columns[panel];
    if (from.across.is_contiguous() || !from.depth.is_contiguous()) from.depth.list_offsets(rows, depth);
    if (from.across.is_contiguous())
      return copy_rows(to, from.data + across.first, rows, steps, across.end - across.first,
                       std::make_integer_sequence<int, tiles::vectors>{});
    for (index_t column = across.first; column < across.end; column += panel, to += panel * steps) {
      const index_t count = min(panel, across.end - column), pitch = pitch_of(count);
      from.across.list_offsets(columns, {column, column + count});
      if (from.depth.is_contiguous()) {
        transpose(to, from.data + depth.first, columns, count, steps, std::make_integer_sequence<int, lanes>{});
        continue;
      }
      for (index_t k = 0; k < steps; ++k) {
        for (index_t i = 0; i < pitch; ++i) to[k * pitch + i] = i < count ? from.data[rows[k] + columns[i]] : T{};
      }
    }
  }

  // Of the left operand: the `count` rows at `rows`. Each tile has its elements for one step of depth together.
  WEFT_DETAIL_NOINLINE static void pack_tiles(T* to, const matrix_operand<T>& from, interval depth, const index_t* rows,
                                              index_t count) {
    constexpr index_t height = tiles::rows,
                      batch = 16;  // a few lines of memory stay in the cache while all tiles read them
    const index_t steps = depth.end - depth.first;
    index_t offsets[deepest];
    from.depth.list_offsets(offsets, depth);
    for (index_t first = 0; first < steps; first += batch) {
      const index_t end = min(steps, first + batch);
      T* tile = to;
      for (index_t row = 0, own = 0; row < count; row += own, tile += height * steps) {
        own = tiles::rows_from(count - row);
        bool adjacent = own == height;
        for (index_t r = 1; r < own; ++r) adjacent = adjacent && rows[row + r] == rows[row] + r;
        const T* const source = from.data + rows[row];
        for (index_t k = first; adjacent && k < end; ++k)
          __builtin_memcpy(tile + k * height, source + offsets[k], height * sizeof(T));
        for (index_t r = 0; !adjacent && r < round_up<index_t>(own, 2); ++r) {
          const T* const line = from.data + rows[row + min(r, own - 1)];
          for (index_t k = first; k < end; ++k) tile[k * height + r] = line[offsets[k]];
        }
      }
    }
  }

 private:
  // Row by row, which is the order that memory is fastest in.
  template <int... V> static void copy_rows(T* to, const T* from, const index_t* rows, index_t steps, index_t count,
                                            std::integer_sequence<int, V...>) {
    const index_t whole = count / panel * panel, pitch = pitch_of(count - whole);
    for (index_t k = 0; k < steps; ++k) {
      const T* const row = from + rows[k];
      const T* const later = from + rows[min(k + 6, steps - 1)];
      for (index_t i = 0; i < whole; i += panel) {
        __builtin_prefetch(later + i);
        (unit::store(to + i * steps + k * panel + V * lanes, unit::load(row + i + V * lanes)), ...);
      }
      for (index_t i = whole; i < count; i += lanes) {
        unit::store(to + whole * steps + k * pitch + (i - whole),
                    unit::load_first(row + i, static_cast<int>(min(lanes, count - i))));
      }
    }
  }

  template <int... I> static void transpose(T* to, const T* from, const index_t* columns, index_t count, index_t steps,
                                            std::integer_sequence<int, I...> all) {
    const index_t pitch = pitch_of(count);
    for (index_t i = 0; i < count; i += lanes) {
      index_t k = 0;
      if (count - i >= lanes) {
        const T* const sources[lanes] = {(from + columns[i + I])...};
        for (; k + lanes <= steps; k += lanes) {
          typename unit::vector square[lanes] = {unit::load(sources[I] + k)...};
          unit::transpose(square, all);
          (unit::store(to + (k + I) * pitch + i, square[I]), ...);
        }
      }
      for (; k < steps; ++k) {
        for (index_t r = i; r < i + lanes; ++r) to[k * pitch + r] = r < count ? from[columns[r] + k] : T{};
      }
    }
  }
};

}  // namespace weft::detail::cpu_backend
