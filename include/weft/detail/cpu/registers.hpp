// Operations on one vector register. Its type is the compiler's vector extension, whose operators need no inlining, so
// a large model compiles much sooner than with xsimd's batches. xsimd gives the instruction set, square roots
// and rounding.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <weft/detail/cpu/target.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::cpu_backend {

template <class T, int Lanes> struct compiler_vector {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute
  typedef T type __attribute__((vector_size(sizeof(T) * Lanes)));
};

// These two are std::bit_cast, but always inlined: an out-of-line copy could be linked into a file that is built for
// another instruction set. The first also writes to an array.
template <class To, class From> WEFT_DETAIL_INLINE void copy_bits(To& to, const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
}

template <class To, class From> WEFT_DETAIL_INLINE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

template <class T> using same_size_integer = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

// Keeps a product from being contracted into a later addition, so that fusing two nodes never changes their result.
#if defined(__FMA__) || defined(__AVX512F__)
#define WEFT_DETAIL_ROUND(vector) __asm__("" : "+v"(vector))
#elif defined(__aarch64__)
#define WEFT_DETAIL_ROUND(vector) __asm__("" : "+w"(vector))
#elif !defined(WEFT_DETAIL_HAS_XSIMD)
#define WEFT_DETAIL_ROUND(vector) __asm__("" : "+m"(vector))
#else
#define WEFT_DETAIL_ROUND(vector) static_cast<void>(vector)
#endif

#ifdef WEFT_DETAIL_HAS_XSIMD
#define WEFT_DETAIL_LANEWISE(name, x) bits_as<vector>(xsimd::name(bits_as<xsimd::batch<T, Arch>>(x)))
#else
#define WEFT_DETAIL_LANEWISE(name, x)                       \
  [](vector v) {                                            \
    for (int i = 0; i < lanes; ++i) v[i] = std::name(v[i]); \
    return v;                                               \
  }(x)
#endif

// T has four or eight bytes. Memory needs only T's alignment.
template <class T, class Arch> struct simd {
  static constexpr int lanes = lanes_of<Arch> * 4 / static_cast<int>(sizeof(T));
  using vector = typename compiler_vector<T, lanes>::type;
#if defined(__aarch64__) || defined(__AVX512F__)
  static constexpr int registers = 32;
#else
  static constexpr int registers = 16;
#endif

  // Subtracting 0 keeps the sign of a zero, and costs nothing.
  WEFT_DETAIL_INLINE static vector splat(T value) { return value - vector{}; }

  WEFT_DETAIL_INLINE static vector load(const T* from) {
    vector x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
  }

  WEFT_DETAIL_INLINE static void store(T* to, vector x) { __builtin_memcpy(to, &x, sizeof x); }

  // A non-temporal store, to an address that is aligned as a vector. `finish_streaming` must follow.
  WEFT_DETAIL_INLINE static void stream(T* to, vector x) {
#if defined(__AVX512F__)
    _mm512_stream_ps(reinterpret_cast<float*>(to), bits_as<__m512>(x));
#elif defined(__AVX__)
    _mm256_stream_ps(reinterpret_cast<float*>(to), bits_as<__m256>(x));
#elif defined(__SSE2__)
    _mm_stream_ps(reinterpret_cast<float*>(to), bits_as<__m128>(x));
#else
    store(to, x);
#endif
  }

  WEFT_DETAIL_INLINE static void finish_streaming() {
#ifdef __SSE2__
    _mm_sfence();
#endif
  }

  WEFT_DETAIL_LOCAL WEFT_DETAIL_INLINE static vector lane_numbers() {
    static constexpr T numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(numbers);
  }

  // The first `count` lanes, and zeros. No other memory is touched.
  WEFT_DETAIL_INLINE static vector load_first(const T* from, int count) {
    [[maybe_unused]] const int words = count * static_cast<int>(sizeof(T) / 4);
#if defined(__AVX512F__)
    return bits_as<vector>(_mm512_maskz_loadu_epi32(static_cast<__mmask16>((1U << words) - 1), from));
#elif defined(__AVX2__)
    const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return bits_as<vector>(_mm256_maskload_epi32(reinterpret_cast<const int*>(from), mask));
#else
    T elements[lanes];
    for (int i = 0; i < lanes; ++i) elements[i] = i < count ? from[i] : T{};
    return load(elements);
#endif
  }

  WEFT_DETAIL_INLINE static void store_first(T* to, vector x, int count) {
    [[maybe_unused]] const int words = count * static_cast<int>(sizeof(T) / 4);
#if defined(__AVX512F__)
    _mm512_mask_storeu_epi32(to, static_cast<__mmask16>((1U << words) - 1), bits_as<__m512i>(x));
#elif defined(__AVX2__)
    const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    _mm256_maskstore_epi32(reinterpret_cast<int*>(to), mask, bits_as<__m256i>(x));
#else
    T elements[lanes];
    store(elements, x);
    for (int i = 0; i < lanes; ++i) {
      if (i < count) to[i] = elements[i];
    }
#endif
  }

#if defined(__FMA__) || defined(__AVX512F__) || defined(__aarch64__)
  static constexpr bool fuses = true;  // whether `fma` rounds only once
#else
  static constexpr bool fuses = false;
#endif

  WEFT_DETAIL_INLINE static vector fma(vector a, vector b, vector c) {
    if constexpr (std::is_integral_v<T>) {
      return a * b + c;
#if defined(__AVX512F__)
    } else if constexpr (sizeof(T) == 4) {
      return _mm512_fmadd_ps(a, b, c);
    } else {
      return _mm512_fmadd_pd(a, b, c);
#elif defined(__FMA__)
    } else if constexpr (sizeof(T) == 4) {
      return _mm256_fmadd_ps(a, b, c);
    } else {
      return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
    } else if constexpr (sizeof(T) == 4) {
      return vfmaq_f32(c, a, b);
    } else {
      return vfmaq_f64(c, a, b);
#else
    } else {
      vector product = a * b;
      WEFT_DETAIL_ROUND(product);
      return product + c;
#endif
    }
  }

  WEFT_DETAIL_INLINE static vector sqrt(vector x) {
#ifdef __aarch64__
    if constexpr (sizeof(T) == 4) return vsqrtq_f32(x);  // xsimd 8 refines an estimate, which is NaN at infinity
#endif
    return WEFT_DETAIL_LANEWISE(sqrt, x);
  }

  // These two convert to integers inside, which is undefined for large arguments and NaN. Their callers keep those out.
  WEFT_DETAIL_INLINE static vector unchecked_floor(vector x) { return WEFT_DETAIL_LANEWISE(floor, x); }
  WEFT_DETAIL_INLINE static vector unchecked_nearest_even(vector x) { return WEFT_DETAIL_LANEWISE(nearbyint, x); }

  // sum + a * b, in the accumulator's register. Given the choice, GCC moves accumulators from one register to another.
  WEFT_DETAIL_INLINE static vector add_product(vector sum, vector a, vector b) {
#if defined(__FMA__) && defined(__OPTIMIZE__)
    if constexpr (std::is_same_v<T, float>) {
      __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
      return sum;
    }
#endif
    return fma(a, b, sum);
  }

  // Lane i of the result is lane Pick::lane<i> of a followed by b.
  template <class Pattern> WEFT_DETAIL_INLINE static vector shuffled(vector a, vector b) {
    return shuffled<Pattern>(a, b, std::make_integer_sequence<int, lanes>{});
  }

  // Transposes a square of registers, by transposing ever smaller blocks.
  template <int Size = lanes / 2, int... I>
  WEFT_DETAIL_INLINE static void transpose(vector* rows, std::integer_sequence<int, I...> indices) {
    if constexpr (sizeof(T) == 4 && Size <= 2) {
      // Interleaving twice transposes the blocks of four by four, with instructions that stay within 128 bits.
      const vector mixed[lanes] = {
          shuffled<interleaved<I % 2>>(rows[I / 4 * 4 + I % 4 / 2], rows[I / 4 * 4 + I % 4 / 2 + 2])...};
      ((rows[I] = mixed[I]), ...);
    } else {
      const vector mixed[lanes] = {shuffled<blocks<Size, (I & Size) != 0>>(rows[I & ~Size], rows[I | Size])...};
      ((rows[I] = mixed[I]), ...);
    }
    if constexpr (Size > 1) transpose<Size / 2>(rows, indices);
  }

  // Lane i is the sum of the lanes of rows[i], taken by halves. Overwrites the square.
  template <int Size = lanes / 2> WEFT_DETAIL_INLINE static vector sum_of_each(vector* rows) {
    for (int i = 0; i < Size; ++i)
      rows[i] = shuffled<blocks<Size, false>>(rows[i], rows[i + Size]) +
                shuffled<blocks<Size, true>>(rows[i], rows[i + Size]);
    if constexpr (Size > 1)
      return sum_of_each<Size / 2>(rows);
    else
      return rows[0];
  }

 private:
  template <int Size, bool Second> struct blocks {
    template <int I> static constexpr int lane = ((I & Size) != 0 ? lanes : 0) + (I & ~Size) + (Second ? Size : 0);
  };

  template <int Half> struct interleaved {
    template <int I> static constexpr int lane = I % 2 * lanes + I / 4 * 4 + 2 * Half + I % 4 / 2;
  };

  template <class Pattern, int... I>
  WEFT_DETAIL_INLINE static vector shuffled(vector a, vector b, std::integer_sequence<int, I...>) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Pattern::template lane<I>...);
#else
    using order = typename compiler_vector<same_size_integer<T>, lanes>::type;
    return __builtin_shuffle(a, b, order{Pattern::template lane<I>...});
#endif
  }
};

#undef WEFT_DETAIL_LANEWISE

}  // namespace weft::detail::cpu_backend
