/// @file
/// The name of the instruction set that a file is built for.
#pragma once

namespace weft {

/// That of the including file: `"sse2"`, `"avx"`, `"avx2"`, `"avx512"`, `"avx512_vnni"`, `"neon"` or `"generic"`. In a
/// file of `weft_add_portable`, it is the one that the program has chosen.
constexpr const char* instruction_set =
#if defined(__AVX512VNNI__)
    "avx512_vnni";
#elif defined(__AVX512F__)
    "avx512";
#elif defined(__AVX2__)
    "avx2";
#elif defined(__AVX__)
    "avx";
#elif defined(__SSE2__)
    "sse2";
#elif defined(__aarch64__)
    "neon";
#else
    "generic";
#endif

}  // namespace weft
