// The caller's memory for a program with static extents, where the feeds and fetches are known at compile time.
#pragma once

#include <utility>
#include <weft/detail/exec/executor.hpp>

namespace weft::detail::cpu_backend {

constexpr bool uses_buffer(const plan::program_tables& program, const plan::step& s, int buffer) {
  bool found = false;
  for (const plan::access& a : program.accesses.part(s.first_access, s.accesses)) found = found || a.buffer == buffer;
  return found;
}

// Whether a step reads the feed once the result has been written, or while it is.
constexpr bool is_read_after(const plan::program_tables& program, int feed, int result) {
  if (program.buffers[feed].where != plan::storage::feed) return false;
  bool is_written = false;
  for (const plan::step& s : program.steps) {
    is_written = is_written || uses_buffer(program, s, result);
    if (is_written && uses_buffer(program, s, feed)) return true;
  }
  for (const plan::guard_entry& branch : program.guards) {
    if (branch.predicate == feed) return true;
  }
  return false;
}

constexpr bool precedes_a_check(const plan::program_tables& program, int result) {
  for (const plan::step& s : program.steps) {
    if (uses_buffer(program, s, result)) return s.first_check < length_of(program.checks);
  }
  return false;
}

constexpr index_t static_bytes(const plan::buffer& memory) { return memory.count.factor * size_of(memory.type); }

template <class Program, class Buffers = std::make_integer_sequence<int, Program::summary.buffers>> class static_ports;

// See exec::port_of.
template <class Program, int... Buffer> class static_ports<Program, std::integer_sequence<int, Buffer...>> {
  static constexpr plan::program_tables tables = Program::tables();

 public:
  template <int B> static constexpr plan::buffer memory = tables.buffers[B];
  template <int B> static constexpr int port = exec::port_of(tables, memory<B>);

  std::byte* addresses[exec::port_count(tables) + 1];

  // `feeds` are those of the placeholders with the ids Fed.
  template <hash_t... Fed> WEFT_DETAIL_INLINE void bind([[maybe_unused]] const void* const* feeds,
                                                        [[maybe_unused]] const exec::output* outputs) {
    (bind_one<Buffer, Fed...>(feeds, outputs), ...);
  }

  // Whether the buffer is a result that could overwrite a feed that is still to be read, or be left half written.
  template <int B> WEFT_DETAIL_INLINE bool needs_staging([[maybe_unused]] const exec::output* outputs) const {
    if constexpr (memory<B>.where == plan::storage::output) {
      constexpr bool may_be_abandoned = precedes_a_check(tables, B);
      return !outputs[memory<B>.index].fresh && (may_be_abandoned || (overwrites<B, Buffer>() || ...));
    } else {
      return false;
    }
  }

  WEFT_DETAIL_INLINE bool any_needs_staging([[maybe_unused]] const exec::output* outputs) const {
    return (needs_staging<Buffer>(outputs) || ...);
  }

 private:
  template <hash_t... Fed> static constexpr int position_of(hash_t placeholder) {
    const hash_t fed[] = {Fed..., placeholder};
    int position = 0;
    while (fed[position] != placeholder) ++position;
    return position;
  }

  template <int B, hash_t... Fed> WEFT_DETAIL_INLINE void bind_one([[maybe_unused]] const void* const* feeds,
                                                                   [[maybe_unused]] const exec::output* outputs) {
    if constexpr (memory<B>.where == plan::storage::feed) {
      constexpr int position = position_of<Fed...>(tables.placeholders[memory<B>.index].id);
      addresses[port<B>] = static_cast<std::byte*>(const_cast<void*>(feeds[position]));
    } else if constexpr (memory<B>.where == plan::storage::output) {
      addresses[port<B>] = static_cast<std::byte*>(outputs[memory<B>.index].data);
    }
  }

  template <int B> [[nodiscard]] WEFT_DETAIL_INLINE exec::memory_range range_of() const {
    constexpr index_t bytes = static_bytes(memory<B>);
    return {addresses[port<B>], bytes};
  }

  template <int Result, int Feed> [[nodiscard]] WEFT_DETAIL_INLINE bool overwrites() const {
    if constexpr (is_read_after(tables, Feed, Result)) {
      return range_of<Result>().overlaps(range_of<Feed>());
    } else {
      return false;
    }
  }
};

}  // namespace weft::detail::cpu_backend
