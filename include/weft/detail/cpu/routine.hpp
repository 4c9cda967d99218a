#pragma once

#include <algorithm>
#include <utility>
#include <weft/detail/cpu/target.hpp>
#include <weft/detail/cpu/tile.hpp>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail::cpu_backend {

// An item has one thread. Target is a parameter so that each instruction set has its own symbols.
template <class Target> struct single_thread {
  static constexpr index_t thread_index() { return 0; }
  static constexpr index_t thread_count() { return 1; }
  static void barrier() {}

  template <class T, class Earlier> static void sort(T* items, index_t kept, index_t count, Earlier earlier) {
    if (kept < count) std::nth_element(items, items + kept, items + count, earlier);
    std::sort(items, items + kept, earlier);
  }
};

template <class Routine, class Target, class Signature> struct routine_driver;

// Shares a routine's items among threads. See graph/detail/routine.hpp.
template <class Routine, class Target, class Out, class... In>
struct routine_driver<Routine, Target, void (*)(const routine_item&, Out*, const In*...)> {
  static void run(const void*, const launch& l) { run_items(l, std::index_sequence_for<In...>{}); }

  static kernel::workspace need(const void*, const launch& l) { return {0, Routine::scratch_bytes(sizes_of(l))}; }

 private:
  static routine_item sizes_of(const launch& l) {
    return {l.geometry()[0], l.geometry()[1], l.geometry()[2], l.geometry()[3]};
  }

  template <std::size_t... K> static void run_items(const launch& l, std::index_sequence<K...>) {
    const routine_item all = sizes_of(l);
    if (all.items == 0) return;
    const int workers = all.items == 1 ? 1 : l.workers_for(all.items * all.rows * all.columns);
    const index_t tasks = min<index_t>(all.items, 4 * index_t{workers});
    l.share(workers, tasks, [&](kernel::thread_pool::claim& own) {
      routine_item item = all;
      item.scratch = l.scratch_of(own.worker);
      do {
        const interval items = share_of(all.items, own.task, tasks);
        for (item.number = items.first; item.number != items.end; ++item.number) {
          Routine::template run<single_thread<Target>>(item, reinterpret_cast<Out*>(l.base(sizeof...(In))),
                                                       reinterpret_cast<const In*>(l.base(K))...);
        }
      } while (own.next());
    });
  }
};

}  // namespace weft::detail::cpu_backend
