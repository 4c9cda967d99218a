// Places a program's temporaries in one block, so that those whose lifetimes do not meet share memory. The session
// calls this once for each program, at run time, where it costs microseconds and not compile time.
#pragma once

#include <weft/plan/program.hpp>
#include <weft/support/macros.hpp>

namespace weft::detail::plan {

inline constexpr index_t buffer_alignment = 64;

struct lifetime {
  int first = none;
  int last = none;
  index_t bytes = 0;
  index_t offset = 0;
};

struct arena_layout {
  table<lifetime> buffers;
  index_t bytes = 0;
};

// Sizes are taken at the bounds of the run-time extents.
constexpr table<index_t> symbol_bounds(const program_tables& program) {
  table<index_t> bounds;
  for (const symbol* s : program.symbols) bounds.push(s->bound);
  return bounds;
}

constexpr table<lifetime> find_lifetimes(const program_tables& program) {
  table<lifetime> lives(static_cast<int>(program.buffers.size()));
  const auto touch = [&](int buffer, int step) {
    if (lives[buffer].first == none) lives[buffer].first = step;
    lives[buffer].last = step;
  };
  const access* accesses = program.accesses.data();
  const guard* guards = program.guards.data();
  int number = 0;
  for (const step& s : program.steps) {
    for (int a = 0; a < s.accesses; ++a) touch(accesses[s.first_access + a].buffer, number);
    for (int g = s.guard; g > always; g = guards[g].otherwise) {
      for (int path = g; path != always; path = guards[path].parent) touch(guards[path].predicate, number);
    }
    ++number;
  }
  return lives;
}

// Largest first, each at the lowest offset that is free for its whole life.
WEFT_DETAIL_COLD constexpr arena_layout place_in_arena(const program_tables& program) {
  arena_layout layout{find_lifetimes(program)};
  table<lifetime>& lives = layout.buffers;
  const table<index_t> bounds = symbol_bounds(program);
  const auto insert_sorted = [](table<int>& list, int item, auto goes_before) {
    int at = list.push(item);
    for (; at > 0 && goes_before(item, list[at - 1]); --at) list[at] = list[at - 1];
    list[at] = item;
  };
  table<int> by_size;
  for (int b = 0; b < lives.size(); ++b) {
    const buffer& memory = program.buffers.data()[b];
    lives[b].bytes = round_up(evaluate(memory.count, bounds.begin()) * size_of(memory.type), buffer_alignment);
    if (memory.where != storage::arena || lives[b].first == none) continue;
    insert_sorted(by_size, b, [&](int x, int y) { return lives[x].bytes > lives[y].bytes; });
  }
  table<int> by_offset;
  for (const int b : by_size) {
    lifetime& own = lives[b];
    for (const int placed : by_offset) {
      const lifetime& other = lives[placed];
      if (other.last < own.first || own.last < other.first) continue;
      if (own.offset + own.bytes <= other.offset) break;
      own.offset = larger(own.offset, other.offset + other.bytes);
    }
    layout.bytes = larger(layout.bytes, own.offset + own.bytes);
    insert_sorted(by_offset, b, [&](int x, int y) { return lives[x].offset < lives[y].offset; });
  }
  return layout;
}

}  // namespace weft::detail::plan
