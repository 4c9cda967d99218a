// Loads and stores of packs. Memory needs only its element's alignment, and nothing beyond `count` lanes is touched.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/detail/cpu/half_float.hpp>
#include <weft/detail/cpu/narrow_lanes.hpp>
#include <weft/detail/cpu/pack.hpp>

namespace weft::detail::cpu_backend {

template <class Arch, class T> WEFT_DETAIL_INLINE pack<T, Arch> load_strided(const T* from, index_t stride, int count) {
  return pack<T, Arch>::from_lanes(count, [&](int i) { return from[i * stride]; });
}

// Lane i is make(i). It is put together in registers: a load from memory would wait for the stores of its lanes.
template <class P, class Make, int... I> WEFT_DETAIL_INLINE P assembled(Make make, std::integer_sequence<int, I...>) {
  WEFT_DETAIL_EACH_PART(P, typename P::part{P::to_lane(make(part_index * P::part_lanes + I))...});
}

template <class Arch, class T> WEFT_DETAIL_NOINLINE pack<T, Arch> load_strided(const T* from, index_t stride) {
  using P = pack<T, Arch>;
  return assembled<P>([&](int i) { return from[i * stride]; }, std::make_integer_sequence<int, P::part_lanes>{});
}

template <class T, class Arch>
WEFT_DETAIL_INLINE void store_strided(T* to, index_t stride, pack<T, Arch> x, int count) {
  typename pack<T, Arch>::lane elements[lanes_of<Arch>];
  copy_bits(elements, x);
  for (int i = 0; i < count; ++i) to[i * stride] = pack<T, Arch>::from_lane(elements[i]);
}

// The address may lie outside every object.
template <int Locality = 3> WEFT_DETAIL_INLINE void prefetch(const void* base, index_t bytes) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(bytes);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, Locality);  // NOLINT(performance-no-int-to-ptr)
}

// If Full, count is the number of lanes.
template <class Arch, bool Full, class T>
WEFT_DETAIL_INLINE pack<T, Arch> load(const T* from, [[maybe_unused]] int count) {
  using P = pack<T, Arch>;

  if constexpr (sizeof(T) == 1 && Full) {
    const auto bytes = narrow_lanes<1, Arch>::load(from);
    if constexpr (std::same_as<T, bool>) {
      return bits_as<P>(bytes > 0);
    } else {
      return bits_as<P>(std::is_signed_v<T> ? P::wrapped(bytes) : bytes);
    }
  } else if constexpr (sizeof(T) == 2 && Full) {
    return bits_as<P>(narrow_lanes<2, Arch>::load(from));
  } else if constexpr (sizeof(T) < 4) {
    return load_strided<Arch>(from, 1, count);
  } else if constexpr (Full) {
    WEFT_DETAIL_EACH_PART(P, P::simd_ops::load(from + part_index * P::part_lanes));
  } else {
    const int low = P::part_count == 1 ? count : min(count, P::part_lanes);
    WEFT_DETAIL_EACH_PART(P, P::simd_ops::load_first(from + part_index * low, part_index == 0 ? low : count - low));
  }
}

// As `load`, but half floats become floats.
template <class Arch, bool Full, class T>
WEFT_DETAIL_INLINE pack<widened<T>, Arch> load_widened(const T* from, int count) {
#ifdef __F16C__
  if constexpr (Full && std::same_as<T, float16> && lanes_of<Arch> == 8)
    return bits_as<pack<float, Arch>>(_mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
#endif
#if defined(__AVX512F__)
  if constexpr (Full && std::same_as<T, float16>) {
    return bits_as<pack<float, Arch>>(
        _mm512_maskz_cvtph_ps(0xFFFF, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
  }
#elif defined(__aarch64__)
  if constexpr (Full && std::same_as<T, float16>)
    return bits_as<pack<float, Arch>>(vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&from->bits))));
#endif
  return widen_pack(load<Arch, Full>(from, count));
}

template <bool Full, class T, class Arch>
WEFT_DETAIL_INLINE void store(T* to, pack<T, Arch> x, [[maybe_unused]] int count) {
  using P = pack<T, Arch>;
  if constexpr (sizeof(T) == 1 && Full) {
    narrow_lanes<1, Arch>::store(
        to, std::same_as<T, std::uint8_t> ? x.parts[0] : x.parts[0] & (std::is_signed_v<T> ? 255 : 1));
  } else if constexpr (sizeof(T) == 2 && Full) {
    narrow_lanes<2, Arch>::store(to, x.parts[0]);
  } else if constexpr (sizeof(T) < 4) {
    store_strided(to, 1, x, count);
  } else if constexpr (Full) {
    P::simd_ops::store(to, x.parts[0]);
    if constexpr (P::part_count == 2) P::simd_ops::store(to + P::part_lanes, x.parts[1]);
  } else {
    const int low = P::part_count == 1 ? count : min(count, P::part_lanes);
    P::simd_ops::store_first(to, x.parts[0], low);
    if constexpr (P::part_count == 2) P::simd_ops::store_first(to + low, x.parts[1], count - low);
  }
}

}  // namespace weft::detail::cpu_backend
