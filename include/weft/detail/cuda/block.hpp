// What the threads of one block do together.
#pragma once

#include <cuda_runtime.h>
#include <type_traits>

#include <cstddef>
#include <cstdint>
#include <weft/core/detail/extent.hpp>
#include <weft/core/dtype.hpp>
#include <weft/detail/support/constexpr_vector.hpp>

// nvcc reads a file twice. Operations are device functions only in the pass for the GPU, so kernels are empty in the
// other.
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

inline constexpr int warp_threads = 32, block_threads = 256;
inline constexpr unsigned whole_warp = 0xFFFFFFFFU;

struct alignas(16) shared_unit {
  std::byte bytes[16];
};

extern __shared__ shared_unit shared_units[];

template <class T> WEFT_DETAIL_DEVICE T* shared_at(index_t bytes) {
  return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(shared_units) + bytes);
}

WEFT_DETAIL_DEVICE int thread_number() { return static_cast<int>(threadIdx.x); }
WEFT_DETAIL_DEVICE int thread_count() { return static_cast<int>(blockDim.x); }
WEFT_DETAIL_DEVICE index_t block_number() { return blockIdx.x; }
WEFT_DETAIL_DEVICE index_t block_count() { return gridDim.x; }

// A power of two of neighbouring threads. All threads of the block must make the same calls.
struct team {
  static constexpr index_t exchange_bytes = 8 * block_threads / warp_threads;

  int size;
  int member;
  std::uint64_t* exchange;  // in shared memory

  WEFT_DETAIL_DEVICE void meet() const {
    if (size > warp_threads) {
      __syncthreads();
    } else if (size > 1) {
      __syncwarp();
    }
  }

  // Every member gets the same bits.
  template <class Reducer, class Lane> [[nodiscard]] WEFT_DETAIL_DEVICE Lane combined(Lane own) const {
    using T = typename Lane::value_type;
    using word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
    for (int distance = 1; distance < size && distance < warp_threads; distance *= 2) {
      const Lane other = from_bits<T>(__shfl_xor_sync(whole_warp, static_cast<word>(to_bits(own.value)), distance));
      own = (member & distance) == 0 ? Reducer::combine(own, other) : Reducer::combine(other, own);
    }
    if (size <= warp_threads) return own;
    if (member % warp_threads == 0) exchange[thread_number() / warp_threads] = to_bits(own.value);
    __syncthreads();  // each warp's total is there
    const std::uint64_t* const totals = exchange + (thread_number() - member) / warp_threads;
    own = from_bits<T>(totals[0]);
    for (int warp = 1; warp < size / warp_threads; ++warp)
      own = Reducer::combine(own, Lane(from_bits<T>(totals[warp])));
    __syncthreads();  // before the next totals replace them
    return own;
  }
};

constexpr int power_of_two_above(index_t count, int most) {
  int power = 1;
  while (power < count && power < most) power *= 2;
  return power;
}

// Of a launch.
struct grid {
  index_t blocks;
  int threads;
  index_t shared_bytes = 0;

  // Kernels stride through what is left, so more blocks than this would only repeat their preparations.
  static constexpr index_t most_blocks = 4096;

  // In whole warps, and at least one.
  static constexpr grid for_threads(index_t wanted) {
    const int threads = max(power_of_two_above(wanted, block_threads), warp_threads);
    return {min(max<index_t>(divide_up<index_t>(wanted, threads), 1), most_blocks), threads};
  }
};

}  // namespace weft::detail::cuda_backend
