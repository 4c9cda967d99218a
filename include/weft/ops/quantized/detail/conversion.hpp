// The routines from a matrix of floats to its quantized blocks, and back.
#pragma once

#include <weft/graph/detail/routine.hpp>
#include <weft/ops/quantized/detail/block.hpp>

namespace weft::detail {

// An item is a panel of a matrix [item.rows, item.other].
template <int Bits> struct quantize_routine : routine<quantize_routine<Bits>> {
  static constexpr const char* name = "quantize";
  static constexpr hash_t attribute = Bits;

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::uint8_t* result, const float* matrix) {
    const index_t groups = divide_up<index_t>(item.rows, quantized_group), first = item.number * quantized_panel;
    auto* const blocks = reinterpret_cast<quantized_block<Bits>*>(result) + item.number * groups;
    for_each_in_group<ThreadGroup>(0, groups, [&](index_t group) {
      quantize_block(blocks[group], matrix + first, item.other, group * quantized_group, item.rows, item.other - first);
    });
  }
};

// An item is one of the listed columns of a matrix [item.rows, item.other], which becomes a row. One that is outside
// the matrix gives zeros.
template <int Bits> struct dequantize_routine : routine<dequantize_routine<Bits>> {
  static constexpr const char* name = "dequantize";
  static constexpr hash_t attribute = Bits;

  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, float* result,
                                                                      const std::uint8_t* matrix,
                                                                      const std::int64_t* columns) {
    const index_t groups = divide_up<index_t>(item.rows, quantized_group), column = columns[item.number];
    const bool exists = column >= 0 && column < item.other;
    const auto* const blocks = reinterpret_cast<const quantized_block<Bits>*>(matrix);
    float* const row = result + item.number * item.rows;
    for_each_in_group<ThreadGroup>(0, groups, [&](index_t group) {
      const index_t first = group * quantized_group;
      for (int i = 0; i < quantized_group && first + i < item.rows; ++i) {
        row[first + i] = exists ? blocks[column / quantized_panel * groups + group].value(
                                      i, static_cast<int>(column % quantized_panel))
                                : 0;
      }
    });
  }
};

}  // namespace weft::detail
