// Loads and stores of packs. Memory needs only its element's alignment, and nothing beyond `count` lanes is touched.
#pragma once

#include <cstdint>
#include <cstring>
#include <weft/detail/cpu/half_float.hpp>
#include <weft/detail/cpu/pack.hpp>

namespace weft::detail::cpu_backend {

template <class Arch, class T> WEFT_DETAIL_INLINE pack<T, Arch> load_strided(const T* from, index_t stride, int count) {
  return pack<T, Arch>::from_lanes(count, [&](int i) { return from[i * stride]; });
}

template <class T, class Arch>
WEFT_DETAIL_INLINE void store_strided(T* to, index_t stride, pack<T, Arch> x, int count) {
  typename pack<T, Arch>::lane elements[lanes_of<Arch>];
  copy_bits(elements, x);
  for (int i = 0; i < count; ++i) to[i * stride] = pack<T, Arch>::from_lane(elements[i]);
}

// The address may lie outside every object.
WEFT_DETAIL_INLINE void prefetch(const void* base, index_t bytes) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(bytes);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

// GCC converts between widths one doubling at a time, and otherwise lane by lane.
template <class Arch> struct byte_vectors {
  using bytes = typename compiler_vector<std::uint8_t, lanes_of<Arch>>::type;
  using halves = typename compiler_vector<std::uint16_t, lanes_of<Arch>>::type;
  using words = typename compiler_vector<std::int32_t, lanes_of<Arch>>::type;
};

// If Full, count is the number of lanes.
template <class Arch, bool Full, class T>
WEFT_DETAIL_INLINE pack<T, Arch> load(const T* from, [[maybe_unused]] int count) {
  using P = pack<T, Arch>;

  if constexpr (sizeof(T) == 1 && Full) {
    using vectors = byte_vectors<Arch>;
    typename vectors::bytes raw;
    std::memcpy(&raw, from, sizeof raw);
    const typename vectors::words wide =
        __builtin_convertvector(__builtin_convertvector(raw, typename vectors::halves), typename vectors::words);
    return bits_as<pack<std::uint8_t, Arch>>(wide).template to<T>();
  } else if constexpr (sizeof(T) == 2 && Full) {
    typename byte_vectors<Arch>::halves raw;
    std::memcpy(&raw, from, sizeof raw);
    const auto wide = __builtin_convertvector(raw, typename byte_vectors<Arch>::words);
    return bits_as<P>(wide);
  } else if constexpr (sizeof(T) < 4) {
    return load_strided<Arch>(from, 1, count);
  } else if constexpr (Full) {
    WEFT_DETAIL_EACH_PART(P, P::simd_ops::load(from + part_index * P::part_lanes));
  } else {
    const int low = min(count, P::part_lanes);
    WEFT_DETAIL_EACH_PART(P, P::simd_ops::load_first(from + part_index * low, part_index == 0 ? low : count - low));
  }
}

template <bool Full, class T, class Arch>
WEFT_DETAIL_INLINE void store(T* to, pack<T, Arch> x, [[maybe_unused]] int count) {
  using P = pack<T, Arch>;
  if constexpr (sizeof(T) == 1 && Full) {
    using vectors = byte_vectors<Arch>;
    typename vectors::words wide;
    copy_bits(wide, x.template to<std::uint8_t>());
    const typename vectors::bytes raw =
        __builtin_convertvector(__builtin_convertvector(wide, typename vectors::halves), typename vectors::bytes);
    std::memcpy(to, &raw, sizeof raw);
  } else if constexpr (sizeof(T) == 2 && Full) {
    typename byte_vectors<Arch>::words wide;
    copy_bits(wide, x);
    const auto raw = __builtin_convertvector(wide, typename byte_vectors<Arch>::halves);
    std::memcpy(static_cast<void*>(to), &raw, sizeof raw);
  } else if constexpr (sizeof(T) < 4) {
    store_strided(to, 1, x, count);
  } else if constexpr (Full) {
    P::simd_ops::store(to, x.parts[0]);
    if constexpr (P::part_count == 2) P::simd_ops::store(to + P::part_lanes, x.parts[1]);
  } else {
    const int low = min(count, P::part_lanes);
    P::simd_ops::store_first(to, x.parts[0], low);
    if constexpr (P::part_count == 2) P::simd_ops::store_first(to + low, x.parts[1], count - low);
  }
}

}  // namespace weft::detail::cpu_backend
