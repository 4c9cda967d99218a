// How one program runs in one size class: the order of its steps, its tiles, and the places of its temporaries.
#pragma once

#include <weft/detail/exec/aliasing.hpp>
#include <weft/detail/exec/compiled_program.hpp>

namespace weft::detail::exec {

// In the arena's block, the shared scratch memory follows the temporaries, and each thread's own follows that.
struct program_layout {
  constexpr_vector<index_t> capacities;  // of the symbols
  const loop_tiling* outer_tiling;       // null unless the program is the body of a loop in a tile group
  execution_order order;
  arena_layout arena;
  owned<alias_analysis> aliases;
  owned<tile_runner> tiles;  // null unless the CPU has tile groups to run
  kernel::workspace scratch;
  index_t thread_bytes = 0;  // see tile_group_context
  index_t bytes = 0;         // of the block
  bool has_reserved_calls = false;

  WEFT_DETAIL_COLD program_layout(const plan::program_tables& program, const size_class& sizes,
                                  const loop_tiling* outer)
      : capacities(sizes.capacities(program)), outer_tiling(outer), order(program) {}

  // What kernel::compiled::need is given, which does not shrink when a size grows.
  [[nodiscard]] WEFT_DETAIL_COLD constexpr_vector<index_t> largest_sizes(const plan::program_tables& program) const {
    constexpr_vector<index_t> all;
    for (const plan::size s : program.sizes) all.push(evaluate(s, capacities.begin()));
    return all;
  }
};

}  // namespace weft::detail::exec
