// The entry points of the drivers that many kernels share, and which of them src/drivers.cpp compiles once.
#pragma once

#include <weft/detail/cpu/block_driver.hpp>
#include <weft/detail/cpu/gemm_driver.hpp>
#include <weft/detail/cpu/loop_driver.hpp>
#include <weft/detail/cpu/panel_product.hpp>
#include <weft/detail/cpu/reduction_driver.hpp>
#include <weft/detail/cpu/winograd_driver.hpp>

namespace weft::detail::cpu_backend {

// Free functions, because a driver's members are inline, and compilers instantiate those in spite of `extern template`.
template <class Driver> void run_with(const void* code, const kernel::launch& launch) { Driver::run(code, launch); }
template <class Driver> kernel::workspace need_of(const void* code, const kernel::launch& launch) {
  if constexpr (requires { typename Driver::code_type; }) {
    return Driver::need(static_cast<const typename Driver::code_type*>(code), launch);
  } else {
    return Driver::need(code, launch);
  }
}
template <class Driver> kernel::panel_layout pack_with(const kernel::launch& launch, std::byte* to) {
  return Driver::pack(launch, to);
}

#define WEFT_DETAIL_DRIVER(keywords, ...)                                  \
  keywords void run_with<__VA_ARGS__>(const void*, const kernel::launch&); \
  keywords kernel::workspace need_of<__VA_ARGS__>(const void*, const kernel::launch&)

#define WEFT_DETAIL_COMMON_DRIVERS(keywords, arch)                                                          \
  WEFT_DETAIL_DRIVER(keywords, loop_driver<arch>);                                                          \
  WEFT_DETAIL_DRIVER(keywords, block_driver<arch>);                                                         \
  WEFT_DETAIL_DRIVER(keywords, reduction_driver<arch>);                                                     \
  WEFT_DETAIL_DRIVER(keywords, gemm_driver<float, arch>);                                                   \
  WEFT_DETAIL_DRIVER(keywords, winograd_driver<float, arch>);                                               \
  keywords void multiply_panel<float, arch>(const panel_product<float>&);                                   \
  keywords kernel::panel_layout pack_with<winograd_driver<float, arch>>(const kernel::launch&, std::byte*); \
  keywords kernel::panel_layout pack_with<gemm_driver<float, arch>>(const kernel::launch&, std::byte*)

// The instruction sets of cmake/weft-compiled.cmake. A file that is built for another compiles its own drivers.
#if defined(WEFT_SEPARATE_COMPILATION) && defined(__x86_64__) && defined(__LP64__)
WEFT_DETAIL_COMMON_DRIVERS(extern template, xsimd::sse2);
WEFT_DETAIL_COMMON_DRIVERS(extern template, xsimd::fma3<xsimd::avx2>);
WEFT_DETAIL_COMMON_DRIVERS(extern template, xsimd::avx512dq);
#elif defined(WEFT_SEPARATE_COMPILATION) && defined(__aarch64__)
WEFT_DETAIL_COMMON_DRIVERS(extern template, xsimd::neon64);
#endif

}  // namespace weft::detail::cpu_backend
