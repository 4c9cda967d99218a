// The product of rows of floats and a quantized matrix, as two routines. The first rounds each group of a row to
// integers of twice the matrix's bits, so that this adds little to the matrix's own error. The second multiplies
// integers, and scales each group's sum.
#pragma once

#include <type_traits>
#include <utility>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/quantized/detail/block.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail {

// A group of a row. Each word meets one half of a word of the matrix.
template <int Bits> struct rounded_group {
  using field = std::conditional_t<Bits == 4, std::uint8_t, std::uint16_t>;
  static constexpr float highest = Bits == 4 ? 127 : 32767;

  std::int32_t words[2 * quantized_block<Bits>::words];
  std::int32_t offset;  // the sum of the integers, times minus the matrix's zero
  float scale;
};

// An item is a row of `item.rows` elements.
template <int Bits> struct round_rows_routine : routine<round_rows_routine<Bits>> {
  static constexpr const char* name = "round_rows";
  static constexpr hash_t attribute = Bits;

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int32_t* result, const float* rows) {
    const index_t groups = divide_up<index_t>(item.rows, quantized_group);
    auto* const rounded = reinterpret_cast<rounded_group<Bits>*>(result) + item.number * groups;
    for_each_in_group<ThreadGroup>(0, groups, [&](index_t group) {
      const index_t first = group * quantized_group, count = item.rows - first;
      const float* const from = rows + item.number * item.rows + first;
      if (count >= quantized_group) return round_group<ThreadGroup>(rounded[group], from);
      float padded[quantized_group];
      for (index_t i = 0; i < quantized_group; ++i) padded[i] = i < count ? from[i] : 0;
      round_group<ThreadGroup>(rounded[group], padded);
    });
  }

 private:
  // An element that is not finite leaves a scale that is not.
  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static void round_group(rounded_group<Bits>& to, const float* from) {
    using floats = typename ThreadGroup::template pack_of<float>;
    using words = typename ThreadGroup::template pack_of<std::int32_t>;
    using field = typename rounded_group<Bits>::field;
    constexpr int lanes = ThreadGroup::lanes;
    constexpr float highest = rounded_group<Bits>::highest, shifter = 0x1.8p23F;
    floats largest = 0x1p-110F;  // whose inverse, times `highest`, is finite
    for (int i = 0; i < quantized_group; i += lanes)
      largest = greatest(largest, abs(ThreadGroup::template load<true>(from + i, lanes)));
    const float magnitude = ThreadGroup::template reduce<max_reducer>(largest);
    words sum = 0;
    for (int i = 0; i < quantized_group; i += lanes) {
      const floats steps = ThreadGroup::template load<true>(from + i, lanes) * floats(highest / magnitude);
      const words integers = (steps + floats(shifter) - floats(shifter)).template to<std::int32_t>();
      sum = sum + integers;
      ThreadGroup::template store<true>(reinterpret_cast<field*>(to.words) + i,
                                        (integers & words((1 << (2 * Bits)) - 1)).template to<field>(), lanes);
    }
    to.offset = ThreadGroup::template reduce<sum_reducer>(sum * words(-quantized_block<Bits>::zero));
    to.scale = magnitude / highest;
  }
};

// Keeps Rows by two packs of sums in registers, through all groups.
template <class ThreadGroup, int Bits, int Rows, class = std::make_integer_sequence<int, 2 * Rows>> struct product_tile;

template <class ThreadGroup, int Bits, int Rows, int... I>
struct product_tile<ThreadGroup, Bits, Rows, std::integer_sequence<int, I...>> {
  using block = quantized_block<Bits>;
  using floats = typename ThreadGroup::template pack_of<float>;
  using words = typename ThreadGroup::template pack_of<std::int32_t>;
  using integers = typename ThreadGroup::integers;
  static constexpr int lanes = ThreadGroup::lanes;

  // `rows` and `result` are at the tile's first row, and `height` of them exist.
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static void run(float* result, const rounded_group<Bits>* rows, index_t height,
                                         const block* matrix, index_t groups, index_t column, index_t columns, bool is_first) {
    const index_t second = column + lanes < columns ? column + lanes : column;
    const block* const panels[] = {matrix + column / quantized_panel * groups, matrix + second / quantized_panel * groups};
    const index_t places[] = {column % quantized_panel, second % quantized_panel};
    floats totals[] = {(static_cast<void>(I), floats(0))...};
    for (index_t group = 0; group < groups; ++group) {
      if (is_first) prefetch_after(panels[0] + group, panels[1] + group);
      const rounded_group<Bits>* const x[] = {(rows + min<index_t>(I / 2, height - 1) * groups + group)...};
      words sums[] = {words(Bits == 4 ? 0 : x[I]->offset)...};
      add_words(sums, x, panels[0][group].codes[0] + places[0], panels[1][group].codes[0] + places[1],
                std::make_integer_sequence<int, block::words>{});
      if constexpr (Bits == 4) ((sums[I] = integers::add_partial(words(x[I]->offset), sums[I])), ...);
      const floats scales[] = {ThreadGroup::template load_widened<true>(panels[0][group].scales + places[0], lanes),
                               ThreadGroup::template load_widened<true>(panels[1][group].scales + places[1], lanes)};
      ((totals[I] = fma(sums[I].template to<float>(), scales[I % 2] * floats(x[I]->scale), totals[I])), ...);
    }
    (store(result, I / 2, height, column + I % 2 * lanes, columns, totals[I]), ...);
  }

 private:
  template <int... W> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void add_words(
      words* sums, const rounded_group<Bits>* const* x, const std::int32_t* first, const std::int32_t* second,
      std::integer_sequence<int, W...>) {
    ((add_half<W, 0>(sums, x, first, second), add_half<W, 1>(sums, x, first, second)), ...);
  }

  template <int Word, int Half> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void add_half(
      words* sums, const rounded_group<Bits>* const* x, const std::int32_t* first, const std::int32_t* second) {
    const words codes[] = {codes_at<Half>(first + Word * quantized_panel), codes_at<Half>(second + Word * quantized_panel)};
    if constexpr (Bits == 4) {
      ((sums[I] = integers::add_quads(sums[I], codes[I % 2], words(x[I]->words[2 * Word + Half]))), ...);
    } else {
      ((sums[I] = integers::add_pairs(sums[I], codes[I % 2], words(x[I]->words[2 * Word + Half]))), ...);
    }
  }

  template <int Half> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static words codes_at(const std::int32_t* at) {
    return ThreadGroup::template load<true>(at, lanes).shifted_right(Half * Bits) & words(std::int32_t{block::mask});
  }

  // The first tile of a panel takes it from memory. A processor's own prefetching stops at each page.
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void prefetch_after(const block* first, const block* second) {
    constexpr index_t distance = 4096, line = 64;
    for (index_t at = distance; at < distance + index_t{sizeof(block)}; at += line) {
      ThreadGroup::prefetch(first, at);
      if constexpr (lanes == quantized_panel) ThreadGroup::prefetch(second, at);
    }
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void store(float* result, index_t row, index_t height, index_t column,
                                                              index_t columns, floats total) {
    if (row >= height || column >= columns) return;
    float* const to = result + row * columns + column;
    column + lanes <= columns ? ThreadGroup::template store<true>(to, total, lanes)
                              : ThreadGroup::template store<false>(to, total, static_cast<int>(columns - column));
  }
};

// Of [item.rows, item.other] by [item.other, item.columns]. An item is a block of the result, whose rows stay in the
// cache for the next item.
template <int Bits> struct quantized_product_routine : routine<quantized_product_routine<Bits>> {
  static constexpr const char* name = "quantized_matmul";
  static constexpr hash_t attribute = Bits;
  static constexpr unsigned options = option::multiplies;
  static constexpr index_t item_rows = 64, item_columns = 2 * quantized_panel;

  // One row alone waits for memory as long as four take.
  static constexpr index_t item_cost(const routine_item& item) {
    return min(max<index_t>(item.rows, 4), index_t{item_rows}) * item.other * item_columns / 16;
  }

  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, float* result,
                                                                      const std::int32_t* rows, const std::uint8_t* matrix) {
    constexpr index_t tile_rows = 4, tile_columns = 2 * ThreadGroup::lanes;
    const index_t groups = divide_up<index_t>(item.other, quantized_group), across = divide_up<index_t>(item.columns, item_columns);
    const index_t top = item.number / across * item_rows, left = item.number % across * item_columns;
    const index_t tall = divide_up<index_t>(min<index_t>(item.rows - top, item_rows), tile_rows);
    const index_t wide = divide_up<index_t>(min<index_t>(item.columns - left, item_columns), tile_columns);
    const auto* const blocks = reinterpret_cast<const quantized_block<Bits>*>(matrix);
    for_each_in_group<ThreadGroup>(0, tall * wide, [&](index_t tile) {
      const index_t row = top + tile % tall * tile_rows, column = left + tile / tall * tile_columns, height = item.rows - row;
      const auto multiply = [&](auto kernel) {
        kernel.run(result + row * item.columns, reinterpret_cast<const rounded_group<Bits>*>(rows) + row * groups, height,
                   blocks, groups, column, item.columns, row == top);
      };
      if (height == 1) return multiply(product_tile<ThreadGroup, Bits, 1>{});
      height == 2 ? multiply(product_tile<ThreadGroup, Bits, 2>{}) : multiply(product_tile<ThreadGroup, Bits, tile_rows>{});
    });
  }
};

}  // namespace weft::detail
