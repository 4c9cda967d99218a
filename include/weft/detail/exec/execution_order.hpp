// The order in which a session runs a program's steps, for one size class. It is made at run time, where it costs no
// compile time.
#pragma once

#include <weft/detail/exec/loop_signature.hpp>
#include <weft/detail/exec/step_tiling.hpp>

namespace weft::detail::exec {

// A step, or one of the two parts of a gemm that is split along k.
struct stage {
  int step;
  int tile_group = none;
  step_tiling tiling{};
  int accumulator = none;  // of such a gemm: an entry of the arena
};

enum class tiling_purpose : std::uint8_t {
  memory,
  // In a loop's body, whose kernels are too short to share out one by one. Each thread keeps its own rows in its cache.
  threads,
};

// Stages that all run on one tile before any runs on the next. What only they use needs memory for one tile.
struct tile_group {
  int first = 0, end = 0;              // stages
  plan::size units = plan::unit_size;  // see step_tiling
  index_t units_per_tile = 1;
  int copies = 1;  // of that memory: more than one if each thread may take tiles of its own
  tiling_purpose purpose = tiling_purpose::memory;
  int block = none;  // the arena's entry for all copies
};

// How much of a loop's operand or result there is when a tile runs.
enum class availability : std::uint8_t { whole, one_tile, with_last_tile };

// How the body of a `repeat` runs inside a tile group of the program around it. Steps, buffers and sizes are the
// body's.
struct loop_tiling {
  constexpr_vector<stage> before;  // run whole, for every tile
  constexpr_vector<stage> inside;
  constexpr_vector<stage> after;          // run whole, with the last tile
  constexpr_vector<int> tile_buffers;     // that hold one tile
  constexpr_vector<availability> arrays;  // for each of the loop's operands, then each of its results
  index_t layers = 0;
  index_t accumulator_bytes = 0;  // of all that waits for the last tile, in all layers
  index_t peak_bytes = 0;         // of the tile buffers, untiled
  index_t max_tiles = 0;
  plan::size units = plan::zero_size;
  index_t units_per_tile = 0;
};

// What the session asks of the tiling.
struct tiling_request {
  const size_class& sizes;
  index_t slice_bytes = 0;  // see session_options
  int threads = 1;
  list_view<tileable_loop> loops{};    // for each kernel IR, or empty
  const loop_tiling* outer = nullptr;  // if the program is the body of a loop in a tile group
};

struct execution_order {
  constexpr_vector<stage> stages;
  constexpr_vector<tile_group> tile_groups;
  constexpr_vector<int> group_of;              // of each buffer: the tile group for which it holds one tile, or `none`
  constexpr_vector<owned<loop_tiling>> loops;  // for each step; null unless it is a loop in a tile group

  // The steps in their own order.
  WEFT_DETAIL_COLD constexpr explicit execution_order(const plan::program_tables& program)
      : group_of(length_of(program.buffers), none), loops(length_of(program.steps)) {
    for (int s = 0; s < length_of(program.steps); ++s) stages.push({s});
  }

  WEFT_DETAIL_COLD void add_group(const constexpr_vector<stage>& members, const constexpr_vector<int>& tile_buffers,
                                  tile_group group) {
    group.first = stages.size();
    group.end = group.first + members.size();
    const int number = tile_groups.push(group);
    for (const stage& member : members)
      stages.push({.step = member.step, .tile_group = number, .tiling = member.tiling});
    for (const int buffer : tile_buffers) group_of[buffer] = number;
  }
};

// The first and the end of the accesses that a stage uses, counted within its step.
struct access_range {
  int first, end;

  constexpr access_range(const plan::step& s, tiling_kind kind)
      : first(kind == tiling_kind::split_k ? s.loop_accesses : 0),
        end(kind == tiling_kind::epilogue ? s.loop_accesses : s.accesses) {}
};

constexpr list_view<plan::access> accesses_of(const plan::program_tables& program, const stage& part) {
  const plan::step& s = program.steps[part.step];
  const access_range range(s, part.tiling.kind);
  return program.accesses.part(s.first_access + range.first, range.end - range.first);
}

// Whether the step has a check.
constexpr bool may_fail(const plan::program_tables& program, int step) {
  const bool is_last = step + 1 == length_of(program.steps);
  return program.steps[step].first_check != (is_last ? length_of(program.checks) : program.steps[step + 1].first_check);
}

// Whether every step runs, as a kernel, and none can fail.
inline bool is_straight_line(const plan::program_tables& program) {
  for (const plan::step& s : program.steps) {
    if (s.kind == plan::step_kind::call || s.guard != always) return false;
  }
  return program.checks.empty();
}

}  // namespace weft::detail::exec
