// Stands in for what CUDA gives a kernel. Threads take turns, so an atomic operation is a plain one.
#pragma once

#include <cstdint>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's
#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)

struct dim3 {
  unsigned x = 1;

  dim3() = default;
  explicit dim3(unsigned length) : x(length) {}
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace simulator {

struct source_line {
  const char* file;
  int line;
};

// Waits for the whole warp, and returns the word of each of its threads.
const std::uint64_t* exchange_in_warp(unsigned mask, std::uint64_t word, source_line where);

}  // namespace simulator

void __syncthreads(simulator::source_line where = {__builtin_FILE(), __builtin_LINE()});
void __syncwarp(simulator::source_line where = {__builtin_FILE(), __builtin_LINE()});
unsigned __ballot_sync(unsigned mask, bool vote, simulator::source_line where = {__builtin_FILE(), __builtin_LINE()});

template <class T> T __shfl_xor_sync(unsigned mask, T value, int distance,
                                     simulator::source_line where = {__builtin_FILE(), __builtin_LINE()}) {
  const std::uint64_t* const words = simulator::exchange_in_warp(mask, value, where);
  return static_cast<T>(words[(threadIdx.x ^ static_cast<unsigned>(distance)) % 32]);
}

inline void __threadfence() {}
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }

inline std::uint64_t __umul64hi(std::uint64_t a, std::uint64_t b) {
  __extension__ using wide = unsigned __int128;
  return static_cast<std::uint64_t>(wide{a} * b >> 64U);
}
// NOLINTEND(bugprone-reserved-identifier)

inline void atomicMin(unsigned long long* at, unsigned long long value) { *at = value < *at ? value : *at; }

inline unsigned atomicInc(unsigned* at, unsigned limit) {
  const unsigned before = *at;
  *at = before >= limit ? 0 : before + 1;
  return before;
}
