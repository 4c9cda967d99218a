#pragma once

#include <utility>
#include <weft/cpu/target.hpp>
#include <weft/cpu/tile.hpp>
#include <weft/ops/routine.hpp>

namespace weft::detail::host {

template <class Routine, class Target, class Signature> struct routine_driver;

// Shares a routine's items among threads. See ops/routine.hpp.
template <class Routine, class Target, class Out, class... In>
struct routine_driver<Routine, Target, void (*)(const routine_item&, Out*, const In*...)> {
  static constexpr index_t least_parallel_cost = 40'000;

  static void run(const void*, const launch& l) { run_items(l, std::index_sequence_for<In...>{}); }

  static kernel::workspace need(const void*, const launch& l) { return {0, Routine::scratch_bytes(sizes_of(l))}; }

 private:
  static routine_item sizes_of(const launch& l) {
    return {l.geometry()[0], l.geometry()[1], l.geometry()[2], l.geometry()[3]};
  }

  template <std::size_t... K> static void run_items(const launch& l, std::index_sequence<K...>) {
    const routine_item all = sizes_of(l);
    const bool worth_threads = all.items > 1 && all.items * all.rows * all.columns >= least_parallel_cost;
    Target::in_parallel(worth_threads ? l.threads : 1, [&](int member, int team) {
      const interval own = share_of(all.items, member, team);
      routine_item item = all;
      item.scratch = l.scratch_of(member);
      for (item.number = own.first; item.number != own.end; ++item.number) {
        Routine::template run<Target>(item, reinterpret_cast<Out*>(l.base(sizeof...(In))),
                                      reinterpret_cast<const In*>(l.base(K))...);
      }
    });
  }
};

}  // namespace weft::detail::host
