#pragma once

#define WEFT_DETAIL_FORWARD(x) static_cast<decltype(x)&&>(x)

// Unoptimised builds compile several times faster without forced inlining.
#ifdef __OPTIMIZE__
#define WEFT_DETAIL_INLINE __attribute__((always_inline)) inline
#else
#define WEFT_DETAIL_INLINE inline
#endif

#define WEFT_DETAIL_NOINLINE __attribute__((noinline))

// For what runs once or only fails. Optimizing it for speed would take most of a small program's compile time.
#define WEFT_DETAIL_COLD __attribute__((cold, noinline))
