// Copies between attention's operands and scratch memory. `row(i)` gives the address of row i.
#pragma once

#include <weft/graph/detail/routine.hpp>

namespace weft::detail {

inline constexpr index_t max_panel_width = 64;

// Of staged rows: whole packs, and no multiple of a cache's way.
WEFT_HOST_DEVICE constexpr index_t staged_stride(index_t width) { return round_up<index_t>(width, 32) + 16; }

template <class Group, class T> struct attention_staging {
  using pack = typename Group::template pack_of<T>;
  static constexpr index_t lanes = Group::lanes, panel = Group::template panel_width<T>;
  static_assert(max_panel_width % panel == 0);

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static pack load(const T* from) {
    return Group::template load<true>(from, lanes);
  }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void store(T* to, pack x) {
    Group::template store<true>(to, x, lanes);
  }

  // These two touch up to `count` elements.
  template <class Stored>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static pack load(const Stored* from, index_t count) {
    return count >= lanes ? Group::template load_widened<true>(from, lanes)
                          : Group::template load_widened<false>(from, static_cast<int>(count));
  }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void store(T* to, pack x, index_t count) {
    count >= lanes ? store(to, x) : Group::template store<false>(to, x, static_cast<int>(count));
  }

  // In whole packs.
  WEFT_DETAIL_IN_KERNELS static void fill(T* to, index_t count, T value) {
    for_each_in_group<Group>(0, divide_up(count, index_t{lanes}), [=](index_t i) { store(to + i * lanes, value); });
  }

  // Rows times a factor, padded with zeros to whole packs.
  template <class Row> WEFT_DETAIL_IN_KERNELS static void copy_rows(T* to, index_t stride, Row row, index_t count,
                                                                    index_t width, T factor = 1) {
    // The threads of a GPU take neighbouring elements.
    const index_t across = min(Group::thread_count(), max_panel_width + 0), down = Group::thread_count() / across;
    for (index_t i = Group::thread_index() / across; i < count; i += down) {
      const auto* const from = row(i);
      for (index_t j = Group::thread_index() % across * lanes; j < width; j += across * lanes)
        store(to + i * stride + j, load(from + j, width - j) * pack(factor));
    }
    Group::barrier();
  }

  // Rows times a factor become the columns of panels [width, panel]. The last row fills its pack.
  template <class Row>
  WEFT_DETAIL_IN_KERNELS static void rows_to_panels(T* to, Row row, index_t count, index_t width, T factor = 1) {
    for_each_in_group<Group>(0, divide_up(count, index_t{lanes}), [&](index_t band) {
      const index_t first = band * lanes;
      decltype(row(0)) rows[lanes];
      for (index_t i = 0; i < lanes; ++i) rows[i] = row(min(first + i, count - 1));
      for (index_t j = 0; j < width; j += lanes) {
        pack square[lanes];
        for (index_t i = 0; i < lanes; ++i) square[i] = load(rows[i] + j, width - j);
        Group::transpose(square);
        for (index_t i = 0; i < lanes && j + i < width; ++i)
          store(column_of(to, first, width) + (j + i) * panel, square[i] * pack(factor));
      }
    });
  }

  // The opposite, with a factor for each row unless that is null.
  template <class Row> WEFT_DETAIL_IN_KERNELS static void panels_to_rows(Row row, T* from, index_t count, index_t width,
                                                                         const T* factors = nullptr) {
    for_each_in_group<Group>(0, divide_up(count, index_t{lanes}), [&](index_t band) {
      const index_t first = band * lanes;
      const pack factor = factors != nullptr ? load(factors + first) : pack(1);
      T* rows[lanes];
      for (index_t i = 0; i < lanes; ++i) rows[i] = row(min(first + i, count - 1));
      for (index_t j = 0; j < width; j += lanes) {
        pack square[lanes];
        for (index_t i = 0; i < lanes; ++i)
          square[i] = load(column_of(from, first, width) + min(j + i, width - 1) * panel) * factor;
        Group::transpose(square);
        for (index_t i = 0; i < lanes && first + i < count; ++i) store(rows[i] + j, square[i], width - j);
      }
    });
  }

  // The top of a column, in panels of so many rows.
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static T* column_of(T* panels, index_t column, index_t height) {
    return panels + column / panel * panel * height + column % panel;
  }
};

}  // namespace weft::detail
