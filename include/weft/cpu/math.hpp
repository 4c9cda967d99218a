// Functions of packs of reals.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <weft/cpu/pack.hpp>

namespace weft::detail::host {

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> fma(pack<T, Arch> a, pack<T, Arch> b, pack<T, Arch> c) {
  using P = pack<T, Arch>;
  WEFT_DETAIL_EACH_PART(P, xsimd::fma(a.parts[at], b.parts[at], c.parts[at]));
}

#define WEFT_DETAIL_FROM_XSIMD(inlining, function, theirs)                          \
  template <class T, class Arch> inlining pack<T, Arch> function(pack<T, Arch> x) { \
    using P = pack<T, Arch>;                                                        \
    WEFT_DETAIL_EACH_PART(P, xsimd::theirs(x.parts[at]));                           \
  }
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_INLINE, sqrt, sqrt)
// One copy of each long function compiles sooner, and rounds alike wherever it is called from.
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_NOINLINE, log, log)
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_NOINLINE, log1p, log1p)
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_NOINLINE, erf, erf)
// These convert to integers inside, which is undefined for large arguments and NaN. Their callers keep those out.
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_INLINE, tame_floor, floor)
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_INLINE, tame_nearest_even, nearbyint)
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_NOINLINE, tame_exp, exp)
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_NOINLINE, tame_expm1, expm1)
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_NOINLINE, tame_tanh, tanh)
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_NOINLINE, tame_sin, sin)
WEFT_DETAIL_FROM_XSIMD(WEFT_DETAIL_NOINLINE, tame_cos, cos)
#undef WEFT_DETAIL_FROM_XSIMD

// function(x) where |x| < limit, and `beyond` elsewhere.
template <class P> WEFT_DETAIL_INLINE P below(typename P::value_type limit, P (*function)(P), P x, P beyond) {
  const auto inside = abs(x) < limit;
  return select(inside, function(select(inside, x, P(0))), beyond);
}

template <class T> inline constexpr T always_whole = 1 / std::numeric_limits<T>::epsilon();
template <class T> inline constexpr T infinite = std::numeric_limits<T>::infinity();

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> floor(pack<T, Arch> x) {
  return below(always_whole<T>, &tame_floor<T, Arch>, x, x);
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> nearest_even(pack<T, Arch> x) {
  return below(always_whole<T>, &tame_nearest_even<T, Arch>, x, x);
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> sin(pack<T, Arch> x) {
  return below(infinite<T>, &tame_sin<T, Arch>, x, x * T(0));
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> cos(pack<T, Arch> x) {
  return below(infinite<T>, &tame_cos<T, Arch>, x, x * T(0));
}

template <class Arch> WEFT_DETAIL_NOINLINE pack<double, Arch> tanh(pack<double, Arch> x) {
  using P = pack<double, Arch>;
  return below(25.0, &tame_tanh<double, Arch>, x, least(greatest(x, P(-1)), P(1)));
}

// xsimd overflows and vanishes a little too early, so the ends of the range are squares.
template <class Arch> WEFT_DETAIL_NOINLINE pack<double, Arch> exp(pack<double, Arch> x) {
  using P = pack<double, Arch>;
  const auto extreme = 700.0 < abs(x);
  const P y =
      below(700.5, &tame_exp<double, Arch>, select(extreme, x * 0.5, x), select(x < 0.0, P(0), x * infinite<double>));
  return select(extreme, y * y, y);
}

// xsimd 8's has only the accuracy of a float.
template <class Arch> WEFT_DETAIL_NOINLINE pack<double, Arch> erf(pack<double, Arch> x) {
  return pack<double, Arch>::from_lanes(lanes_of<Arch>, [&](int i) { return std::erf(x[i]); });
}

// The highest power's coefficient comes first.
template <class P, class... C> WEFT_DETAIL_INLINE P polynomial(P x, float first, C... rest) {
  P sum(first);
  ((sum = fma(sum, x, P(rest))), ...);
  return sum;
}

// 2^n * exp(r), with |r| <= ln(2) / 2. The coefficients are Cephes's. Results below the smallest normal number are 0.
template <class Arch> WEFT_DETAIL_INLINE pack<float, Arch> exp(pack<float, Arch> x) {
  using P = pack<float, Arch>;
  using part = typename P::part;
  using whole = xsimd::batch<std::int32_t, Arch>;
  const auto vanishes = x.parts[0] < part(-87.3365F);
  x.parts[0] = xsimd::select(vanishes, part(0.0F), xsimd::select(part(89.0F) < x.parts[0], part(89.0F), x.parts[0]));

  constexpr float shifter = 12582912.0F;  // 1.5 * 2^23: adding it leaves the nearest integer in the low bits
  const P shifted = fma(x, P(1.44269504F), P(shifter));
  const P n = shifted - shifter;
  const P r = fma(n, P(2.12194440e-4F), fma(n, P(-0.693359375F), x));
  const P tail =
      polynomial(r, 1.9875691500e-4F, 1.3981999507e-3F, 8.3334519073e-3F, 4.1665795894e-2F, 1.6666665459e-1F, 0.5F);
  const P mantissa = fma(tail, r * r, r) + 1.0F;

  // In two factors, because 2^128 is no float.
  const whole exponent = (bits_as<whole>(shifted) & whole(0x7FFFFF)) - whole(0x400000 - 254);
  const whole half = exponent >> 1;
  P result = mantissa * bits_as<P>(half << 23) * bits_as<P>((exponent - half) << 23);
  result.parts[0] = xsimd::select(vanishes, part(0.0F), result.parts[0]);
  return result;
}

template <class T, class Arch> WEFT_DETAIL_NOINLINE pack<T, Arch> expm1(pack<T, Arch> x) {
  return below(T(10), &tame_expm1<T, Arch>, x, exp(x) - T(1));
}

// A polynomial near 0, where 1 - 2 / (exp(2x) + 1) would cancel.
template <class Arch> WEFT_DETAIL_INLINE pack<float, Arch> tanh(pack<float, Arch> x) {
  using P = pack<float, Arch>;
  const P size = abs(x);
  const P square = x * x;
  const P series = polynomial(square, -5.70498872745e-3F, 2.06390887954e-2F, -5.37397155531e-2F, 1.33314422036e-1F,
                              -3.33332819422e-1F);
  const P near = fma(series * square, size, size);
  const P far = 1.0F - 2.0F / (exp(size + size) + 1.0F);
  return select(size < 0.625F, near, far) | (x & P(-0.0F));
}

}  // namespace weft::detail::host
