// The order in which a session runs a program's steps. It is made at run time, where it costs no compile time.
#pragma once

#include <weft/detail/exec/step_tiling.hpp>

namespace weft::detail::plan {

struct stage {
  int step;
  int tile_group = none;
  step_tiling tiling{};
  int sums = none;  // of a product that is cut along its depth: an entry of the arena
};

enum class tiling_purpose : std::uint8_t {
  memory,
  // In a loop's body, whose kernels are too short to share out one by one. Each thread keeps its own rows in its cache.
  threads,
};

// Stages that all run on one slice before any runs on the next. What only they use needs memory for one slice.
struct tile_group {
  int first, end;  // stages
  size units;
  index_t units_per_slice;
  int copies;  // of that memory: more than one if each thread may take slices of its own
  tiling_purpose purpose;
  int block = none;  // the arena's entry for all copies
};

struct execution_order {
  constexpr_vector<stage> stages;
  constexpr_vector<tile_group> tile_groups;
  constexpr_vector<int> home;  // of each buffer: the one band that uses it, or `none`

  // The steps in their own order.
  WEFT_DETAIL_COLD explicit execution_order(const program_tables& program) : home(length_of(program.buffers), none) {
    for (int s = 0; s < length_of(program.steps); ++s) stages.push({s});
  }
};

// The first and the end of the accesses that a stage uses, counted within its step.
struct access_range {
  int first, end;

  constexpr access_range(const step& s, tiling_kind kind)
      : first(kind == tiling_kind::depth ? s.loop_accesses : 0),
        end(kind == tiling_kind::epilogue ? s.loop_accesses : s.accesses) {}
};

}  // namespace weft::detail::plan
