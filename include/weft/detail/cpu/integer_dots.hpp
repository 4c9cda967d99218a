// Dot products of the small integers that share a 32-bit lane. They are exact, so every instruction set gives the same.
#pragma once

#include <cstdint>
#include <weft/detail/cpu/pack.hpp>

namespace weft::detail::cpu_backend {

// What the instruction set has beyond its xsimd architecture.
enum class dot_instructions : std::uint8_t { none, pairs_of_bytes, whole_lanes };

#if (defined(__AVX512VNNI__) && defined(__AVX512BW__)) || (defined(__AVXVNNI__) && !defined(__AVX512F__)) || \
    defined(__ARM_FEATURE_DOTPROD)
constexpr dot_instructions native_dots = dot_instructions::whole_lanes;
#elif defined(__AVX512BW__) || (defined(__AVX2__) && !defined(__AVX512F__)) || (defined(__SSSE3__) && !defined(__AVX__))
constexpr dot_instructions native_dots = dot_instructions::pairs_of_bytes;
#else
constexpr dot_instructions native_dots = dot_instructions::none;
#endif

// An intrinsic of the registers' width, on packs.
#if defined(__AVX512BW__)
#define WEFT_DETAIL_X86(name, ...) _mm512_##name(__VA_ARGS__)
#define WEFT_DETAIL_VNNI(name, ...) _mm512_##name##_epi32(__VA_ARGS__)
#define WEFT_DETAIL_REGISTER(x) bits_as<__m512i>(x)
#elif defined(__AVX2__) && !defined(__AVX512F__)
#define WEFT_DETAIL_X86(name, ...) _mm256_##name(__VA_ARGS__)
#define WEFT_DETAIL_VNNI(name, ...) _mm256_##name##_avx_epi32(__VA_ARGS__)
#define WEFT_DETAIL_REGISTER(x) bits_as<__m256i>(x)
#elif defined(__SSE2__) && !defined(__AVX__)
#define WEFT_DETAIL_X86(name, ...) _mm_##name(__VA_ARGS__)
#define WEFT_DETAIL_REGISTER(x) bits_as<__m128i>(x)
#endif
#if defined(WEFT_DETAIL_VNNI) && !defined(__AVX512VNNI__) && (!defined(__AVXVNNI__) || defined(__AVX512F__))
#undef WEFT_DETAIL_VNNI
#endif

template <class Arch, dot_instructions = native_dots> struct integer_dots {
  using words = pack<std::int32_t, Arch>;

  // sum + a0 b0 + a1 b1, for the two int16 of each lane.
  WEFT_DETAIL_INLINE static words add_pairs(words sum, words a, words b) {
#if defined(WEFT_DETAIL_VNNI)
    return settled(
        WEFT_DETAIL_VNNI(dpwssd, WEFT_DETAIL_REGISTER(sum), WEFT_DETAIL_REGISTER(a), WEFT_DETAIL_REGISTER(b)));
#elif defined(WEFT_DETAIL_X86)
    return settled(sum + bits_as<words>(WEFT_DETAIL_X86(madd_epi16, WEFT_DETAIL_REGISTER(a), WEFT_DETAIL_REGISTER(b))));
#elif defined(__aarch64__)
    const auto x = bits_as<int16x8_t>(a), y = bits_as<int16x8_t>(b);
    return sum + bits_as<words>(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#else
    return sum + low_half(a) * low_half(b) + high_half(a) * high_half(b);
#endif
  }

  // Adds the products of the four bytes of each lane to a partial sum, which starts as 0 and takes eight of these.
  // Those of `a` are in [0, 15], and those of `b` in [-127, 127]. So without a dot product, 16 bits hold half of it.
  WEFT_DETAIL_INLINE static words add_quads(words partial, words a, words b) {
#if defined(WEFT_DETAIL_VNNI)
    return settled(
        WEFT_DETAIL_VNNI(dpbusd, WEFT_DETAIL_REGISTER(partial), WEFT_DETAIL_REGISTER(a), WEFT_DETAIL_REGISTER(b)));
#elif defined(__ARM_FEATURE_DOTPROD)
    return bits_as<words>(vdotq_s32(bits_as<int32x4_t>(partial), bits_as<int8x16_t>(a), bits_as<int8x16_t>(b)));
#elif defined(WEFT_DETAIL_X86) && defined(__SSSE3__)
    return settled(bits_as<halves>(partial) +
                   bits_as<halves>(WEFT_DETAIL_X86(maddubs_epi16, WEFT_DETAIL_REGISTER(a), WEFT_DETAIL_REGISTER(b))));
#else
    const auto x = bits_as<halves>(a), y = bits_as<halves>(b);
    return bits_as<words>(bits_as<halves>(partial) + (x & 255) * high_byte(y << 8) + (x >> 8) * high_byte(y));
#endif
  }

  // sum + such a partial sum.
  WEFT_DETAIL_INLINE static words add_partial(words sum, words partial) {
#if defined(WEFT_DETAIL_VNNI) || defined(__ARM_FEATURE_DOTPROD)
    return sum + partial;
#else
    return add_pairs(sum, partial, words(0x10001));
#endif
  }

  // For whole bytes. A lane holds `bytes_in_word` fields. Those of `left` are in [lowest_left_byte, lowest_left_byte +
  // 255], and those of `right` in [-128, 127]. x86's product of pairs of bytes would saturate, so only VNNI takes four.
#if defined(WEFT_DETAIL_VNNI)
  static constexpr int bytes_in_word = 4, lowest_left_byte = 0;
#elif defined(__ARM_FEATURE_DOTPROD)
  static constexpr int bytes_in_word = 4, lowest_left_byte = -128;
#else
  static constexpr int bytes_in_word = 2, lowest_left_byte = 0;
#endif
  WEFT_DETAIL_INLINE static words add_bytes(words sum, words left, words right) {
    return bytes_in_word == 4 ? add_quads(sum, left, right) : add_pairs(sum, left, right);
  }

  // Each half of a lane takes the sign of its low byte.
  WEFT_DETAIL_INLINE static words signed_low_bytes(words x) {
    return bits_as<words>(high_byte(bits_as<halves>(x) << 8));
  }

 private:
  using halves = typename compiler_vector<std::uint16_t, 2 * words::lanes>::type;
  using signed_halves = typename compiler_vector<std::int16_t, 2 * words::lanes>::type;

  WEFT_DETAIL_INLINE static halves high_byte(halves x) { return bits_as<halves>(bits_as<signed_halves>(x) >> 8); }
  WEFT_DETAIL_INLINE static words high_half(words x) { return right_shifted(x, words(16)); }
  WEFT_DETAIL_INLINE static words low_half(words x) { return high_half(x.shifted_left(16)); }

  // Or compilers regroup the additions, take all products first, and run out of registers.
  template <class Register> WEFT_DETAIL_INLINE static words settled(Register x) {
    auto sum = bits_as<words>(x);
#ifdef __SSE2__
    __asm__("" : "+v"(sum.parts[0]));
#endif
    return sum;
  }
};

#undef WEFT_DETAIL_X86
#undef WEFT_DETAIL_VNNI
#undef WEFT_DETAIL_REGISTER

}  // namespace weft::detail::cpu_backend
