/// @file
/// Macros for inlining, for code that also runs on a GPU, for linking, and for separate compilation.
#pragma once

#define WEFT_DETAIL_FORWARD(x) static_cast<decltype(x)&&>(x)

// Unoptimised builds compile several times faster without forced inlining.
#ifdef __OPTIMIZE__
#define WEFT_DETAIL_INLINE __attribute__((always_inline)) inline
#else
#define WEFT_DETAIL_INLINE inline
#endif

// nvcc compiles a file once for the host and once for the GPU. Operations run on the CPU in the first pass only, so in
// the second they are device functions, and a call of host code from one is an error and not a silent hole.
#ifdef __CUDA_ARCH__
#define WEFT_DETAIL_IN_KERNELS __device__
#define WEFT_DETAIL_UNROLL _Pragma("unroll")
#else
#define WEFT_DETAIL_IN_KERNELS
#define WEFT_DETAIL_UNROLL
#endif

/// @def WEFT_HOST_DEVICE
/// Marks a function that kernels on a GPU may call too, such as the `apply` of a user's operation.
#ifdef __CUDACC__
#define WEFT_HOST_DEVICE __host__ __device__
#else
#define WEFT_HOST_DEVICE
#endif

// The tests' CUDA simulator defines this too.
#ifdef __CUDACC__
#define WEFT_DETAIL_HAS_CUDA
#endif

// Not on a bare-metal processor.
#if defined(__unix__) || defined(__APPLE__) || defined(_WIN32)
#define WEFT_DETAIL_HAS_SYSTEM
#endif

// For variables that point to code, hold state or have a layout of weft's own, and for classes with virtual functions.
// The dynamic loader would make one of those that two plug-ins have under one name, though their builds may differ.
#if defined(__ELF__) && !defined(__CUDACC__)
#define WEFT_DETAIL_LOCAL __attribute__((visibility("hidden")))
#else
#define WEFT_DETAIL_LOCAL
#endif

#define WEFT_DETAIL_NOINLINE __attribute__((noinline))

// For what runs once or only fails. Optimizing it for speed would take most of a small program's compile time.
#define WEFT_DETAIL_COLD __attribute__((cold, noinline))

// Marks the definitions in an .ipp file. Its header includes it, unless src/run_time.cpp does, once for the program.
#ifdef WEFT_SEPARATE_COMPILATION
#define WEFT_DETAIL_SEPARABLE
#else
#define WEFT_DETAIL_SEPARABLE inline
#endif
