// The interface between the drivers, which are compiled once, and the code that is compiled for each kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/detail/cpu/interval.hpp>
#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/plan/kernel_shape.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::cpu_backend {

// A rectangle of a kernel's iteration space, and the memory that its loops use there.
struct kernel_tile {
  const std::uint64_t* uniforms;  // the values of section 0, which the prologue has computed
  index_t first_row, end_row;
  index_t first_column, end_column;
  std::byte* scratch = nullptr;              // the worker's
  std::byte* const* accumulators = nullptr;  // each at column 0
  const std::byte* gemm_result = nullptr;    // for an epilogue: C at the tile's first row and column
  index_t gemm_ld = 0;                       // its leading dimension
  bool streaming_stores = false;             // contiguous stores may be non-temporal
  // Where rows are reduced across:
  index_t group_rows = 0;  // so many make one row of results. Several groups need a tile of whole rows.
  index_t way_mask = 0;    // a row adds to the accumulators that lie (its number & way_mask) * way_pitch further on
};

// How many rows are reduced across in one block. Blocks are combined pairwise.
inline constexpr index_t min_block_rows = 64;
constexpr index_t block_rows(index_t width) { return width <= 64 ? 4 * min_block_rows : min_block_rows; }

// Narrow rows take turns among several sets of accumulators, so that none waits for the store of the row before.
inline constexpr index_t way_pitch = 64;

// The tile on which a gemm's epilogue reads `c`.
template <class T> WEFT_DETAIL_INLINE kernel_tile epilogue_tile(const std::uint64_t* uniforms, interval rows,
                                                                interval columns, const T* c, index_t ldc) {
  return {.uniforms = uniforms,
          .first_row = rows.first,
          .end_row = rows.end,
          .first_column = columns.first,
          .end_column = columns.end,
          .gemm_result = reinterpret_cast<const std::byte*>(c),
          .gemm_ld = ldc};
}

// A reduction that is finished after the kernel's loops, as functions over arrays of accumulators.
struct accumulator_code {
  int access;  // of the result
  index_t element_size;
  void (*clear)(std::byte* accumulators, index_t count);
  void (*merge)(std::byte* accumulators, const std::byte* others, index_t count);
  void (*finish)(std::byte* accumulators, index_t count, index_t terms);
};

// A node brings its own instruction, and at most a load for each operand and a store.
inline constexpr int max_uniforms = plan::max_fused_nodes * (plan::max_arity + 2);

// A row that is kept for a later pass, padded so that it is always moved in whole packs.
constexpr index_t kept_row_bytes(index_t length) { return (round_up<index_t>(length, 16) + 16) * 8; }

inline void no_prologue(const kernel::launch&, std::uint64_t*) {}

// One compiled kernel. The prologue runs once for each launch, and the body once for each tile.
struct loop_code {
  void (*prologue)(const kernel::launch&, std::uint64_t* uniforms);
  void (*body)(const kernel::launch&, const kernel_tile&);
  const accumulator_code* accumulators;
  int accumulator_count;
  int kept_rows;
  int cost;          // roughly, in vector instructions for each element
  bool only_stores;  // a gemm's epilogue that does nothing else
  bool may_stream;
};

}  // namespace weft::detail::cpu_backend
