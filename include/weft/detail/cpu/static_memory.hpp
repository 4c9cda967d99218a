// The memory that a program with static extents needs for a run, laid out at compile time.
#pragma once

#include <utility>
#include <weft/detail/cpu/compile.hpp>
#include <weft/detail/cpu/static_ports.hpp>
#include <weft/detail/cpu/static_step.hpp>

namespace weft::detail::cpu_backend {

template <class Arch, class Program> struct static_memory {
  using planned = static_plan<Arch, Program>;
  static constexpr plan::program_tables tables = Program::tables();

  // Otherwise it has the kernel that a session would give it. Code with constant sizes is also the smaller.
  static constexpr bool has_own_code(int step) {
    const plan::step& s = tables.steps[step];
    if (!planned::value.is_static[step]) return false;
    return Program::summary.is_small || (Program::summary.instructions <= plan::max_small_instructions &&
                                         plan::range_of(s, tables.sizes.data()) <= plan::max_small_range &&
                                         plan::work_of(s, tables.sizes.data()) <= plan::max_small_step_work);
  }

  template <int S> static constexpr auto shared_kernel() {
    return choose_kernel<target<Arch, false, false>, decltype(kernel::lift<Program, tables.steps[S].ir>())::value>();
  }

  // The temporaries, then the kernels' scratch memory, the values that a failed check brings back, and staged results.
  struct layout {
    index_t offsets[Program::summary.buffers + 1]{};  // of a temporary, or of a result's staging
    index_t backups[Program::summary.undos + 1]{};
    index_t shared_scratch = 0, thread_scratch = 0;
    index_t bytes = 0;

    constexpr explicit layout(kernel::workspace scratch) {
      const exec::arena_layout arena = exec::place_in_arena(tables, nullptr, exec::execution_order(tables));
      bytes = arena.bytes;
      shared_scratch = take(scratch.shared), thread_scratch = take(scratch.per_thread);
      for (int i = 0; i < Program::summary.undos; ++i)
        backups[i] = take(tables.variables[tables.undos[i].variable].bytes());
      for (int b = 0; b < Program::summary.buffers; ++b)
        offsets[b] = may_be_staged(b) ? take(static_bytes(tables.buffers[b])) : arena.buffers[b].offset;
    }

    constexpr index_t take(index_t room) {
      return std::exchange(bytes, bytes + round_up(room, exec::buffer_alignment));
    }
  };

  static constexpr bool may_be_staged(int buffer) {
    if (tables.buffers[buffer].where != plan::storage::output) return false;
    for (int feed = 0; feed < Program::summary.buffers; ++feed) {
      if (is_read_after(tables, feed, buffer)) return true;
    }
    return precedes_a_check(tables, buffer);
  }

  template <int S> static constexpr kernel::workspace scratch_of() {
    if constexpr (has_own_code(S)) {
      return {};
    } else {
      using driver = typename decltype(shared_kernel<S>())::driver;
      return driver::need(shared_kernel<S>().code, {.step = &tables.steps[S], .sizes = planned::value.sizes});
    }
  }

  template <int... S> static constexpr layout lay_out(std::integer_sequence<int, S...>) {
    kernel::workspace most;
    for (const kernel::workspace need : {most, scratch_of<S>()...})
      most = {.shared = max(most.shared, need.shared), .per_thread = max(most.per_thread, need.per_thread)};
    return layout(most);
  }
};

template <class Arch, class Program> WEFT_DETAIL_LOCAL inline constexpr auto static_layout =
    static_memory<Arch, Program>::lay_out(std::make_integer_sequence<int, Program::summary.steps>{});

}  // namespace weft::detail::cpu_backend
