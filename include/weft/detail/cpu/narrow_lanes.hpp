// Moves elements of one or two bytes between their own width and the 32-bit lanes of a pack, where they are unsigned.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/detail/cpu/registers.hpp>

namespace weft::detail::cpu_backend {

// GCC converts between widths one doubling at a time at best, so x86 gets its own instructions.
template <int Size, class Arch> struct narrow_lanes {
  static constexpr int lanes = lanes_of<Arch>;
  using words = typename simd<std::int32_t, Arch>::vector;
  using halves = typename compiler_vector<std::uint16_t, lanes>::type;
  using narrow = typename compiler_vector<std::conditional_t<Size == 1, std::uint8_t, std::uint16_t>, lanes>::type;

  WEFT_DETAIL_INLINE static words widen(narrow x) {
#if defined(__AVX512F__)
    if constexpr (Size == 1) {
      return bits_as<words>(_mm512_maskz_cvtepu8_epi32(0xFFFF, bits_as<__m128i>(x)));
    } else {
      return bits_as<words>(_mm512_maskz_cvtepu16_epi32(0xFFFF, bits_as<__m256i>(x)));
    }
#elif defined(__AVX2__)
    if constexpr (Size == 1) {
      return bits_as<words>(_mm256_cvtepu8_epi32(_mm_set_epi64x(0, bits_as<std::int64_t>(x))));
    } else {
      return bits_as<words>(_mm256_cvtepu16_epi32(bits_as<__m128i>(x)));
    }
#else
    return __builtin_convertvector(__builtin_convertvector(x, halves), words);
#endif
  }

  WEFT_DETAIL_INLINE static narrow narrowed(words x) {
#if defined(__AVX512F__)
    if constexpr (Size == 1) {
      return bits_as<narrow>(_mm512_maskz_cvtepi32_epi8(0xFFFF, bits_as<__m512i>(x)));
    } else {
      return bits_as<narrow>(_mm512_maskz_cvtepi32_epi16(0xFFFF, bits_as<__m512i>(x)));
    }
#elif defined(__AVX2__)
    const auto whole = bits_as<__m256i>(x);
    const __m128i pairs = _mm_packus_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    if constexpr (Size == 1) {
      return bits_as<narrow>(_mm_packus_epi16(pairs, pairs)[0]);
    } else {
      return bits_as<narrow>(pairs);
    }
#else
    return __builtin_convertvector(__builtin_convertvector(x, halves), narrow);
#endif
  }

  WEFT_DETAIL_INLINE static words load(const void* from) {
    narrow x;
    __builtin_memcpy(&x, from, sizeof x);
    return widen(x);
  }

  WEFT_DETAIL_INLINE static void store(void* to, words x) {
    const narrow elements = narrowed(x);
    __builtin_memcpy(to, &elements, sizeof elements);
  }
};

}  // namespace weft::detail::cpu_backend
