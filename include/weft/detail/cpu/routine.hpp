// Runs a routine's items on the CPU, one thread to an item. See graph/detail/routine.hpp.
#pragma once

#include <utility>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/load_store.hpp>
#include <weft/detail/cpu/matrix_update.hpp>
#include <weft/detail/cpu/radix_sort.hpp>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail::cpu_backend {

// A thread group of one. Target is a parameter so that each instruction set has its own symbols.
template <class Target> struct single_thread {
  static constexpr index_t thread_index() { return 0; }
  static constexpr index_t thread_count() { return 1; }
  static void barrier() {}

  using arch = typename Target::arch;
  static constexpr int lanes = lanes_of<arch>, registers = simd<float, arch>::registers;
  template <class T> using pack_of = pack<T, arch>;

  // These touch `count` elements, which are all lanes if Full.
  template <bool Full, class T> WEFT_DETAIL_INLINE static pack_of<T> load(const T* from, int count) {
    return cpu_backend::load<arch, Full>(from, count);
  }
  template <bool Full, class T> WEFT_DETAIL_INLINE static void store(T* to, pack_of<T> x, int count) {
    cpu_backend::store<Full>(to, x, count);
  }

  // Into the second-level cache.
  WEFT_DETAIL_INLINE static void prefetch(const void* array, index_t bytes) {
    __builtin_prefetch(static_cast<const std::byte*>(array) + bytes, 0, 2);
  }

  // Lane I of the result is lane Pattern::lane<I> of x.
  template <class Pattern, class T> WEFT_DETAIL_INLINE static pack_of<T> shuffled(pack_of<T> x) {
    using P = pack_of<T>;
    P result;
    result.parts[0] = P::simd_ops::template shuffled<Pattern>(x.parts[0], x.parts[P::part_count - 1]);
    if constexpr (P::part_count == 2)
      result.parts[1] = P::simd_ops::template shuffled<upper_half<Pattern>>(x.parts[0], x.parts[1]);
    return result;
  }

  using doubles = double_register<arch>;
  static void subtract_product(const matrix_operands& operands) { matrix_update<arch>::run(operands); }

  template <class Key> static keyed<Key>* sort(keyed<Key>* items, keyed<Key>* spare, index_t count) {
    return radix_sort<Target, Key>::run(items, spare, count);
  }

 private:
  template <class Pattern> struct upper_half {
    template <int I> static constexpr int lane = Pattern::template lane<I + lanes / 2>;
  };
};

template <class Routine, class Target, class Signature> struct routine_driver;

template <class Routine, class Target, class Out, class... In>
struct routine_driver<Routine, Target, void (*)(const routine_item&, Out*, const In*...)> {
  static void run(const void*, const kernel::launch& launch) { run_items(launch, std::index_sequence_for<In...>{}); }

  static kernel::workspace need(const void*, const kernel::launch& launch) {
    return {.per_thread = Routine::scratch_bytes(sizes_of(launch))};
  }

 private:
  static routine_item sizes_of(const kernel::launch& launch) { return routine_item::with_sizes(launch.routine()); }

  static constexpr bool has_sets = requires(routine_item sizes) { Routine::takes_sets(sizes); };

  static index_t items_at_once([[maybe_unused]] const routine_item& sizes) {
    if constexpr (has_sets) {
      if (Routine::takes_sets(sizes)) return single_thread<Target>::doubles::lanes;
    }
    return 1;
  }

  static void run_range(routine_item& item, index_t end, [[maybe_unused]] index_t at_once, Out* result,
                        const In*... operands) {
    if constexpr (has_sets) {
      for (; at_once > 1 && item.number + at_once <= end; item.number += at_once)
        Routine::template run_set<single_thread<Target>>(item, result, operands...);
    }
    for (; item.number != end; ++item.number) Routine::template run<single_thread<Target>>(item, result, operands...);
  }

  // Only a tile has an origin.
  template <class T> static T* array_at(const kernel::launch& launch, int access) {
    return reinterpret_cast<T*>(launch.base(access)) + launch.origins[access];
  }

  template <std::size_t... K> static void run_items(const kernel::launch& launch, std::index_sequence<K...>) {
    const routine_item sizes = sizes_of(launch);
    if (sizes.items == 0) return;
    const int workers = sizes.items == 1 ? 1 : launch.workers_for(sizes.items * sizes.rows * sizes.columns);
    const index_t at_once = items_at_once(sizes), sets = divide_up(sizes.items, at_once);
    const index_t tasks = min<index_t>(sets, 4 * index_t{workers});
    launch.parallel_for(workers, tasks, [&](kernel::thread_pool::task_cursor& cursor) {
      routine_item item = sizes;
      item.scratch = launch.scratch_of(cursor.worker);
      do {
        const interval range = split_evenly(sets, cursor.task, tasks);
        item.number = range.first * at_once;
        run_range(item, min(range.end * at_once, sizes.items), at_once, array_at<Out>(launch, sizeof...(In)),
                  array_at<const In>(launch, K)...);
      } while (cursor.next());
    });
  }
};

}  // namespace weft::detail::cpu_backend
