// Combines the parts of a reduction in a fixed order, and finishes it.
#pragma once

#include <weft/detail/cuda/device.hpp>
#include <weft/detail/cuda/lane.hpp>

namespace weft::detail::cuda_backend {

struct total_arguments {
  watch guard;
  void* to;
  const void* from;  // [parts, results]
  index_t parts, results, terms;
  int breadth;  // neighbouring threads take so many results, and the others share their parts
};

template <class Reducer, class T> WEFT_DETAIL_DEVICE void run_totals(const total_arguments& given) {
  if (given.guard.is_stopped()) return;
  T* const totals = shared_at<T>(0);
  const int own = thread_number(), height = thread_count() / given.breadth;
  const index_t result = block_number() * given.breadth + own % given.breadth;
  lane<T> total = T{identity_of<Reducer, T>};
  for (index_t part = own / given.breadth; part < given.parts && result < given.results; part += height)
    total = Reducer::combine(total, lane<T>(static_cast<const T*>(given.from)[part * given.results + result]));
  for (int half = thread_count() / 2; half >= given.breadth; half /= 2) {
    if (own >= half && own < 2 * half) totals[own] = total.value;
    __syncthreads();  // the upper half has handed over
    if (own < half) total = Reducer::combine(total, lane<T>(totals[own + half]));
  }
  if (own < given.breadth && result < given.results)
    static_cast<T*>(given.to)[result] = Reducer::finish(total, given.terms).value;
}

template <class Reducer, class T> WEFT_DETAIL_KERNEL combine_totals(WEFT_DETAIL_ARGUMENTS total_arguments given) {
  WEFT_DETAIL_ON_DEVICE(run_totals<Reducer, T>(given);)
}

template <class Reducer, class T> void start_totals(device& own, total_arguments arguments) {
  const int height = power_of_two_above(arguments.parts / 4, block_threads / power_of_two_above(arguments.results, 8));
  arguments.breadth = max(power_of_two_above(arguments.results, block_threads / height), warp_threads / height);
  arguments.guard = own.next_watch();
  const int threads = arguments.breadth * height;
  const index_t blocks = divide_up<index_t>(arguments.results, arguments.breadth);
  own.start(&combine_totals<Reducer, T>, {blocks, threads, threads * index_t{sizeof(T)}}, arguments);
}

}  // namespace weft::detail::cuda_backend
