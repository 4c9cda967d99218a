// How the drivers, which are compiled once, call the code that is compiled for each kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/plan/kernel_shape.hpp>

namespace weft::detail::cpu_backend {

using kernel::launch;

// Some columns of some rows of a kernel's range.
struct tile {
  const std::uint64_t* uniforms;
  index_t first_row, end_row;
  index_t first_column, end_column;
  std::byte* scratch = nullptr;
  std::byte* const* accumulators = nullptr;  // each at column 0
  const std::byte* product = nullptr;        // at the tile's first row and column
  index_t product_stride = 0;
  bool streams = false;  // contiguous stores may go past the caches
};

// A reduction that is finished after the kernel's loops, as functions over arrays.
struct accumulator_code {
  int access;
  index_t element_size;
  void (*clear)(std::byte* totals, index_t count);
  void (*merge)(std::byte* totals, const std::byte* others, index_t count);
  void (*finish)(std::byte* totals, index_t count, index_t terms);
};

// A node brings its own instruction, and at most a load for each operand and a store.
inline constexpr int most_uniforms = plan::most_nodes * (plan::max_arity + 2);

// A row that is kept for a later pass, padded so that it is always moved in whole packs.
inline index_t kept_row_bytes(index_t length) { return (round_up<index_t>(length, 16) + 16) * 8; }

inline void no_prologue(const launch&, std::uint64_t*) {}

struct loop_code {
  void (*prologue)(const launch&, std::uint64_t* uniforms);
  void (*body)(const launch&, const tile&);
  const accumulator_code* accumulators;
  int accumulator_count;
  int kept_rows;
  int cost;          // roughly, in vector instructions for each element
  bool only_stores;  // a product's epilogue that does nothing else
  bool may_stream;
};

}  // namespace weft::detail::cpu_backend
