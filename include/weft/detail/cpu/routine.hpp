// Runs a routine's items on the CPU, one thread to an item. See graph/detail/routine.hpp.
#pragma once

#include <utility>
#include <weft/detail/cpu/drivers.hpp>
#include <weft/detail/cpu/integer_dots.hpp>
#include <weft/detail/cpu/kernel_interface.hpp>
#include <weft/detail/cpu/load_store.hpp>
#include <weft/detail/cpu/matrix_update.hpp>
#include <weft/detail/cpu/radix_sort.hpp>
#include <weft/detail/kernel/routine_arguments.hpp>

namespace weft::detail::cpu_backend {

// A thread group of one. It has parameters so that each instruction set has its own symbols.
template <class Target, dot_instructions Dots = native_dots> struct single_thread {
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

  template <bool Full, class T> WEFT_DETAIL_INLINE static pack_of<widened<T>> load_widened(const T* from, int count) {
    return cpu_backend::load_widened<arch, Full>(from, count);
  }

  // Lane i is the sum of the lanes of square[i]. Overwrites the square.
  WEFT_DETAIL_INLINE static pack_of<float> sum_of_each(pack_of<float>* square) {
    typename simd<float, arch>::vector rows[lanes];
    __builtin_memcpy(rows, square, sizeof rows);
    return bits_as<pack_of<float>>(simd<float, arch>::sum_of_each(rows));
  }

  template <class Reducer, class T> WEFT_DETAIL_INLINE static T reduce(pack_of<T> x) {
    return reduce_lanes<Reducer>(x).first();
  }

  template <class T> WEFT_DETAIL_INLINE static void transpose(pack_of<T>* square) {
    using registers_of_t = simd<T, arch>;
    constexpr int parts = pack_of<T>::part_count, side = registers_of_t::lanes;
    typename registers_of_t::vector blocks[parts][parts][side];
    for (int i = 0; i < lanes * parts; ++i)
      blocks[i / lanes][i % lanes / side][i % side] = square[i % lanes].parts[i / lanes];
    for (int i = 0; i < parts * parts; ++i)
      registers_of_t::transpose(blocks[i / parts][i % parts], std::make_integer_sequence<int, side>{});
    for (int i = 0; i < lanes * parts; ++i)
      square[i % lanes].parts[i / lanes] = blocks[i % lanes / side][i / lanes][i % side];
  }

  // Into the second-level cache, or the first. The address may lie outside every object.
  template <bool ToFirstLevel = false> WEFT_DETAIL_INLINE static void prefetch(const void* array, index_t bytes) {
    cpu_backend::prefetch<ToFirstLevel ? 3 : 2>(array, bytes);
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

  template <class T> static constexpr index_t panel_width = microkernel<T, arch>::nr;
  template <class T> static void multiply(const panel_product<T>& product) { multiply_panel<T, arch>(product); }

  using integers = integer_dots<arch>;

  template <class Key> static keyed<Key>* sort(keyed<Key>* items, keyed<Key>* spare, index_t count) {
    return radix_sort<Target, Key>::run(items, spare, count);
  }

 private:
  template <class Pattern> struct upper_half {
    template <int I> static constexpr int lane = Pattern::template lane<I + lanes / 2>;
  };
};

template <class Routine, class Group, class Signature> struct routine_driver;

template <class Routine, class Group, class Out, class... In>
struct routine_driver<Routine, Group, void (*)(const routine_item&, Out, In...)> {
  static void run(const void*, const kernel::launch& launch) { run_items(launch, std::index_sequence_for<In...>{}); }

  static constexpr kernel::workspace need(const void*, const kernel::launch& launch) {
    return {.per_thread = Routine::scratch_bytes(sizes_of(launch))};
  }

 private:
  static constexpr routine_item sizes_of(const kernel::launch& launch) {
    return routine_item::with_sizes(launch.routine());
  }

  static constexpr bool has_sets = requires(routine_item sizes) { Routine::takes_sets(sizes); };

  static index_t items_at_once([[maybe_unused]] const routine_item& sizes) {
    if constexpr (has_sets) {
      if (Routine::takes_sets(sizes)) return Group::doubles::lanes;
    }
    return 1;
  }

  static void run_range(routine_item& item, index_t end, [[maybe_unused]] index_t at_once, Out result, In... operands) {
    if constexpr (has_sets) {
      for (; at_once > 1 && item.number + at_once <= end; item.number += at_once)
        Routine::template run_set<Group>(item, result, operands...);
    }
    for (; item.number != end; ++item.number) Routine::template run<Group>(item, result, operands...);
  }

  template <std::size_t... K> static void run_items(const kernel::launch& launch, std::index_sequence<K...>) {
    const routine_item sizes = sizes_of(launch);
    if (sizes.items == 0) return;
    const int workers = sizes.items == 1 ? 1 : launch.workers_for(sizes.items * Routine::item_cost(sizes));
    const index_t at_once = items_at_once(sizes), sets = divide_up(sizes.items, at_once);
    const index_t tasks = min<index_t>(sets, 4 * index_t{workers});
    launch.parallel_for(workers, tasks, [&](kernel::thread_pool::task_cursor& cursor) {
      routine_item item = sizes;
      item.scratch = launch.scratch_of(cursor.worker);
      do {
        const interval range = split_evenly(sets, cursor.task, tasks);
        item.number = range.first * at_once;
        run_range(item, min(range.end * at_once, sizes.items), at_once,
                  kernel::routine_argument<Out>::at(launch, sizeof...(In)),
                  kernel::routine_argument<In>::at(launch, K)...);
      } while (cursor.next());
    });
  }
};

}  // namespace weft::detail::cpu_backend
