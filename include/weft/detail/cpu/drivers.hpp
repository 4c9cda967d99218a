// The entries of the drivers that many kernels share, and which of them src/drivers.cpp compiles once.
#pragma once

#include <weft/detail/cpu/gemm.hpp>
#include <weft/detail/cpu/loops.hpp>
#include <weft/detail/cpu/winograd_driver.hpp>

namespace weft::detail::cpu_backend {

// Not inline, as a driver's own members are: compilers instantiate those in spite of `extern template`.
template <class Driver> void run_with(const void* code, const launch& l) { Driver::run(code, l); }
template <class Driver> kernel::workspace need_of(const void* code, const launch& l) { return Driver::need(code, l); }
template <class Driver> void pack_with(const launch& l, std::byte* to) { Driver::pack(l, to); }

#define WEFT_DETAIL_DRIVER(keywords, ...)                          \
  keywords void run_with<__VA_ARGS__>(const void*, const launch&); \
  keywords kernel::workspace need_of<__VA_ARGS__>(const void*, const launch&)

#define WEFT_DETAIL_COMMON_DRIVERS(keywords, arch)            \
  WEFT_DETAIL_DRIVER(keywords, loop_launch<arch>);            \
  WEFT_DETAIL_DRIVER(keywords, reduction_launch<arch>);       \
  WEFT_DETAIL_DRIVER(keywords, matmul_driver<float, arch>);   \
  WEFT_DETAIL_DRIVER(keywords, winograd_driver<float, arch>); \
  keywords void pack_with<matmul_driver<float, arch>>(const launch&, std::byte*)

// The instruction sets of cmake/weft-compiled.cmake. A file that is built for another compiles its own drivers.
#if defined(WEFT_SEPARATE_COMPILATION) && defined(__x86_64__) && defined(__LP64__)
WEFT_DETAIL_COMMON_DRIVERS(extern template, xsimd::sse2);
WEFT_DETAIL_COMMON_DRIVERS(extern template, xsimd::fma3<xsimd::avx2>);
WEFT_DETAIL_COMMON_DRIVERS(extern template, xsimd::avx512dq);
#elif defined(WEFT_SEPARATE_COMPILATION) && defined(__aarch64__)
WEFT_DETAIL_COMMON_DRIVERS(extern template, xsimd::neon64);
#endif

}  // namespace weft::detail::cpu_backend
