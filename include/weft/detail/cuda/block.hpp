// A kernel's view of its thread block: indices, shared memory, groups of threads, and the shape of a launch.
#pragma once

#include <cuda_runtime.h>
#include <type_traits>

#include <cstddef>
#include <cstdint>
#include <weft/core/detail/extent.hpp>
#include <weft/core/dtype.hpp>
#include <weft/detail/support/constexpr_vector.hpp>

// nvcc compiles a file twice. Operations are device functions only in the pass for the GPU, so kernels are empty in the
// host's pass.
#if defined(__CUDA_ARCH__) || !defined(__CUDACC__)
#define WEFT_DETAIL_ON_DEVICE(...) __VA_ARGS__
#else
#define WEFT_DETAIL_ON_DEVICE(...)
#endif

// Every kernel takes one struct, which stays in constant memory.
#if defined(__CUDACC__) && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700)
#define WEFT_DETAIL_ARGUMENTS [[maybe_unused]] const __grid_constant__
#else
#define WEFT_DETAIL_ARGUMENTS [[maybe_unused]] const
#endif

#define WEFT_DETAIL_KERNEL __global__ void __launch_bounds__(::weft::detail::cuda_backend::block_threads)
// Otherwise ptxas spills a few registers of a long kernel, to fit one more block on a multiprocessor.
#define WEFT_DETAIL_LONG_KERNEL __global__ void __launch_bounds__(::weft::detail::cuda_backend::block_threads, 1)
#define WEFT_DETAIL_DEVICE __device__ __forceinline__

namespace weft::detail::cuda_backend {

inline constexpr int warp_size = 32, block_threads = 256;
inline constexpr unsigned full_warp_mask = 0xFFFFFFFFU;

// Dynamic shared memory, aligned for 16-byte loads.
struct alignas(16) shared_unit {
  std::byte bytes[16];
};

extern __shared__ shared_unit shared_units[];

template <class T> WEFT_DETAIL_DEVICE T* shared_at(index_t bytes) {
  return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(shared_units) + bytes);
}

WEFT_DETAIL_DEVICE int thread_in_block() { return static_cast<int>(threadIdx.x); }
WEFT_DETAIL_DEVICE int block_size() { return static_cast<int>(blockDim.x); }
WEFT_DETAIL_DEVICE index_t block_index() { return blockIdx.x; }
WEFT_DETAIL_DEVICE index_t block_count() { return gridDim.x; }

// A power of two of neighbouring threads, up to a whole block. All threads of the block must make the same calls.
struct thread_group {
  static constexpr index_t exchange_bytes = 8 * block_threads / warp_size;

  int size;
  int thread_rank;          // of this thread in the group
  std::uint64_t* exchange;  // in shared memory: a word for each warp

  WEFT_DETAIL_DEVICE void barrier() const {
    if (size > warp_size) {
      __syncthreads();
    } else if (size > 1) {
      __syncwarp();
    }
  }

  // Every thread of the group gets the same bits.
  template <class Reducer, class Pack> [[nodiscard]] WEFT_DETAIL_DEVICE Pack all_reduce(Pack total) const {
    using T = typename Pack::value_type;
    using word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
    for (int distance = 1; distance < size && distance < warp_size; distance *= 2) {
      const Pack other =
          from_bits<T>(__shfl_xor_sync(full_warp_mask, static_cast<word>(to_bits(total.value)), distance));
      total = (thread_rank & distance) == 0 ? Reducer::combine(total, other) : Reducer::combine(other, total);
    }
    if (size <= warp_size) return total;
    if (thread_rank % warp_size == 0) exchange[thread_in_block() / warp_size] = to_bits(total.value);
    __syncthreads();  // each warp's total is there
    const std::uint64_t* const warp_totals = exchange + (thread_in_block() - thread_rank) / warp_size;
    total = from_bits<T>(warp_totals[0]);
    for (int warp = 1; warp < size / warp_size; ++warp)
      total = Reducer::combine(total, Pack(from_bits<T>(warp_totals[warp])));
    __syncthreads();  // before the next totals replace them
    return total;
  }
};

// The least power of two that is at least `count`, or `limit`, which is a power of two, if that is less.
constexpr int capped_bit_ceil(index_t count, int limit) {
  int power = 1;
  while (power < count && power < limit) power *= 2;
  return power;
}

struct launch_config {
  index_t blocks;
  int threads;
  index_t shared_bytes = 0;

  // Kernels use grid-stride loops, so more blocks than this would only repeat their prologues.
  static constexpr index_t max_blocks = 4096;

  // In whole warps, and at least one.
  static constexpr launch_config for_threads(index_t total_threads) {
    const int threads = max(capped_bit_ceil(total_threads, block_threads), warp_size);
    return {.blocks = min(max<index_t>(divide_up<index_t>(total_threads, threads), 1), max_blocks), .threads = threads};
  }
};

}  // namespace weft::detail::cuda_backend
