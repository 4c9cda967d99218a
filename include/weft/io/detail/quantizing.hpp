// Quantizes a matrix of a file for a quantized variable, a panel at a time.
#pragma once

#include <cmath>
#include <string>
#include <vector>
#include <weft/detail/plan/tables.hpp>
#include <weft/files/detail/array_in_file.hpp>
#include <weft/ops/quantized/detail/block.hpp>

namespace weft::detail {

// Returns whether all elements were finite.
template <int Bits> bool quantize_into(std::byte* memory, const foreign_array& matrix) {
  const index_t rows = matrix.sizes[0], columns = matrix.sizes[1];
  const size_list strides = matrix.strides.empty() ? matrix.row_major_strides() : matrix.strides;
  std::vector<float> panel(static_cast<std::size_t>(rows * quantized_panel));
  auto* block = reinterpret_cast<quantized_block<Bits>*>(memory);
  bool is_finite = true;
  for (index_t first = 0; first < columns && rows > 0; first += quantized_panel) {
    const index_t width = min<index_t>(quantized_panel, columns - first);
    convert({matrix.type, {rows, width}, matrix.data + first * strides[1] * matrix.type.bytes, strides}, dtype::float32,
            panel.data());
    for (index_t row = 0; row < rows; row += quantized_group, ++block) {
      quantize_block(*block, panel.data(), width, row, rows, width);
      for (const float scale : block->scales) is_finite = is_finite && std::isfinite(scale);
    }
  }
  return is_finite;
}

// Replaces a matrix of reals by its blocks, which `memory` then holds. Gives why that cannot be, or an empty string.
inline std::string quantize_for(const plan::variable_entry& layer, foreign_array& value, memory_block& memory) {
  const expected_array expected{.type = dtype::float32, .shape = layer.quantizes, .rounding = io::rounded};
  if (std::string problem = expected.problem(value); !problem.empty() || value.data == nullptr) return problem;
  foreign_array blocks{.type = foreign_type_of(layer.type), .sizes = sizes_of(*layer.shape)};
  memory_block filled = allocate(blocks.count());
  const bool has_4_bits = blocks.sizes.back() == sizeof(quantized_block<4>);
  if (!(has_4_bits ? quantize_into<4>(filled.get(), value) : quantize_into<8>(filled.get(), value)))
    return "has an element that is not finite in float32, so it cannot be quantized";
  blocks.data = reinterpret_cast<const char*>(filled.get());
  value = std::move(blocks);
  memory = std::move(filled);
  return {};
}

}  // namespace weft::detail
