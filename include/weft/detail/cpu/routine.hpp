// Runs a routine's items on the CPU, one thread to an item. See graph/detail/routine.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail::cpu_backend {

// A thread group of one. Target is a parameter so that each instruction set has its own symbols.
template <class Target> struct single_thread {
  static constexpr index_t thread_index() { return 0; }
  static constexpr index_t thread_count() { return 1; }
  static void barrier() {}

  template <class T, class Compare> static void sort(T* items, index_t kept, index_t count, Compare comes_before) {
    if (kept < count) std::nth_element(items, items + kept, items + count, comes_before);
    std::sort(items, items + kept, comes_before);
  }
};

template <class Routine, class Target, class Signature> struct routine_driver;

template <class Routine, class Target, class Out, class... In>
struct routine_driver<Routine, Target, void (*)(const routine_item&, Out*, const In*...)> {
  static void run(const void*, const kernel::launch& launch) { run_items(launch, std::index_sequence_for<In...>{}); }

  static kernel::workspace need(const void*, const kernel::launch& launch) {
    return {.per_thread = Routine::scratch_bytes(sizes_of(launch))};
  }

 private:
  static routine_item sizes_of(const kernel::launch& launch) {
    const plan::routine_shape<index_t> lengths = launch.routine();
    return {.items = lengths.items, .rows = lengths.rows, .columns = lengths.columns, .other = lengths.other};
  }

  template <std::size_t... K> static void run_items(const kernel::launch& launch, std::index_sequence<K...>) {
    const routine_item sizes = sizes_of(launch);
    if (sizes.items == 0) return;
    const int workers = sizes.items == 1 ? 1 : launch.workers_for(sizes.items * sizes.rows * sizes.columns);
    const index_t tasks = min<index_t>(sizes.items, 4 * index_t{workers});
    launch.parallel_for(workers, tasks, [&](kernel::thread_pool::task_cursor& cursor) {
      routine_item item = sizes;
      item.scratch = launch.scratch_of(cursor.worker);
      do {
        const interval items = split_evenly(sizes.items, cursor.task, tasks);
        for (item.number = items.first; item.number != items.end; ++item.number) {
          Routine::template run<single_thread<Target>>(item, reinterpret_cast<Out*>(launch.base(sizeof...(In))),
                                                       reinterpret_cast<const In*>(launch.base(K))...);
        }
      } while (cursor.next());
    });
  }
};

}  // namespace weft::detail::cpu_backend
