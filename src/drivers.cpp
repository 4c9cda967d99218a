// The CPU's common drivers, for the instruction set that this file is built for.
#include <weft/detail/cpu/drivers.hpp>

namespace weft::detail::cpu_backend {

#if defined(__AVX512DQ__)
WEFT_DETAIL_COMMON_DRIVERS(template, xsimd::avx512dq);
#elif defined(__AVX2__) && defined(__FMA__) && !defined(__AVX512F__)
WEFT_DETAIL_COMMON_DRIVERS(template, xsimd::fma3<xsimd::avx2>);
#elif defined(__x86_64__) && !defined(__SSE3__)
WEFT_DETAIL_COMMON_DRIVERS(template, xsimd::sse2);
#elif defined(__aarch64__)
WEFT_DETAIL_COMMON_DRIVERS(template, xsimd::neon64);
#endif

}  // namespace weft::detail::cpu_backend
