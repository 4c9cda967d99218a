// Elementary functions of floating-point packs.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <numbers>
#include <weft/detail/cpu/elementary.hpp>
#include <weft/detail/cpu/pack.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> fma(pack<T, Arch> a, pack<T, Arch> b, pack<T, Arch> c) {
  using P = pack<T, Arch>;
  WEFT_DETAIL_EACH_PART(P, P::simd_ops::fma(a.parts[part_index], b.parts[part_index], c.parts[part_index]));
}

#define WEFT_DETAIL_ON_REGISTERS(function)                                                    \
  template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> function(pack<T, Arch> x) { \
    using P = pack<T, Arch>;                                                                  \
    WEFT_DETAIL_EACH_PART(P, P::simd_ops::function(x.parts[part_index]));                     \
  }
WEFT_DETAIL_ON_REGISTERS(sqrt)
WEFT_DETAIL_ON_REGISTERS(unchecked_floor)
WEFT_DETAIL_ON_REGISTERS(unchecked_nearest_even)
#undef WEFT_DETAIL_ON_REGISTERS

// One copy of each long function compiles sooner, and rounds alike wherever it is called from.
#define WEFT_DETAIL_ELEMENTARY(function, Constraint)                                               \
  template <Constraint T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> function(pack<T, Arch> x) { \
    using P = pack<T, Arch>;                                                                       \
    WEFT_DETAIL_EACH_PART(P, (elementary<T, Arch>::function(x.parts[part_index])));                \
  }
WEFT_DETAIL_ELEMENTARY(expm1, std::floating_point)
WEFT_DETAIL_ELEMENTARY(log, std::floating_point)
WEFT_DETAIL_ELEMENTARY(log1p, std::floating_point)
WEFT_DETAIL_ELEMENTARY(sin, std::floating_point)
WEFT_DETAIL_ELEMENTARY(cos, std::floating_point)
WEFT_DETAIL_ELEMENTARY(exp, std::same_as<double>)
WEFT_DETAIL_ELEMENTARY(tanh, std::same_as<double>)
WEFT_DETAIL_ELEMENTARY(erf, std::same_as<double>)
WEFT_DETAIL_ELEMENTARY(erfc, std::same_as<double>)
#undef WEFT_DETAIL_ELEMENTARY

// Function(x) where |x| < limit, and `beyond` elsewhere. Function never sees the other lanes' values.
template <auto Function, class P> WEFT_DETAIL_INLINE P apply_within(typename P::value_type limit, P x, P beyond) {
  const auto inside = abs(x) < limit;
  return select(inside, Function(select(inside, x, P(0))), beyond);
}

// Every value of at least this magnitude is an integer.
template <class T> inline constexpr T min_integral_magnitude = 1 / std::numeric_limits<T>::epsilon();

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> floor(pack<T, Arch> x) {
  return apply_within<&unchecked_floor<T, Arch>>(min_integral_magnitude<T>, x, x);
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> nearest_even(pack<T, Arch> x) {
  return apply_within<&unchecked_nearest_even<T, Arch>>(min_integral_magnitude<T>, x, x);
}

template <class Arch> WEFT_DETAIL_INLINE pack<double, Arch> normal_cdf(pack<double, Arch> x) {
  return erfc(x * (-std::numbers::sqrt2 / 2)) * 0.5;
}

// The highest power's coefficient comes first.
template <class P, class... C> WEFT_DETAIL_INLINE P polynomial(P x, float first, C... rest) {
  P sum(first);
  ((sum = fma(sum, x, P(rest))), ...);
  return sum;
}

// The coefficients below are minimax fits of the relative error. docs/operations.md states the bounds that are tested.

// 2^n * exp(r), with r in [0, ln 2]. So n reaches every exponent, and just beyond them makes the bits of 0 and
// infinity.
template <class Arch> WEFT_DETAIL_INLINE pack<float, Arch> exp(pack<float, Arch> x) {
  using P = pack<float, Arch>;
  x = min_or_second(P(89.0F), max_or_second(P(-87.7F), x));
  constexpr float shifter = 12583039.0F;  // 1.5 * 2^23 + 127: adding it leaves the biased exponent in the low bits
  const P shifted = fma(x, P(1.44269504F), P(-0.49999997F)) + shifter;
  const P n = shifted - shifter;
  const P r = fma(n, P(2.12194440e-4F), fma(n, P(-0.693359375F), x));
  return polynomial(r, 0.00194878003F, 0.00779225444F, 0.0419150069F, 0.166610122F, 0.500005841F, 0.999999821F, 1.0F) *
         shifted.shifted_left(23);
}

// An odd function that is x * numerator / denominator up to `limit`, and 1 from there.
template <class P> WEFT_DETAIL_INLINE P saturating_rational(P x, P numerator, P denominator, float limit) {
  const P magnitude = abs(x);
  return select(P(limit) <= magnitude, P(1), min_or_second(P(1), magnitude * numerator / denominator)) |
         (x ^ magnitude);
}

template <class Arch> WEFT_DETAIL_INLINE pack<float, Arch> tanh(pack<float, Arch> x) {
  const auto square = x * x;
  return saturating_rational(
      x, polynomial(square, 1.33842821e-08F, 2.06358163e-05F, 0.00349745736F, 0.133826867F, 1.0F),
      polynomial(square, 7.7902456e-07F, 0.00032885166F, 0.0258843601F, 0.467160076F, 1.0F), 9.02F);
}

template <class Arch> WEFT_DETAIL_INLINE pack<float, Arch> erf(pack<float, Arch> x) {
  const auto square = x * x;
  return saturating_rational(
      x, polynomial(square, 0.000230382298F, 0.00358117814F, 0.0514987148F, 0.189720109F, 1.12837911F),
      polynomial(square, -1.12209868e-07F, 2.31595532e-05F, 0.00105382502F, 0.0144267157F, 0.112800144F, 0.501467466F,
                 1.0F),
      3.92F);
}

// The normal distribution's mass above x >= 0, divided by exp(-x^2 / 2). That is 0 beyond the fitted range.
template <class P> WEFT_DETAIL_INLINE P scaled_normal_tail(P x) {
  x = min_or_second(P(13.3F), x);
  return polynomial(x, 0.0039908425F, 0.0397992842F, 0.180777207F, 0.435001016F, 0.5F) /
         polynomial(x, 0.0100034121F, 0.0997695401F, 0.462976605F, 1.19233215F, 1.66788685F, 1.0F);
}

template <class Arch> WEFT_DETAIL_INLINE pack<float, Arch> normal_cdf(pack<float, Arch> x) {
  const auto tail = exp(x * x * -0.5F) * scaled_normal_tail(abs(x));
  return select(x < 0.0F, tail, 1.0F - tail);
}

// exp magnifies the rounding of x^2, so that is made up for. The square of `high`, which has 12 bits, is exact.
template <class Arch> WEFT_DETAIL_INLINE pack<float, Arch> erfc(pack<float, Arch> x) {
  using P = pack<float, Arch>;
  const P magnitude = min_or_second(P(10), abs(x));
  const P high = magnitude.shifted_right(12).shifted_left(12);
  const P square = magnitude * magnitude;
  const P excess = fma(high - magnitude, high + magnitude, square - high * high);
  const P tail =
      exp(-square) * (scaled_normal_tail(magnitude * std::numbers::sqrt2_v<float>) * fma(excess, P(2), P(2)));
  return select(x < 0.0F, 2.0F - tail, tail);
}

}  // namespace weft::detail::cpu_backend
