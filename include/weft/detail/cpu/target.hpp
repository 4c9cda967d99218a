// The instruction set and threading of this translation unit. Kernels take the target as a template
// parameter, so each file runs its own. Other inline code has one name in all files: see cmake/weft-portable.cmake.
#pragma once

#include <cfenv>
#include <type_traits>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/compiler_check.hpp>
#include <weft/detail/support/constexpr_vector.hpp>

#if defined(__SSE2__) || defined(__aarch64__)
#define WEFT_DETAIL_HAS_XSIMD
// GCC 12 warns about the deliberately undefined operands inside its own AVX-512 intrinsics.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
#endif

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __unix__
#include <pthread.h>
#endif

namespace weft::detail::cpu_backend {

#ifdef WEFT_DETAIL_HAS_XSIMD
// Packs have no narrow lanes, and xsimd 8's code for those in AVX-512BW does not compile without optimisation.
using native_arch =
    std::conditional_t<std::is_base_of_v<xsimd::avx512dq, xsimd::default_arch>, xsimd::avx512dq, xsimd::default_arch>;
template <class Arch> inline constexpr int lanes_of = static_cast<int>(xsimd::batch<float, Arch>::size);
#else
// On any other processor, the compiler does what it can with SSE2's four lanes. The results are SSE2's.
struct generic_arch {};
using native_arch = generic_arch;
template <class Arch> inline constexpr int lanes_of = 4;
#endif

// Whether small programs get code with constant sizes. Only an optimizer makes use of those, and nvcc would copy the
// whole plan for each step.
#if defined(WEFT_STRAIGHT_LINE)
constexpr bool specializes_here = WEFT_STRAIGHT_LINE != 0;
#elif defined(__OPTIMIZE__) && !defined(__CUDACC__)
constexpr bool specializes_here = true;
#else
constexpr bool specializes_here = false;
#endif

template <class Arch, bool Threaded, bool Specializes> struct target;

template <class Arch, bool Specializes> struct target<Arch, false, Specializes> {
  using arch = Arch;
  static int available_threads() { return 1; }
  static void start_threads(int, void (*work)(void*, int), void* context) { work(context, 0); }
};

#ifdef _OPENMP
template <class Arch, bool Specializes> struct target<Arch, true, Specializes> {
  using arch = Arch;
  static int available_threads() { return omp_get_max_threads(); }

  // A kernel::thread_starter. The threads round and flush as the caller does, and afterwards as they did before.
  static void start_threads(int threads, void (*work)(void*, int), void* context) {
    static_cast<void>(&ends_threads_at_fork);
    std::fenv_t caller_environment;
    std::fegetenv(&caller_environment);
#pragma omp parallel num_threads(threads)
    if (const int worker = omp_get_thread_num(); worker == 0) {
      work(context, worker);
    } else {
      std::fenv_t saved_environment;
      std::fegetenv(&saved_environment);
      std::fesetenv(&caller_environment);
      work(context, worker);
      std::fesetenv(&saved_environment);
    }
  }

 private:
  // A child of fork() has only the thread that called it, and GCC's OpenMP would wait there for the others, whoever
  // started them. Once they have been ended, both processes start new ones. As one symbol for the process, this
  // also keeps dlclose from unloading OpenMP under its threads.
#if defined(__unix__) && !defined(__clang__)
  static inline const int ends_threads_at_fork =
      ::pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#else
  static constexpr int ends_threads_at_fork = 0;
#endif
};
using native = target<native_arch, true, specializes_here>;
#else
using native = target<native_arch, false, specializes_here>;
#endif

}  // namespace weft::detail::cpu_backend
