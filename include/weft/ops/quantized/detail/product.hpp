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
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void round_group(rounded_group<Bits>& to, const float* from) {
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

// Of [height, groups] by two panels of the matrix.
template <int Bits> struct tile_operands {
  float* result;  // at the first row
  const rounded_group<Bits>* rows;
  const quantized_block<Bits>* matrix;
  index_t height, groups, columns;
  index_t firsts[2];  // the first column of each panel. The second may lie beyond the matrix.
};

// Keeps Rows by Packs sums in registers, through all groups. Its packs run through one panel, and on into the other.
template <class ThreadGroup, int Bits, int Rows, int Packs, class = std::make_integer_sequence<int, Rows * Packs>,
          class = std::make_integer_sequence<int, Packs>>
struct product_tile;

template <class ThreadGroup, int Bits, int Rows, int Packs, int... I, int... P>
struct product_tile<ThreadGroup, Bits, Rows, Packs, std::integer_sequence<int, I...>,
                    std::integer_sequence<int, P...>> {
  using block = quantized_block<Bits>;
  using floats = typename ThreadGroup::template pack_of<float>;
  using words = typename ThreadGroup::template pack_of<std::int32_t>;
  using integers = typename ThreadGroup::integers;
  static constexpr int lanes = ThreadGroup::lanes, width = Packs * lanes, panel = quantized_panel;
  static_assert(panel % width == 0 || width == 2 * panel);

  // From the place `left` among the two panels' columns on.
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static void run(const tile_operands<Bits>& of, index_t top,
                                                              index_t left) {
    const index_t groups = of.groups, place = width < panel ? left % panel : 0;
    const index_t firsts[] = {left < panel ? of.firsts[0] : of.firsts[1], of.firsts[1]};
    if (firsts[0] >= of.columns) return;
    const block* const panels[] = {of.matrix + firsts[0] / panel * groups,
                                   of.matrix + min(firsts[1], of.columns - 1) / panel * groups};
    floats totals[] = {(static_cast<void>(I), floats(0))...};
    for (index_t group = 0; group < groups; ++group) {
      const rounded_group<Bits>* const x[] = {(of.rows + min(top + I / Packs, of.height - 1) * groups + group)...};
      const std::int32_t* const codes[] = {(panels[P * lanes / panel][group].codes[0] + place + P * lanes % panel)...};
      if constexpr (Rows <= 2) prefetch_after(panels[0] + group), prefetch_after(panels[width > panel ? 1 : 0] + group);
      words sums[] = {words(Bits == 4 ? 0 : x[I]->offset)...};
      add_words(sums, x, codes, std::make_integer_sequence<int, block::words>{});
      if constexpr (Bits == 4) ((sums[I] = integers::add_partial(words(x[I]->offset), sums[I])), ...);
      const floats scales[] = {ThreadGroup::template load_widened<true>(
          panels[P * lanes / panel][group].scales + place + P * lanes % panel, lanes)...};
      ((totals[I] = fma(sums[I].template to<float>(), scales[I % Packs] * floats(x[I]->scale), totals[I])), ...);
    }
    (store(of, top + I / Packs, firsts[I % Packs * lanes / panel] + place + I % Packs * lanes % panel, totals[I]), ...);
  }

 private:
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void prefetch_after(const block* here) {
    constexpr index_t ahead = 1024, line = 64;
    for (index_t at = 0; at < index_t{sizeof(block)}; at += line)
      ThreadGroup::template prefetch<true>(here, ahead + at);
  }

  template <int... W>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void add_words(words* sums, const rounded_group<Bits>* const* x,
                                                                  const std::int32_t* const* codes,
                                                                  std::integer_sequence<int, W...>) {
    (add_word<W>(sums, x, codes), ...);
  }

  template <int Word>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void add_word(words* sums, const rounded_group<Bits>* const* x,
                                                                 const std::int32_t* const* codes) {
    const words both[] = {ThreadGroup::template load<true>(codes[P] + Word * panel, lanes)...};
    const words mask = std::int32_t{block::mask};
    ((sums[I] = add_half(sums[I], both[I % Packs] & mask, x[I]->words[2 * Word])), ...);
    ((sums[I] = add_half(sums[I], both[I % Packs].shifted_right(Bits) & mask, x[I]->words[2 * Word + 1])), ...);
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static words add_half(words sum, words codes, std::int32_t factors) {
    if constexpr (Bits == 4) {
      return integers::add_quads(sum, codes, factors);
    } else {
      return integers::add_pairs(sum, codes, factors);
    }
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void store(const tile_operands<Bits>& of, index_t row,
                                                              index_t column, floats total) {
    if (row >= of.height || column >= of.columns) return;
    float* const to = of.result + row * of.columns + column;
    column + lanes <= of.columns ? ThreadGroup::template store<true>(to, total, lanes)
                                 : ThreadGroup::template store<false>(to, total, static_cast<int>(of.columns - column));
  }
};

// Of [item.rows, item.other] by [item.other, item.columns]. An item is a block of rows, which stay in the cache for the
// next item, by a panel from each half of the matrix. A single row waits for memory, and a processor fetches those two
// streams a third faster than one.
template <int Bits> struct quantized_product_routine : routine<quantized_product_routine<Bits>> {
  static constexpr const char* name = "quantized_matmul";
  static constexpr hash_t attribute = Bits;
  static constexpr unsigned options = option::multiplies;
  static constexpr index_t item_rows = 64, item_columns = 2 * quantized_panel;

  static constexpr index_t item_cost(const routine_item& item) {
    return min(max<index_t>(item.rows, 4), index_t{item_rows}) * item.other * item_columns / 16;
  }

  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, float* result,
                                                                      const std::int32_t* rows,
                                                                      const std::uint8_t* matrix) {
    const index_t groups = divide_up<index_t>(item.other, quantized_group),
                  across = divide_up<index_t>(item.columns, item_columns);
    const index_t top = item.number / across * item_rows, left = item.number % across * quantized_panel;
    const tile_operands<Bits> operands{result + top * item.columns,
                                       reinterpret_cast<const rounded_group<Bits>*>(rows) + top * groups,
                                       reinterpret_cast<const quantized_block<Bits>*>(matrix),
                                       min<index_t>(item.rows - top, item_rows),
                                       groups,
                                       item.columns,
                                       {left, left + across * quantized_panel}};
    constexpr int lanes = ThreadGroup::lanes, both_panels = lanes == 1 ? 1 : item_columns / lanes;
    if (operands.height == 1) return in_tiles<ThreadGroup, 1, both_panels>(operands);
    operands.height == 2 ? in_tiles<ThreadGroup, 2, min(both_panels, 4)>(operands)
                         : in_tiles<ThreadGroup, 4, 2>(operands);
  }

 private:
  template <class ThreadGroup, int Rows, int Packs>
  WEFT_DETAIL_IN_KERNELS static void in_tiles(const tile_operands<Bits>& operands) {
    using tile = product_tile<ThreadGroup, Bits, Rows, Packs>;
    constexpr index_t wide = item_columns / tile::width;
    for_each_in_group<ThreadGroup>(0, divide_up<index_t>(operands.height, Rows) * wide, [&](index_t number) {
      tile::run(operands, number / wide * Rows, number % wide * tile::width);
    });
  }
};

}  // namespace weft::detail
