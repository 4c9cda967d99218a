// Places a program's temporaries in one block, so that those whose lifetimes do not meet share memory. The session
// calls this once for each program, at run time, where it costs microseconds and not compile time.
#pragma once

#include <utility>
#include <weft/detail/exec/execution_order.hpp>

namespace weft::detail::plan {

inline constexpr index_t buffer_alignment = 64;

// In stages.
struct lifetime {
  int first = none;
  int last = none;
  index_t bytes = 0;
  index_t offset = 0;
};

struct arena_layout {
  constexpr_vector<lifetime> buffers;
  index_t bytes = 0;
};

// Sizes are taken at the bounds of the run-time extents.
constexpr constexpr_vector<index_t> symbol_bounds(const program_tables& program) {
  constexpr_vector<index_t> bounds;
  for (const symbol* s : program.symbols) bounds.push(s->bound);
  return bounds;
}

// Of all the sums of a product of one matrix.
inline index_t sums_bytes(const program_tables& program, const step& s, const index_t* symbols) {
  const dtype type = program.buffers[program.accesses[s.first_access + s.loop_accesses].buffer].type;
  return evaluate(program.sizes[s.first_geometry + 1], symbols) *
         round_up(evaluate(program.sizes[s.first_geometry + 3], symbols), widest_pack) * size_of(type);
}

// What a band shares with other stages lives through all of it.
WEFT_DETAIL_COLD inline constexpr_vector<lifetime> find_lifetimes(const program_tables& program,
                                                                  const execution_order& order) {
  const constexpr_vector<index_t> bounds = symbol_bounds(program);
  constexpr_vector<lifetime> lives;
  for (const buffer& memory : program.buffers) {
    lives.push({none, none, round_up(evaluate(memory.count, bounds.begin()) * size_of(memory.type), buffer_alignment)});
  }
  for (int at = 0; at < order.stages.size(); ++at) {
    const stage& own = order.stages[at];
    const auto touch = [&](int buffer) {
      const bool shared = own.tile_group != none && order.home[buffer] == none;
      if (lives[buffer].first == none) lives[buffer].first = shared ? order.tile_groups[own.tile_group].first : at;
      lives[buffer].last = shared ? order.tile_groups[own.tile_group].end - 1 : at;
    };
    const step& s = program.steps[own.step];
    const access_range range(s, own.tiling.kind);
    for (int a = range.first; a < range.end; ++a) touch(program.accesses[s.first_access + a].buffer);
    for (int g = s.guard; g > always; g = program.guards[g].otherwise) {
      for (int path = g; path != always; path = program.guards[path].parent) touch(program.guards[path].predicate);
    }
  }
  return lives;
}

// Largest first, each at the lowest offset that is free for its whole life. Returns the bytes that they take together.
WEFT_DETAIL_COLD inline index_t place(constexpr_vector<lifetime>& lives, constexpr_vector<int>& members) {
  for (int i = 1; i < members.size(); ++i) {
    for (int at = i; at > 0 && lives[members[at]].bytes > lives[members[at - 1]].bytes; --at)
      std::swap(members[at], members[at - 1]);
  }
  index_t bytes = 0;
  constexpr_vector<int> by_offset;
  for (const int b : members) {
    lifetime& own = lives[b];
    if (own.first == none) continue;
    for (const int placed : by_offset) {
      const lifetime& other = lives[placed];
      if (other.last < own.first || own.last < other.first) continue;
      if (own.offset + own.bytes <= other.offset) break;
      own.offset = max(own.offset, other.offset + other.bytes);
    }
    bytes = max(bytes, own.offset + own.bytes);
    for (int at = by_offset.push(b); at > 0 && own.offset < lives[by_offset[at - 1]].offset; --at)
      std::swap(by_offset[at], by_offset[at - 1]);
  }
  return bytes;
}

// All in one block.
WEFT_DETAIL_COLD inline arena_layout place_temporaries(const program_tables& program,
                                                       constexpr_vector<lifetime> lives) {
  arena_layout layout{std::move(lives)};
  constexpr_vector<int> temporaries;
  for (int b = 0; b < length_of(program.buffers); ++b) {
    if (program.buffers[b].where == storage::arena) temporaries.push(b);
  }
  layout.bytes = place(layout.buffers, temporaries);
  return layout;
}

// For a timetable without bands.
inline arena_layout place_in_arena(const program_tables& program, const execution_order& order) {
  return place_temporaries(program, find_lifetimes(program, order));
}

}  // namespace weft::detail::plan
