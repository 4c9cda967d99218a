// Places a program's temporaries in one block, so that those whose lifetimes do not meet share memory. The session
// calls this once for each program and size class, at run time, where it costs microseconds and not compile time.
// Only a static session calls it inside the compiler.
#pragma once

#include <utility>
#include <weft/detail/exec/execution_order.hpp>

namespace weft::detail::exec {

inline constexpr index_t buffer_alignment = 64;

struct lifetime {
  int first = none, last = none;  // stages
  index_t bytes = 0;
  index_t offset = 0;
  bool per_layer = false;
  int phase = 0;  // see phase_at
};

struct arena_layout {
  constexpr_vector<lifetime> buffers;  // the program's, then the tile groups' blocks and the gemms' accumulators
  index_t bytes = 0;
  index_t layer_stride = 0;  // in the body of a tiled loop: from one layer's `per_layer` entries to the next one's
};

// A `take` changes the layout in the middle of a run. What exists by then must stay where it is, so the place of a
// buffer may not depend on those that begin after a later call.
constexpr int phase_at(const plan::program_tables& program, const execution_order& order, int stage_number) {
  int calls = 0;
  for (int at = 0; !program.taken.empty() && at < stage_number; ++at)
    calls += program.steps[order.stages[at].step].kind == plan::step_kind::call ? 1 : 0;
  return calls;
}

// For a gemm with a batch of 1.
inline index_t accumulator_bytes(const plan::program_tables& program, const plan::step& s, const index_t* symbols) {
  const dtype type = widened_type(program.buffers[program.accesses[s.first_access + s.loop_accesses].buffer].type);
  const plan::gemm_shape<plan::size> gemm = program.sizes_of(s).gemm();
  return evaluate(gemm.m, symbols) * round_up(evaluate(gemm.n, symbols), plan::widest_pack) * size_of(type);
}

// What a tile group shares with other stages lives through all of it.
WEFT_DETAIL_COLD constexpr constexpr_vector<lifetime> find_lifetimes(const plan::program_tables& program,
                                                                     const index_t* capacities,
                                                                     const execution_order& order) {
  constexpr_vector<lifetime> lives;
  for (const plan::buffer& b : program.buffers)
    lives.push({.bytes = round_up(evaluate(b.count, capacities) * size_of(b.type), buffer_alignment)});
  for (int at = 0; at < order.stages.size(); ++at) {
    const stage& current = order.stages[at];
    const auto touch = [&](int buffer) {
      const bool shared = current.tile_group != none && order.group_of[buffer] == none;
      if (lives[buffer].first == none) lives[buffer].first = shared ? order.tile_groups[current.tile_group].first : at;
      lives[buffer].last = shared ? order.tile_groups[current.tile_group].end - 1 : at;
    };
    for (const plan::access& a : accesses_of(program, current)) touch(a.buffer);
    for (int g = program.steps[current.step].guard; g > always; g = program.guards[g].otherwise) {
      for (int path = g; path != always; path = program.guards[path].parent) touch(program.guards[path].predicate);
    }
  }
  for (lifetime& life : lives) life.phase = phase_at(program, order, life.first);
  return lives;
}

// Within a phase the largest first, each at the lowest offset that is free for its whole life. Returns the bytes that
// they take together.
WEFT_DETAIL_COLD constexpr index_t place(constexpr_vector<lifetime>& lives, constexpr_vector<int>& entries) {
  const auto precedes = [](const lifetime& a, const lifetime& b) {
    return a.phase != b.phase ? a.phase < b.phase : a.bytes > b.bytes;
  };
  for (int i = 1; i < entries.size(); ++i) {
    for (int at = i; at > 0 && precedes(lives[entries[at]], lives[entries[at - 1]]); --at)
      std::swap(entries[at], entries[at - 1]);
  }
  index_t bytes = 0;
  constexpr_vector<int> by_offset;
  for (const int entry : entries) {
    lifetime& life = lives[entry];
    if (life.first == none) continue;
    for (const int placed : by_offset) {
      const lifetime& other = lives[placed];
      if (other.last < life.first || life.last < other.first) continue;
      if (life.offset + life.bytes <= other.offset) break;
      life.offset = max(life.offset, other.offset + other.bytes);
    }
    bytes = max(bytes, life.offset + life.bytes);
    for (int at = by_offset.push(entry); at > 0 && life.offset < lives[by_offset[at - 1]].offset; --at)
      std::swap(by_offset[at], by_offset[at - 1]);
  }
  return bytes;
}

// All in one block.
WEFT_DETAIL_COLD constexpr arena_layout place_temporaries(const plan::program_tables& program,
                                                          constexpr_vector<lifetime> lives) {
  arena_layout layout{std::move(lives)};
  constexpr_vector<int> temporaries;
  for (int b = 0; b < length_of(program.buffers); ++b) {
    if (program.buffers[b].where == plan::storage::arena) temporaries.push(b);
  }
  layout.bytes = place(layout.buffers, temporaries);
  return layout;
}

// For an order without tile groups.
constexpr arena_layout place_in_arena(const plan::program_tables& program, const index_t* capacities,
                                      const execution_order& order) {
  return place_temporaries(program, find_lifetimes(program, capacities, order));
}

}  // namespace weft::detail::exec
