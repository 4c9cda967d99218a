// Converts packs of half floats to and from float, with the same results as core/half_float.hpp, but for the
// payloads of NaNs.
#pragma once

#include <weft/detail/cpu/narrow_lanes.hpp>
#include <weft/detail/cpu/pack.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> WEFT_DETAIL_INLINE pack<float, Arch> to_float(pack<T, Arch> x) {
  using word = pack<std::int32_t, Arch>;
  const auto bits = bits_as<word>(x);
  if constexpr (T::is_bfloat) {
    return bits_as<pack<float, Arch>>(bits.shifted_left(16));
  } else {
#if defined(__AVX512F__)
    const auto halves = bits_as<__m256i>(narrow_lanes<2, Arch>::narrowed(bits.parts[0]));
    return bits_as<pack<float, Arch>>(_mm512_maskz_cvtph_ps(0xFFFF, halves));
#elif defined(__F16C__)
    return bits_as<pack<float, Arch>>(
        _mm256_cvtph_ps(bits_as<__m128i>(narrow_lanes<2, Arch>::narrowed(bits.parts[0]))));
#else
    const word magnitude = bits & 0x7FFF;
    const word normal = magnitude.shifted_left(13) + select(magnitude < 0x7C00, word(0x38000000), word(0x70000000));
    const auto subnormal = bits_as<word>(magnitude.template to<float>() * 0x1p-24F);
    return bits_as<pack<float, Arch>>(select(magnitude < 0x400, subnormal, normal) | (bits & 0x8000).shifted_left(16));
#endif
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> from_float(pack<float, Arch> x, T) {
  using word = pack<std::int32_t, Arch>;
  const auto bits = bits_as<word>(x);
  if constexpr (T::is_bfloat) {
    const word rounded = bits + 0x7FFF + (bits.shifted_right(16) & 1);
    return bits_as<pack<T, Arch>>(select(0x7F800000 < (bits & 0x7FFFFFFF), bits | 0x400000, rounded).shifted_right(16));
  } else {
    using halves [[maybe_unused]] = narrow_lanes<2, Arch>;
#if defined(__AVX512F__)
    const __m256i rounded = _mm512_maskz_cvtps_ph(0xFFFF, bits_as<__m512>(bits), _MM_FROUND_TO_NEAREST_INT);
    return bits_as<pack<T, Arch>>(halves::widen(bits_as<typename halves::narrow>(rounded)));
#elif defined(__F16C__)
    const __m128i rounded = _mm256_cvtps_ph(bits_as<__m256>(bits), _MM_FROUND_TO_NEAREST_INT);
    return bits_as<pack<T, Arch>>(halves::widen(bits_as<typename halves::narrow>(rounded)));
#else
    const word magnitude = bits & 0x7FFFFFFF;
    const word normal = (magnitude - 0x38000000 + 0xFFF + (magnitude.shifted_right(13) & 1)).shifted_right(13);
    const word subnormal = bits_as<word>(abs(x) + 0.5F) - 0x3F000000;
    const word beyond = select(0x7F800000 < magnitude, word(0x7E00), word(0x7C00));
    const word result = select(magnitude < 0x38800000, subnormal, select(magnitude < 0x47800000, normal, beyond));
    return bits_as<pack<T, Arch>>((bits.shifted_right(16) & 0x8000) | result);
#endif
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE auto widen_pack(pack<T, Arch> x) {
  return x.template to<widened<T>>();
}

}  // namespace weft::detail::cpu_backend
