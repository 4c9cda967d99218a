// Gives each item of a routine to a block. See graph/detail/routine.hpp.
#pragma once

#include <utility>
#include <weft/detail/cuda/nest.hpp>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail::cuda_backend {

static_assert(block_threads <= max_routine_threads);

struct block_threads {
  WEFT_DETAIL_DEVICE static index_t thread_index() { return thread_number(); }
  WEFT_DETAIL_DEVICE static index_t thread_count() { return cuda_backend::thread_count(); }
  WEFT_DETAIL_DEVICE static void barrier() { __syncthreads(); }

  // A bitonic network whose comparisons all point one way, so the items that a power of two lacks can be left out.
  template <class T, class Earlier>
  WEFT_DETAIL_DEVICE static void sort(T* items, index_t, index_t count, Earlier earlier) {
    for (index_t run = 1; run < count; run *= 2) {
      for (index_t distance = run; distance > 0; distance /= 2) {
        for (index_t pair = thread_index();; pair += thread_count()) {
          const index_t low = 2 * pair - (pair & (distance - 1));
          if (low >= count) break;
          const index_t high = distance == run ? low ^ (2 * run - 1) : low + distance;
          if (high < count && earlier(items[high], items[low])) swap_values(items[low], items[high]);
        }
        barrier();
      }
    }
  }
};

struct routine_arguments {
  watch guard;
  routine_item all;
  index_t scratch_bytes;  // of each block
  void* result;
  const void* operands[plan::max_arity];
};

template <class Routine, class Out, class... In, std::size_t... K>
WEFT_DETAIL_DEVICE void run_routine_items(const routine_arguments& given, std::index_sequence<K...>) {
  if (given.guard.is_stopped()) return;
  routine_item item = given.all;
  item.scratch += block_number() * given.scratch_bytes;
  for (item.number = block_number(); item.items > item.number; item.number += block_count()) {
    Routine::template run<block_threads>(item, static_cast<Out*>(given.result),
                                         static_cast<const In*>(given.operands[K])...);
    block_threads::barrier();  // before the next item takes the scratch memory
  }
}

template <class Routine, class Out, class... In>
WEFT_DETAIL_KERNEL routine_items(WEFT_DETAIL_ARGUMENTS routine_arguments given) {
  WEFT_DETAIL_ON_DEVICE(run_routine_items<Routine, Out, In...>(given, std::index_sequence_for<In...>{});)
}

template <class Routine, class Signature> struct routine_driver;

template <class Routine, class Out, class... In>
struct routine_driver<Routine, void (*)(const routine_item&, Out*, const In*...)> {
  static void run(const void*, const launch& l) {
    routine_arguments arguments{l.device->next_watch(), sizes_of(l), block_bytes(l), l.base(sizeof...(In)), {}};
    if (arguments.all.items == 0) return;
    arguments.all.scratch = l.shared_scratch;
    for (int k = 0; k < static_cast<int>(sizeof...(In)); ++k) arguments.operands[k] = l.base(k);
    const index_t work = arguments.all.rows * max<index_t>(arguments.all.columns, 1);
    l.device->start(&routine_items<Routine, Out, In...>,
                    {need(nullptr, l).shared / arguments.scratch_bytes, grid::for_threads(work / 2).threads},
                    arguments);
  }

  static kernel::workspace need(const void*, const launch& l) {
    constexpr index_t ample = index_t{64} << 20U;
    return {min(min(sizes_of(l).items, grid::most_blocks) * block_bytes(l), max(block_bytes(l), ample))};
  }

 private:
  static routine_item sizes_of(const launch& l) {
    return {l.geometry()[0], l.geometry()[1], l.geometry()[2], l.geometry()[3]};
  }
  static index_t block_bytes(const launch& l) { return round_up<index_t>(Routine::scratch_bytes(sizes_of(l)) + 1, 16); }
};

}  // namespace weft::detail::cuda_backend
