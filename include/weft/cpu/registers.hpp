// What xsimd has no portable spelling for: reinterpreting, shuffling, and moving part of a register.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include <weft/cpu/target.hpp>
#include <weft/support/macros.hpp>

namespace weft::detail::host {

template <class T, int Lanes> struct compiler_vector {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute
  typedef T type __attribute__((vector_size(sizeof(T) * Lanes)));
};

template <class To, class From> WEFT_DETAIL_INLINE void copy_bits(To& to, const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  std::memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
}

template <class To, class From> WEFT_DETAIL_INLINE To bits_as(const From& from) {
  To to;
  copy_bits(to, from);
  return to;
}

template <class T> using same_size_integer = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

// Keeps a product from being contracted into a later addition, so that fusing two nodes never changes their result.
template <class T, class Arch> WEFT_DETAIL_INLINE xsimd::batch<T, Arch> rounded(xsimd::batch<T, Arch> x) {
#if defined(__FMA__) || defined(__AVX512F__)
  __asm__("" : "+v"(x.data));
#elif defined(__aarch64__)
  __asm__("" : "+w"(x.data));
#endif
  return x;
}

// Lane i of the result is lane Pick::lane(i) of a followed by b.
template <class Pick, class T, class Arch, int... I>
WEFT_DETAIL_INLINE xsimd::batch<T, Arch> shuffled(xsimd::batch<T, Arch> a, xsimd::batch<T, Arch> b,
                                                  std::integer_sequence<int, I...>) {
  typename compiler_vector<T, sizeof...(I)>::type x, y;
  copy_bits(x, a);
  copy_bits(y, b);
#ifdef __clang__
  x = __builtin_shufflevector(x, y, Pick::template lane<I>...);
#else
  using order = typename compiler_vector<same_size_integer<T>, sizeof...(I)>::type;
  x = __builtin_shuffle(x, y, order{Pick::template lane<I>...});
#endif
  return bits_as<xsimd::batch<T, Arch>>(x);
}

template <class Pick, class Batch> WEFT_DETAIL_INLINE Batch shuffled(Batch a, Batch b) {
  return shuffled<Pick>(a, b, std::make_integer_sequence<int, Batch::size>{});
}

template <class Batch> WEFT_DETAIL_INLINE Batch lane_numbers() {
  using T = typename Batch::value_type;
  static constexpr T numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Batch::load_unaligned(numbers);
}

// The first `count` lanes, and zeros. No other memory is touched.
template <class Batch> WEFT_DETAIL_INLINE Batch load_first(const typename Batch::value_type* from, int count) {
  using T = typename Batch::value_type;
  [[maybe_unused]] const int words = count * static_cast<int>(sizeof(T) / 4);
#if defined(__AVX512F__)
  return bits_as<Batch>(_mm512_maskz_loadu_epi32(static_cast<__mmask16>((1U << words) - 1), from));
#elif defined(__AVX2__)
  const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  return bits_as<Batch>(_mm256_maskload_epi32(reinterpret_cast<const int*>(from), mask));
#else
  T lanes[Batch::size];
  for (int i = 0; i < static_cast<int>(Batch::size); ++i) lanes[i] = i < count ? from[i] : T{};
  return bits_as<Batch>(lanes);
#endif
}

template <class Batch> WEFT_DETAIL_INLINE void store_first(typename Batch::value_type* to, Batch x, int count) {
  using T = typename Batch::value_type;
#if defined(__AVX512F__)
  const int words = count * static_cast<int>(sizeof(T) / 4);
  _mm512_mask_storeu_epi32(to, static_cast<__mmask16>((1U << words) - 1), bits_as<__m512i>(x));
#else
  T lanes[Batch::size];
  copy_bits(lanes, x);
  for (int i = 0; i < static_cast<int>(Batch::size); ++i) {
    if (i < count) to[i] = lanes[i];
  }
#endif
}

template <int Width, int Half> struct interleaving {
  template <int I> static constexpr int lane = I % 2 * Width + Half * (Width / 2) + I / 2;
};

template <class Batch, int... I>
WEFT_DETAIL_INLINE void interleave_rows(Batch* rows, std::integer_sequence<int, I...>) {
  constexpr int width = sizeof...(I);
  const Batch mixed[] = {shuffled<interleaving<width, I % 2>>(rows[I / 2], rows[I / 2 + width / 2])...};
  ((rows[I] = mixed[I]), ...);
}

// Transposes a square of registers in log2(width) perfect shuffles.
template <int Done = 1, class Batch> WEFT_DETAIL_INLINE void transpose_square(Batch* rows) {
  if constexpr (Done < static_cast<int>(Batch::size)) {
    interleave_rows(rows, std::make_integer_sequence<int, Batch::size>{});
    transpose_square<2 * Done>(rows);
  }
}

}  // namespace weft::detail::host
