// Stops a build whose compiler or flags would give wrong results.
#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "weft: kernels rely on NaN and infinity, so they cannot be built with -ffast-math or -ffinite-math-only"
#endif

// GCC 12.2 copies the constant {1.0, 1.0, 0.0, 0.0} as {1.0, 1.0, 1.0, 1.0} if it copies 32 bytes at a time, as it does
// with AVX-512. That is in any code, the user's too, and no pragma prevents it. No macro tells whether the flags that
// do prevent it were given, so this function makes such copies while the assembler watches for the wrong instruction.
#if defined(__GNUC__) && __GNUC__ == 12 && defined(__AVX__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
namespace weft::detail {

__attribute__((used)) inline void copy_constants_for_gcc_12(char* to) {
  __asm__ volatile(
      ".irp broadcast, vpbroadcastq, vbroadcastsd\n"
      ".macro \\broadcast from, to\n"
      ".irp number, 0, 1, 2, 3, 4, 5, 6, 7\n"
      ".ifc {\\to,%%|\\from,}ymm\\number\n"
      ".error \"weft: GCC 12 miscompiles constants for this processor; add -mmove-max=128 -mstore-max=128, as the "
      "CMake target does, or use a later compiler\"\n"
      ".endif\n.endr\n.endm\n.endr" ::
          : "memory");
  __builtin_memcpy(to, "abcdefghabcdefgh\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 32);
  double doubles[] = {0.1, 0.1, 0, 0};
  __builtin_memmove(to + 32, doubles, 32);
  __asm__ volatile(".purgem vpbroadcastq\n.purgem vbroadcastsd" ::: "memory");
}

}  // namespace weft::detail
#endif
