// The second pass of a reduction: combines its partial results in a fixed order, and finishes it.
#pragma once

#include <weft/detail/cuda/device.hpp>
#include <weft/detail/cuda/scalar_pack.hpp>

namespace weft::detail::cuda_backend {

struct combine_arguments {
  error_guard guard;
  void* to;
  const void* from;  // [parts, results]
  index_t parts, results, terms;
  int width;  // neighbouring threads take so many results, and the others share their parts
};

template <class Reducer, class T> WEFT_DETAIL_DEVICE void run_combine(const combine_arguments& arguments) {
  if (arguments.guard.is_stopped()) return;
  T* const totals = shared_at<T>(0);
  const int thread = thread_in_block(), height = block_size() / arguments.width;
  const index_t result = block_index() * arguments.width + thread % arguments.width;
  scalar_pack<T> total = T{identity_of<Reducer, T>};
  for (index_t part = thread / arguments.width; part < arguments.parts && result < arguments.results; part += height)
    total = Reducer::combine(total,
                             scalar_pack<T>(static_cast<const T*>(arguments.from)[part * arguments.results + result]));
  for (int half = block_size() / 2; half >= arguments.width; half /= 2) {
    if (thread >= half && thread < 2 * half) totals[thread] = total.value;
    __syncthreads();  // the upper half has handed over
    if (thread < half) total = Reducer::combine(total, scalar_pack<T>(totals[thread + half]));
  }
  if (thread < arguments.width && result < arguments.results)
    static_cast<T*>(arguments.to)[result] = Reducer::finish(total, arguments.terms).value;
}

template <class Reducer, class T> WEFT_DETAIL_KERNEL combine_kernel(WEFT_DETAIL_ARGUMENTS combine_arguments arguments) {
  WEFT_DETAIL_ON_DEVICE(run_combine<Reducer, T>(arguments);)
}

template <class Reducer, class T> void launch_combine(device& gpu, combine_arguments arguments) {
  const int height = capped_bit_ceil(arguments.parts / 4, block_threads / capped_bit_ceil(arguments.results, 8));
  arguments.width = max(capped_bit_ceil(arguments.results, block_threads / height), warp_size / height);
  arguments.guard = gpu.next_guard();
  const int threads = arguments.width * height;
  const index_t blocks = divide_up<index_t>(arguments.results, arguments.width);
  gpu.launch_kernel(&combine_kernel<Reducer, T>,
                    {.blocks = blocks, .threads = threads, .shared_bytes = threads * index_t{sizeof(T)}}, arguments);
}

}  // namespace weft::detail::cuda_backend
