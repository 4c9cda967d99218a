// Converts packs of half floats to and from float, with the same results as core/half_float.hpp.
#pragma once

#include <weft/detail/cpu/pack.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> WEFT_DETAIL_INLINE pack<float, Arch> to_float(pack<T, Arch> x) {
  using word = pack<std::int32_t, Arch>;
  const auto bits = bits_as<word>(x);
  if constexpr (T::is_bfloat) {
    return bits_as<pack<float, Arch>>(bits.shifted_left(16));
  } else {
    const word magnitude = bits & 0x7FFF;
    const word normal = magnitude.shifted_left(13) + select(magnitude < 0x7C00, word(0x38000000), word(0x70000000));
    const auto subnormal = bits_as<word>(magnitude.template to<float>() * 0x1p-24F);
    return bits_as<pack<float, Arch>>(select(magnitude < 0x400, subnormal, normal) | (bits & 0x8000).shifted_left(16));
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> from_float(pack<float, Arch> x, T) {
  using word = pack<std::int32_t, Arch>;
  const auto magnitude = bits_as<word>(abs(x));
  const word sign = bits_as<word>(x).shifted_right(16) & 0x8000;
  word result;
  if constexpr (T::is_bfloat) {
    result = (magnitude + 0x7FFF + (magnitude.shifted_right(16) & 1)).shifted_right(16);
  } else {
    const word normal = (magnitude - 0x38000000 + 0xFFF + (magnitude.shifted_right(13) & 1)).shifted_right(13);
    const word subnormal = bits_as<word>(abs(x) + 0.5F) - 0x3F000000;
    result = select(magnitude < 0x38800000, subnormal, select(magnitude < 0x47800000, normal, word(0x7C00)));
  }
  return bits_as<pack<T, Arch>>(sign | select(0x7F800000 < magnitude, word(T::is_bfloat ? 0x7FC0 : 0x7E00), result));
}

template <class T, class Arch> WEFT_DETAIL_INLINE auto widen_pack(pack<T, Arch> x) {
  return x.template to<widened<T>>();
}

}  // namespace weft::detail::cpu_backend
