// The exact product of two matrices of bytes, less their zero points, as two routines. The first turns each row of the
// left one into words for the instruction set's dot products. The second does so for some columns of the right one, and
// multiplies. All sums wrap around, so those that fit an int32 in the end are right.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail {

// A row begins with these, and has room for two elements in each word after them.
struct byte_row_header {
  std::int32_t zero;  // of its fields
  std::int32_t sum;   // of its elements, each less the zero point
};

inline constexpr index_t byte_row_header_words = sizeof(byte_row_header) / 4;
WEFT_HOST_DEVICE constexpr index_t byte_row_words(index_t k) { return byte_row_header_words + (k + 1) / 2; }

// What is added to an element of T, so that it lies in [Lowest, Lowest + 255].
template <class T, int Lowest> inline constexpr std::int32_t byte_offset = Lowest + (std::is_signed_v<T> ? 128 : 0);

// An item is a row of `item.rows` elements.
template <class T> struct byte_rows_routine : routine<byte_rows_routine<T>> {
  static constexpr const char* name = "byte_rows";
  static constexpr hash_t attribute = std::is_signed_v<T> ? 1 : 0;

  static constexpr index_t item_cost(const routine_item& item) { return item.rows / 4; }

  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int32_t* result,
                                                                      const T* rows, const std::int32_t* zeros) {
    using words = typename ThreadGroup::template pack_of<std::int32_t>;
    using integers = typename ThreadGroup::integers;
    using field = std::conditional_t<integers::bytes_in_word == 4, std::uint8_t, std::uint16_t>;
    constexpr int lanes = ThreadGroup::lanes;
    constexpr std::int32_t offset = byte_offset<T, integers::lowest_left_byte>, mask = (1 << (8 * sizeof(field))) - 1;
    const index_t k = item.rows;
    const T* const from = rows + item.number * k;
    std::int32_t* const row = result + item.number * byte_row_words(k);
    auto* const to = reinterpret_cast<field*>(row + byte_row_header_words);
    for_each_in_group<ThreadGroup>(0, 1, [&](index_t) {
      words sums = 0;
      index_t i = 0;
      for (; i + lanes <= k; i += lanes) {
        const words elements = ThreadGroup::template load<true>(from + i, lanes).template to<std::int32_t>();
        sums = sums + elements;
        ThreadGroup::template store<true>(to + i, ((elements + words(offset)) & words(mask)).template to<field>(),
                                          lanes);
      }
      index_t sum = ThreadGroup::template reduce<sum_reducer>(sums);
      for (; i < k; ++i) sum += from[i], to[i] = static_cast<field>(from[i] + offset);
      for (; i % integers::bytes_in_word != 0; ++i) to[i] = 0;
      const index_t zero = zeros[item.number];
      *reinterpret_cast<byte_row_header*>(row) = {static_cast<std::int32_t>(zero + offset),
                                                  static_cast<std::int32_t>(sum - k * zero)};
    });
  }
};

// Of some rows by some columns of the right matrix. Those lie in panels as wide as a tile, [2 + depth, width]. A panel
// has the zero points of its columns' fields, their sums, and then the fields.
struct byte_tile_operands {
  std::int32_t* result;  // at the first row and column
  const std::int32_t* rows;
  std::int32_t* panels;
  index_t height, columns, depth;
  index_t result_stride, row_words;
};

// Keeps Rows by Packs sums in registers.
template <class ThreadGroup, int Rows, int Packs, class = std::make_integer_sequence<int, Rows * Packs>,
          class = std::make_integer_sequence<int, Packs>>
struct byte_tile;

template <class ThreadGroup, int Rows, int Packs, int... I, int... P>
struct byte_tile<ThreadGroup, Rows, Packs, std::integer_sequence<int, I...>, std::integer_sequence<int, P...>> {
  using words = typename ThreadGroup::template pack_of<std::int32_t>;
  static constexpr int lanes = ThreadGroup::lanes, width = Packs * lanes;

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static void run(const byte_tile_operands& of, index_t top, index_t left) {
    const std::int32_t* const panel = of.panels + left * (2 + of.depth);
    const std::int32_t* const x[] = {(of.rows + min(top + I / Packs, of.height - 1) * of.row_words)...};
    words sums[] = {(load(panel + I % Packs * lanes) * words(header_of(x[I]).sum) +
                     load(panel + width + I % Packs * lanes) * words(header_of(x[I]).zero))...};
    const std::int32_t* fields = panel + 2 * width;
    for (index_t word = byte_row_header_words, end = word + of.depth; word != end; ++word, fields += width) {
      const words right[] = {load(fields + P * lanes)...};
      ((sums[I] = ThreadGroup::integers::add_bytes(sums[I], x[I][word], right[I % Packs])), ...);
    }
    (store(of, top + I / Packs, left + I % Packs * lanes, sums[I]), ...);
  }

 private:
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static const byte_row_header& header_of(const std::int32_t* row) {
    return *reinterpret_cast<const byte_row_header*>(row);
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static words load(const std::int32_t* from) {
    return ThreadGroup::template load<true>(from, lanes);
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void store(const byte_tile_operands& of, index_t row, index_t column,
                                                              words sum) {
    if (row >= of.height || column >= of.columns) return;
    std::int32_t* const to = of.result + row * of.result_stride + column;
    column + lanes <= of.columns ? ThreadGroup::template store<true>(to, sum, lanes)
                                 : ThreadGroup::template store<false>(to, sum, static_cast<int>(of.columns - column));
  }
};

// Of [item.rows, item.other] by [item.other, item.columns]. An item is a block of rows by a cache line of columns.
template <class T> struct byte_product_routine : routine<byte_product_routine<T>> {
  static constexpr const char* name = "integer_matmul";
  static constexpr hash_t attribute = std::is_signed_v<T> ? 1 : 0;
  static constexpr unsigned options = option::multiplies;
  static constexpr index_t item_rows = 192, item_columns = 64;

  static constexpr index_t item_cost(const routine_item& item) {
    return (min(item.rows, index_t{item_rows}) + 8) * item.other * item_columns / 32;
  }
  static constexpr index_t scratch_bytes(const routine_item& item) {
    return (2 + (item.other + 1) / 2) * item_columns * 4;
  }

  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int32_t* result,
                                                                      const std::int32_t* rows, const T* matrix,
                                                                      const std::int32_t* zeros) {
    constexpr int packs = ThreadGroup::registers >= 32 && ThreadGroup::lanes > 1 ? 4 : 2;
    using tall = byte_tile<ThreadGroup, 6, packs>;
    using flat = byte_tile<ThreadGroup, 2, packs>;
    const index_t k = item.other, across = divide_up<index_t>(item.columns, item_columns);
    const index_t top = item.number / across * item_rows, left = item.number % across * item_columns;
    const byte_tile_operands of{result + top * item.columns + left,
                                rows + top * byte_row_words(k),
                                item.scratch_as<std::int32_t>(),
                                min<index_t>(item.rows - top, item_rows),
                                min<index_t>(item.columns - left, item_columns),
                                divide_up<index_t>(k, ThreadGroup::integers::bytes_in_word),
                                item.columns,
                                byte_row_words(k)};
    const index_t panels = divide_up<index_t>(of.columns, tall::width);
    for_each_in_group<ThreadGroup>(0, panels, [&](index_t panel) {
      const index_t first = panel * tall::width;
      pack<ThreadGroup>(of.panels + first * (2 + of.depth), matrix + left + first, zeros + left + first, item,
                        of.columns - first, std::make_integer_sequence<int, packs>{});
    });
    const index_t talls = (of.height + 1) / 6,
                  down = talls + divide_up<index_t>(max<index_t>(of.height - 6 * talls, 0), 2);
    for_each_in_group<ThreadGroup>(0, panels * down, [&](index_t number) {
      const index_t row = number % down, first = number / down * tall::width;
      row < talls ? tall::run(of, 6 * row, first) : flat::run(of, 6 * talls + 2 * (row - talls), first);
    });
  }

 private:
  // Columns from `count` on get any values.
  template <class ThreadGroup, int... P>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static void pack(std::int32_t* panel, const T* from,
                                                               const std::int32_t* zeros, const routine_item& item,
                                                               index_t count, std::integer_sequence<int, P...>) {
    using words = typename ThreadGroup::template pack_of<std::int32_t>;
    using integers = typename ThreadGroup::integers;
    constexpr int lanes = ThreadGroup::lanes, width = sizeof...(P) * lanes, in_word = integers::bytes_in_word;
    constexpr std::int32_t offset = byte_offset<T, -128>, ones = in_word == 4 ? 0x01010101 : 0x00010001;
    const index_t k = item.other, stride = item.columns;
    words sums[] = {(static_cast<void>(P), words(0))...};
    std::int32_t* to = panel + 2 * width;
    for (index_t first = 0; first < k; first += in_word, to += width) {
      const T* source = from + first * stride;
      index_t source_stride = stride;
      T padded[in_word * width];
      if (count < width || first + in_word > k) {
        for (int i = 0; i < in_word * width; ++i)
          padded[i] = i % width < count && first + i / width < k ? source[i / width * stride + i % width] : T(-offset);
        source = padded, source_stride = width;
      }
      for (int i = 0; i < in_word; ++i)
        ThreadGroup::template prefetch<false>(from, (first + i) * stride + item_columns);
      const words fields[] = {interleaved<ThreadGroup>(source + P * lanes, source_stride)...};
      (ThreadGroup::template store<true>(to + P * lanes, fields[P], lanes), ...);
      ((sums[P] = integers::add_bytes(sums[P], ones, fields[P])), ...);
    }
    // Both are negated, as the tiles subtract them.
    (ThreadGroup::template store<true>(panel + width + P * lanes, words(0) - sums[P], lanes), ...);
    for (int j = 0; j < width; ++j) panel[j] = j < count ? static_cast<std::int32_t>(-index_t{zeros[j]} - offset) : 0;
  }

  // A word for each column, of the signed fields of some rows.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto interleaved(const T* from, index_t stride) {
    using words = typename ThreadGroup::template pack_of<std::int32_t>;
    const auto row = [&](int i) {
      return ThreadGroup::template load<true>(reinterpret_cast<const std::uint8_t*>(from + i * stride),
                                              ThreadGroup::lanes)
          .template to<std::int32_t>();
    };
    if constexpr (ThreadGroup::integers::bytes_in_word == 4) {
      const words bytes = row(0) | row(1).shifted_left(8) | row(2).shifted_left(16) | row(3).shifted_left(24);
      return std::is_signed_v<T> ? bytes : bytes ^ words(static_cast<std::int32_t>(0x80808080U));
    } else {
      const words pairs = row(0) | row(1).shifted_left(16);
      return ThreadGroup::integers::signed_low_bytes(std::is_signed_v<T> ? pairs : pairs ^ words(0x00800080));
    }
  }
};

}  // namespace weft::detail
