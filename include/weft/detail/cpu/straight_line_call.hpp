// Calls a steady straight line from session.run, where the feeds and fetches are known at compile time.
#pragma once

#include <utility>
#include <weft/detail/cpu/straight_line.hpp>
#include <weft/detail/exec/executor.hpp>

namespace weft::detail::cpu_backend {

template <class Arch, class Program, class Buffers = std::make_integer_sequence<int, Program::summary.buffers>>
class straight_line_call;

template <class Arch, class Program, int... Buffer>
class straight_line_call<Arch, Program, std::integer_sequence<int, Buffer...>> {
  static constexpr plan::program_tables tables = Program::tables();

 public:
  // `feeds` are those of the placeholders with the ids Fed. Returns false, having run nothing, if a result needs
  // staging: it could overwrite a feed that is still to be read, or be left half written.
  template <hash_t... Fed> WEFT_DETAIL_INLINE static bool run(std::byte* const* buffers,
                                                              [[maybe_unused]] const void* const* feeds,
                                                              [[maybe_unused]] const exec::output* outputs) {
    constexpr int count = exec::port_count(tables);
    std::byte* ports[count + 1];
    (bind<Buffer, Fed...>(ports, feeds, outputs), ...);
    if ((needs_staging<Buffer>(ports, outputs) || ...)) return false;
    straight_line<Arch, Program>::run(buffers, ports, nullptr);
    return true;
  }

 private:
  template <int B> static constexpr plan::buffer memory = tables.buffers[B];
  template <int B> static constexpr int port = exec::port_of(tables, memory<B>);

  template <hash_t... Fed> static constexpr int position_of(hash_t placeholder) {
    const hash_t fed[] = {Fed..., placeholder};
    int position = 0;
    while (fed[position] != placeholder) ++position;
    return position;
  }

  template <int B, hash_t... Fed> WEFT_DETAIL_INLINE static void bind([[maybe_unused]] std::byte** ports,
                                                                      [[maybe_unused]] const void* const* feeds,
                                                                      [[maybe_unused]] const exec::output* outputs) {
    if constexpr (memory<B>.where == plan::storage::feed) {
      constexpr int position = position_of<Fed...>(tables.placeholders[memory<B>.index].id);
      ports[port<B>] = static_cast<std::byte*>(const_cast<void*>(feeds[position]));
    } else if constexpr (memory<B>.where == plan::storage::output) {
      ports[port<B>] = static_cast<std::byte*>(outputs[memory<B>.index].data);
    }
  }

  static constexpr bool uses(const plan::step& s, int buffer) {
    bool found = false;
    for (const plan::access& a : tables.accesses.part(s.first_access, s.accesses)) found = found || a.buffer == buffer;
    return found;
  }

  // Whether a step reads the feed once the result has been written, or while it is.
  static constexpr bool is_read_after(int feed, int result) {
    bool is_written = false;
    for (const plan::step& s : tables.steps) {
      is_written = is_written || uses(s, result);
      if (is_written && uses(s, feed)) return true;
    }
    return false;
  }

  static constexpr bool precedes_a_check(int result) {
    for (const plan::step& s : tables.steps) {
      if (uses(s, result)) return s.first_check < Program::summary.checks;
    }
    return false;
  }

  template <int B> WEFT_DETAIL_INLINE static exec::memory_range range_of(std::byte* const* ports) {
    constexpr index_t bytes = memory<B>.count.factor * size_of(memory<B>.type);
    return {ports[port<B>], bytes};
  }

  template <int Result, int Feed> WEFT_DETAIL_INLINE static bool overwrites([[maybe_unused]] std::byte* const* ports) {
    if constexpr (memory<Feed>.where == plan::storage::feed && is_read_after(Feed, Result)) {
      return range_of<Result>(ports).overlaps(range_of<Feed>(ports));
    } else {
      return false;
    }
  }

  template <int B> WEFT_DETAIL_INLINE static bool needs_staging([[maybe_unused]] std::byte* const* ports,
                                                                [[maybe_unused]] const exec::output* outputs) {
    if constexpr (memory<B>.where == plan::storage::output) {
      constexpr bool may_be_abandoned = precedes_a_check(B);
      return !outputs[memory<B>.index].fresh && (may_be_abandoned || (overwrites<B, Buffer>(ports) || ...));
    } else {
      return false;
    }
  }
};

}  // namespace weft::detail::cpu_backend
