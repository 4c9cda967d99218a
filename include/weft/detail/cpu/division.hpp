// Quotients and remainders of packs, truncated as in C++. A double's quotient is close enough to find them exactly.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <weft/detail/cpu/pack.hpp>

namespace weft::detail::cpu_backend {

// Whether all lanes of both are in [0, 2^31).
template <class Arch> WEFT_DETAIL_INLINE bool are_small(pack<std::int64_t, Arch> a, pack<std::int64_t, Arch> b) {
  const auto large = (a | b).shifted_right(31);
  return !any(bits_as<pack<bool, Arch>>(large.parts[0] | large.parts[1]));
}

// It wraps around, and is 0 where b is.
template <std::integral T, class Arch>
WEFT_DETAIL_INLINE pack<T, Arch> truncated_quotient(pack<T, Arch> a, pack<T, Arch> b) {
  if constexpr (sizeof(T) < 8) {
    const auto divisor = select(b == T{0}, pack<T, Arch>(1), b).template to<std::int32_t>();
    const auto dividend = a.template to<std::int32_t>();
    const auto negates = divisor == -1;  // the one quotient that may not fit
    const auto quotient = converted<double>(dividend) / converted<double>(select(negates, -divisor, divisor));
    return unless_zero(b, select(negates, -dividend, converted<std::int32_t>(quotient)).template to<T>());
  } else {
    if (are_small(a, b)) [[likely]]
      return converted<T>(truncated_quotient(converted<std::int32_t>(a), converted<std::int32_t>(b)));
    const auto negates = b == T{-1};
    return unless_zero(b, select(negates, -a, a / select(negates | (b == T{0}), pack<T, Arch>(1), b)));
  }
}

// 0 where b is.
template <std::integral T, class Arch>
WEFT_DETAIL_INLINE pack<T, Arch> truncated_remainder(pack<T, Arch> a, pack<T, Arch> b) {
  return unless_zero(b, a - truncated_quotient(a, b) * b);
}

// As std::fmod.
template <class Arch>
WEFT_DETAIL_NOINLINE pack<float, Arch> truncated_remainder(pack<float, Arch> a, pack<float, Arch> b) {
  using P = pack<float, Arch>;
  const auto dividend = abs(a).template to<double>(), divisor = abs(b).template to<double>();
  const auto has_exact_product = (abs(a) * 0x1p-24F < abs(b)) & (abs(b) <= std::numeric_limits<float>::max());
  if (any(!has_exact_product)) return P::from_lanes(P::lanes, [&](int i) { return std::fmod(a[i], b[i]); });
  const auto quotient = converted<double>(converted<std::int32_t>(dividend / divisor));
  return (dividend - quotient * divisor).template to<float>() | (a ^ abs(a));
}

}  // namespace weft::detail::cpu_backend
