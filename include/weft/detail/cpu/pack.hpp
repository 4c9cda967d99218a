// The SIMD value that kernels compute on. A pack has as many lanes as a register has floats, whatever its element type,
// so one loop can mix types. Eight-byte elements take two registers, the pack's parts. Narrow elements are widened to
// 32 bits: true is all ones, and a half float is its bits.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <weft/core/half_float.hpp>
#include <weft/detail/cpu/registers.hpp>

namespace weft::detail::cpu_backend {

// Returns a pack, each register of which is `expression` with that register's `part_index`.
#define WEFT_DETAIL_EACH_PART(Result, expression)      \
  Result result;                                       \
  {                                                    \
    constexpr int part_index = 0;                      \
    result.parts[part_index] = (expression);           \
  }                                                    \
  if constexpr (Result::part_count == 2) {             \
    constexpr int part_index = Result::part_count - 1; \
    result.parts[part_index] = (expression);           \
  }                                                    \
  return result

// `a symbol b`, with the registers taken as vectors of the type View.
#define WEFT_DETAIL_AS(View, a, symbol, b)                             \
  reinterpret_cast<part>(reinterpret_cast<View>((a).parts[part_index]) \
                             symbol reinterpret_cast<View>((b).parts[part_index]))

template <class T, class Arch> struct pack {
  using value_type = T;
  using lane = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;
  using simd_ops = simd<lane, Arch>;
  using part = typename simd_ops::vector;
  static constexpr int lanes = lanes_of<Arch>;
  static constexpr int part_count = sizeof(lane) / 4;
  static constexpr int part_lanes = lanes / part_count;
  using mask = typename compiler_vector<same_size_integer<lane>, part_lanes>::type;
  using word = typename compiler_vector<std::make_unsigned_t<same_size_integer<lane>>, part_lanes>::type;
  // Integers wrap around, which only unsigned arithmetic may do.
  using arithmetic_vector = std::conditional_t<std::integral<lane>, word, part>;

  part parts[part_count];

  pack() = default;
  WEFT_DETAIL_INLINE pack(T value) {  // NOLINT(google-explicit-constructor): lets operations mix in constants
    if constexpr (sizeof(T) < 4) {
      parts[0] = to_lane(value) - part{};
    } else {
      parts[0] = value - part{};
    }
    if constexpr (part_count == 2) parts[1] = parts[0];
  }

  [[nodiscard]] WEFT_DETAIL_INLINE T operator[](int i) const {
    lane elements[lanes];
    copy_bits(elements, parts);
    return from_lane(elements[i]);
  }
  [[nodiscard]] WEFT_DETAIL_INLINE T first() const { return from_lane(parts[0][0]); }

  WEFT_DETAIL_INLINE static lane to_lane(T value) {
    if constexpr (half_precision<T>) {
      return value.bits;
    } else {
      return std::same_as<T, bool> ? -static_cast<lane>(value) : static_cast<lane>(value);
    }
  }
  WEFT_DETAIL_INLINE static T from_lane(lane value) {
    if constexpr (half_precision<T>) {
      return T::from_bits(static_cast<std::uint16_t>(value));
    } else {
      return static_cast<T>(value);
    }
  }

  // A byte wraps around within its 32-bit lane.
  WEFT_DETAIL_INLINE static part wrapped(part x) {
    if constexpr (std::same_as<T, std::uint8_t>) x &= 255;
    if constexpr (std::same_as<T, std::int8_t>) x = reinterpret_cast<part>(reinterpret_cast<word>(x) << 24) >> 24;
    return x;
  }

  // Lane i is make(i) for i < count, and 0 beyond.
  template <class Make> WEFT_DETAIL_INLINE static pack from_lanes(int count, Make make) {
    lane elements[lanes]{};
    for (int i = 0; i < count; ++i) elements[i] = to_lane(static_cast<T>(make(i)));
    return bits_as<pack>(elements);
  }

  template <class To> [[nodiscard]] WEFT_DETAIL_INLINE pack<To, Arch> to() const;

  [[nodiscard]] WEFT_DETAIL_INLINE pack shifted_left(int bits) const {
    WEFT_DETAIL_EACH_PART(pack, wrapped(reinterpret_cast<part>(reinterpret_cast<word>(parts[part_index]) << bits)));
  }
  [[nodiscard]] WEFT_DETAIL_INLINE pack shifted_right(int bits) const {
    WEFT_DETAIL_EACH_PART(pack, reinterpret_cast<part>(reinterpret_cast<word>(parts[part_index]) >> bits));
  }

  WEFT_DETAIL_INLINE friend pack operator+(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, wrapped(WEFT_DETAIL_AS(arithmetic_vector, a, +, b)));
  }
  WEFT_DETAIL_INLINE friend pack operator-(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, wrapped(WEFT_DETAIL_AS(arithmetic_vector, a, -, b)));
  }
  WEFT_DETAIL_INLINE friend pack operator*(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, rounded(WEFT_DETAIL_AS(arithmetic_vector, a, *, b)));
  }
  WEFT_DETAIL_INLINE friend pack operator&(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, WEFT_DETAIL_AS(word, a, &, b));
  }
  WEFT_DETAIL_INLINE friend pack operator|(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, WEFT_DETAIL_AS(word, a, |, b));
  }
  WEFT_DETAIL_INLINE friend pack operator^(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, WEFT_DETAIL_AS(word, a, ^, b));
  }
  WEFT_DETAIL_INLINE friend pack left_shifted(pack a, pack bits) {
    WEFT_DETAIL_EACH_PART(pack, wrapped(WEFT_DETAIL_AS(word, a, <<, bits)));
  }
  WEFT_DETAIL_INLINE friend pack right_shifted(pack a, pack bits) {  // keeps the sign
    WEFT_DETAIL_EACH_PART(pack, WEFT_DETAIL_AS(mask, a, >>, bits));
  }
  WEFT_DETAIL_INLINE friend pack operator/(pack a, pack b) {
    if constexpr (std::integral<T>) {
      return from_lanes(lanes, [&](int i) { return a[i] / b[i]; });
    } else {
      WEFT_DETAIL_EACH_PART(pack, rounded(a.parts[part_index] / b.parts[part_index]));
    }
  }
  WEFT_DETAIL_INLINE pack operator-() const {
    if constexpr (std::integral<T>) {
      return pack(0) - *this;
    } else {
      return *this ^ pack(static_cast<T>(-0.0));
    }
  }
  WEFT_DETAIL_INLINE pack operator!() const { WEFT_DETAIL_EACH_PART(pack, ~parts[part_index]); }

#define WEFT_DETAIL_COMPARISON(symbol)                                                                 \
  WEFT_DETAIL_INLINE friend pack<bool, Arch> operator symbol(pack a, pack b) {                         \
    return from_masks(reinterpret_cast<mask>(a.parts[0] symbol b.parts[0]),                            \
                      reinterpret_cast<mask>(a.parts[part_count - 1] symbol b.parts[part_count - 1])); \
  }
  WEFT_DETAIL_COMPARISON(==)
  WEFT_DETAIL_COMPARISON(!=)
  WEFT_DETAIL_COMPARISON(<)
  WEFT_DETAIL_COMPARISON(<=)
#undef WEFT_DETAIL_COMPARISON

 private:
  WEFT_DETAIL_INLINE static part rounded(part x) {
    if constexpr (std::floating_point<T>) WEFT_DETAIL_ROUND(x);
    return wrapped(x);
  }
  // From the masks of a comparison's one or two registers.
  WEFT_DETAIL_INLINE static pack<bool, Arch> from_masks(mask low, [[maybe_unused]] mask high);
};

#undef WEFT_DETAIL_AS

// Lane by lane, as static_cast would.
template <class To, class From, class Arch> WEFT_DETAIL_INLINE pack<To, Arch> converted(pack<From, Arch> x) {
  using result_vector = typename compiler_vector<typename pack<To, Arch>::lane, lanes_of<Arch>>::type;
  typename compiler_vector<typename pack<From, Arch>::lane, lanes_of<Arch>>::type from;
  copy_bits(from, x);
  const result_vector result = __builtin_convertvector(from, result_vector);
  return bits_as<pack<To, Arch>>(result);
}

struct even_lanes {
  template <int I> static constexpr int lane = 2 * I;
};

template <class T, class Arch>
WEFT_DETAIL_INLINE pack<bool, Arch> pack<T, Arch>::from_masks(mask low, [[maybe_unused]] mask high) {
  using words = simd<std::int32_t, Arch>;
  pack<bool, Arch> result;
  if constexpr (part_count == 1) {
    result.parts[0] = low;
  } else {
    result.parts[0] = words::template shuffled<even_lanes>(reinterpret_cast<typename words::vector>(low),
                                                           reinterpret_cast<typename words::vector>(high));
  }
  return result;
}

template <class T, class Arch>
WEFT_DETAIL_INLINE pack<T, Arch> select(pack<bool, Arch> mask, pack<T, Arch> a, pack<T, Arch> b) {
  using P = pack<T, Arch>;
  if constexpr (P::part_count == 1) {
    WEFT_DETAIL_EACH_PART(P, mask.parts[part_index] < 0 ? a.parts[part_index] : b.parts[part_index]);
  } else {
    return b ^ ((a ^ b) & bits_as<P>(converted<std::int64_t>(mask)));
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> abs(pack<T, Arch> x) {
  using P = pack<T, Arch>;
  if constexpr (std::integral<T>) {
    return select(x < T{}, -x, x);
  } else {
    using word = typename P::word;
    WEFT_DETAIL_EACH_PART(
        P, reinterpret_cast<typename P::part>(reinterpret_cast<word>(x.parts[part_index]) & (~word{} >> 1)));
  }
}

template <class T, class Arch> template <class To> WEFT_DETAIL_INLINE pack<To, Arch> pack<T, Arch>::to() const {
  using result = pack<To, Arch>;
  if constexpr (std::same_as<To, T>) {
    return *this;
  } else if constexpr (half_precision<T>) {
    return to_float(*this).template to<To>();
  } else if constexpr (half_precision<To>) {
    return from_float(to<float>(), To{});
  } else if constexpr (std::same_as<To, bool>) {
    return *this != pack(T{});
  } else if constexpr (std::same_as<T, bool>) {
    return select(*this, result(1), result(0));
  } else if constexpr (sizeof(To) == 1) {
    return bits_as<result>(result::wrapped(to<std::int32_t>().parts[0]));
  } else if constexpr (std::floating_point<T> && std::integral<To>) {
#if defined(__SSE2__) && !defined(__AVX512DQ__)
    if constexpr (sizeof(To) == 8) {  // which only 32-bit lanes have an instruction for
      if (!any(!(abs(*this) < T(0x1p31)))) [[likely]]
        return converted<To>(converted<std::int32_t>(*this));
    }
#endif
    // Processors disagree about values that do not fit.
    constexpr auto lowest = static_cast<T>(std::numeric_limits<To>::lowest());
    return converted<To>(select(abs(*this) < -lowest, *this, pack(lowest)));
  } else {
    return converted<To>(*this);
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> unless_zero(pack<T, Arch> test, pack<T, Arch> x) {
  using P = pack<T, Arch>;
  const typename P::part zero{};
  WEFT_DETAIL_EACH_PART(P, test.parts[part_index] != zero ? x.parts[part_index] : zero);
}

// Each gives b if either operand is NaN, as x86 does in one instruction.
#if defined(__AVX512F__)
#define WEFT_DETAIL_EXTREME(name, a, symbol, b) _mm512_##name##_ps(a, b)
#elif defined(__AVX__)
#define WEFT_DETAIL_EXTREME(name, a, symbol, b) _mm256_##name##_ps(a, b)
#else
#define WEFT_DETAIL_EXTREME(name, a, symbol, b) ((a)symbol(b) ? (a) : (b))
#endif

#ifdef __AVX512F__
#define WEFT_DETAIL_EXTREME_OR_NAN(name, a, b)    \
  bits_as<pack<T, Arch>>(_mm512_mask_##name##_ps( \
      (a).parts[0], _mm512_cmp_ps_mask((a).parts[0], (a).parts[0], _CMP_ORD_Q), (a).parts[0], (b).parts[0]))
#else
#define WEFT_DETAIL_EXTREME_OR_NAN(name, a, b) (name##_or_second(a, b) | ones_where_nan(a))
#endif

#define WEFT_DETAIL_EXTREMES(function, name, symbol)                                                                   \
  template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> name##_or_second(pack<T, Arch> a, pack<T, Arch> b) { \
    using P = pack<T, Arch>;                                                                                           \
    if constexpr (std::same_as<T, float>) {                                                                            \
      WEFT_DETAIL_EACH_PART(P, WEFT_DETAIL_EXTREME(name, a.parts[part_index], symbol, b.parts[part_index]));           \
    } else {                                                                                                           \
      WEFT_DETAIL_EACH_PART(                                                                                           \
          P, a.parts[part_index] symbol b.parts[part_index] ? a.parts[part_index] : b.parts[part_index]);              \
    }                                                                                                                  \
  }                                                                                                                    \
  template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> function(pack<T, Arch> a, pack<T, Arch> b) {         \
    if constexpr (std::integral<T>) {                                                                                  \
      return name##_or_second(a, b);                                                                                   \
    } else if constexpr (std::same_as<T, float>) {                                                                     \
      return WEFT_DETAIL_EXTREME_OR_NAN(name, a, b);                                                                   \
    } else {                                                                                                           \
      return name##_or_second(a, b) | ones_where_nan(a);                                                               \
    }                                                                                                                  \
  }

// All ones is a NaN too.
template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> ones_where_nan(pack<T, Arch> x) {
  using P = pack<T, Arch>;
  WEFT_DETAIL_EACH_PART(P, reinterpret_cast<typename P::part>(x.parts[part_index] != x.parts[part_index]));
}

// `greatest` and `least` pass NaN on from either operand.
WEFT_DETAIL_EXTREMES(greatest, max, >)
WEFT_DETAIL_EXTREMES(least, min, <)
#undef WEFT_DETAIL_EXTREMES
#undef WEFT_DETAIL_EXTREME_OR_NAN
#undef WEFT_DETAIL_EXTREME

template <class Arch> WEFT_DETAIL_INLINE pack<bool, Arch> first_lanes(int count) {
  using P = pack<bool, Arch>;
  WEFT_DETAIL_EACH_PART(P, P::simd_ops::lane_numbers() < count);
}

template <int Distance> struct butterfly {
  template <int I> static constexpr int lane = I ^ Distance;
};

// Combines all lanes pairwise, and leaves the result in each of them.
template <class Reducer, int Distance = 1, class T, class Arch>
WEFT_DETAIL_INLINE pack<T, Arch> reduce_lanes(pack<T, Arch> x) {
  using P = pack<T, Arch>;
  if constexpr (Distance == P::lanes) {
    return x;
  } else {
    P other;
    if constexpr (Distance == P::part_lanes) {
      other.parts[0] = x.parts[1];
      other.parts[1] = x.parts[0];
    } else {
      other.parts[0] = P::simd_ops::template shuffled<butterfly<Distance>>(x.parts[0], x.parts[0]);
      if constexpr (P::part_count == 2)
        other.parts[1] = P::simd_ops::template shuffled<butterfly<Distance>>(x.parts[1], x.parts[1]);
    }
    return reduce_lanes<Reducer, 2 * Distance>(Reducer::combine(x, other));
  }
}

template <class Arch> WEFT_DETAIL_INLINE bool any(pack<bool, Arch> mask) {
#ifdef WEFT_DETAIL_HAS_XSIMD
  using batch = xsimd::batch<std::int32_t, Arch>;
  return xsimd::any(bits_as<batch>(mask) != batch(0));
#else
  return (mask.parts[0][0] | mask.parts[0][1] | mask.parts[0][2] | mask.parts[0][3]) != 0;
#endif
}

}  // namespace weft::detail::cpu_backend
