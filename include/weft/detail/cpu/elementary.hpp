// The elementary functions that are too long to inline. Each takes one register: a pack of doubles would be passed
// through memory. No lane's result depends on another lane.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <weft/detail/cpu/pack.hpp>
#include <weft/detail/cpu/series.hpp>

namespace weft::detail::cpu_backend {

// T is float or double. exp, tanh, erf and erfc are for double alone: math.hpp has shorter ones for float.
template <class T, class Arch> struct elementary {
  using vector = typename simd<T, Arch>::vector;
  using word = typename pack<T, Arch>::word;
  using limits = std::numeric_limits<T>;
  static constexpr bool is_double = sizeof(T) == 8;
  static constexpr int fraction_bits = limits::digits - 1, bias = limits::max_exponent - 1;
  static constexpr T infinity = limits::infinity();

  // Adding it rounds to an integer, which is then in the low bits.
  static constexpr T shifter = T(1.5) / limits::epsilon();
  // The product of the first with any exponent is exact.
  static constexpr T ln2_high = is_double ? T(0x1.62e42feep-1) : T(0x1.62e4p-1);
  static constexpr T ln2_low = is_double ? T(0x1.a39ef35793c76p-33) : T(0x1.7f7d1cf79abcap-20);

  WEFT_DETAIL_INLINE static vector all(T value) { return simd<T, Arch>::splat(value); }
  WEFT_DETAIL_INLINE static word bits(vector x) { return reinterpret_cast<word>(x); }
  WEFT_DETAIL_INLINE static vector real(word x) { return reinterpret_cast<vector>(x); }
  WEFT_DETAIL_INLINE static vector fma(vector a, vector b, vector c) { return simd<T, Arch>::fma(a, b, c); }
  WEFT_DETAIL_INLINE static vector abs(vector x) { return real(bits(x) & (~word{} >> 1)); }
  WEFT_DETAIL_INLINE static vector times_sign_of(vector x, vector y) { return real(bits(y) ^ bits(x) ^ bits(abs(x))); }

  template <class Mask> WEFT_DETAIL_INLINE static bool any(Mask mask) {
    return cpu_backend::any(bits_as<pack<bool, Arch>>(mask));
  }

  // These two pass a NaN on.
  WEFT_DETAIL_INLINE static vector at_most(T limit, vector x) { return all(limit) < x ? all(limit) : x; }
  WEFT_DETAIL_INLINE static vector at_least(T limit, vector x) { return all(limit) > x ? all(limit) : x; }

  WEFT_DETAIL_INLINE static vector nearest_multiple(vector x, T factor) {
    return fma(x, all(factor), all(shifter)) - shifter;
  }
  WEFT_DETAIL_INLINE static vector two_to_the(vector n) { return real(bits(n + (shifter + bias)) << fraction_bits); }

  // The sum of Series::coefficient(First + k) x^k for k below Count, by Estrin's scheme, whose chain is short.
  template <class Series, int Count, int First = 0> WEFT_DETAIL_INLINE static vector sum(vector x) {
    if constexpr (Count == 1) {
      constexpr auto coefficient = static_cast<T>(Series::coefficient(First));
      return all(coefficient);
    } else {
      constexpr int low = static_cast<int>(std::bit_floor(unsigned{Count - 1}));
      return fma(sum<Series, Count - low, First + low>(x), raised<low>(x), sum<Series, low, First>(x));
    }
  }

  template <int PowerOfTwo> WEFT_DETAIL_INLINE static vector raised(vector x) {
    if constexpr (PowerOfTwo == 1) {
      return x;
    } else {
      return raised<PowerOfTwo / 2>(x * x);
    }
  }

  // exp(x) is 2^n (1 + r + rest).
  struct exponential {
    vector n, r, rest;
  };

  // Of x + small, which is more precise than a T.
  WEFT_DETAIL_INLINE static exponential split_exp(vector x, vector small) {
    const vector n = nearest_multiple(x, std::numbers::log2e_v<T>);
    const vector high = fma(n, all(-ln2_high), x), low = fma(n, all(-ln2_low), small);
    const vector r = high + low, lost = (high - r) + low;
    return {n, r, fma(r * r, sum<series::exp, (is_double ? 12 : 7)>(r), fma(lost, r, lost))};
  }

  // It scales in two steps, so that it reaches the subnormal numbers and overflows no sooner than it must.
  WEFT_DETAIL_INLINE static vector exp_of_sum(vector x, vector small) {
    const exponential e = split_exp(at_least(-750, at_most(710, x)), small);
    const vector leading = e.r + T(1), half = nearest_multiple(e.n, 0.5);
    return (leading + ((e.r - (leading - T(1))) + e.rest)) * two_to_the(half) * two_to_the(e.n - half);
  }

  WEFT_DETAIL_NOINLINE static vector exp(vector x) { return exp_of_sum(x, vector{}); }

  WEFT_DETAIL_NOINLINE static vector expm1(vector x) {
    const exponential e = split_exp(at_least(-40, at_most(is_double ? 710 : 89, x)), vector{});
    const vector half = two_to_the(e.n - T(1));
    const vector result = fma(half, e.rest, fma(half, e.r, half - T(0.5))) * T(2);
    return abs(x) < limits::epsilon() / 4 ? x : result;
  }

  WEFT_DETAIL_NOINLINE static vector tanh(vector x) {
    const vector size = abs(x), square = x * x;
    const vector small = fma(size * square, sum<series::tanh, series::tanh::terms>(square), size);
    const exponential e = split_exp(at_most(20, size) * T(2), vector{});
    const vector scale = two_to_the(e.n), large = T(1) - T(2) / fma(scale, e.r + e.rest, scale + T(1));
    return times_sign_of(x, size < series::tanh::limit ? small : large);
  }

  // x is 2^exponent (1 + fraction), with 1 + fraction between the square roots of 1/2 and 2.
  struct scientific {
    vector exponent, fraction;
  };

  // For a positive finite x.
  WEFT_DETAIL_INLINE static scientific split_log(vector x) {
    const auto subnormal = x < limits::min();
    const word lowest = bits(all(std::numbers::sqrt2_v<T> / 2));
    const word moved = bits(subnormal ? x * (1 / limits::epsilon()) : x) + (bits(all(1)) - lowest);
    const vector offset = subnormal ? all(shifter + bias + fraction_bits) : all(shifter + bias);
    return {real(bits(all(shifter)) + (moved >> fraction_bits)) - offset,
            real((moved & ~(~word{} << fraction_bits)) + lowest) - T(1)};
  }

  // `ordinary`, unless x has no finite logarithm.
  WEFT_DETAIL_INLINE static vector special_log(vector x, vector ordinary) {
    return x > T(0) ? (x < infinity ? ordinary : x) : (x == T(0) ? all(-infinity) : all(limits::quiet_NaN()));
  }

  // log(x) + small. The largest terms, which are exact, are added last.
  WEFT_DETAIL_INLINE static vector log_plus(vector x, vector small) {
    const scientific parts = split_log(x);
    const vector f = parts.fraction, s = f / (f + T(2)), square = s * s, half_square = f * f * T(0.5);
    const vector higher = fma(square, sum<series::log, (is_double ? 10 : 4), 1>(square), half_square);
    const vector correction = half_square - fma(s, higher, fma(parts.exponent, all(ln2_low), small));
    return special_log(x, fma(parts.exponent, all(ln2_high), f - correction));
  }

  WEFT_DETAIL_NOINLINE static vector log(vector x) { return log_plus(x, vector{}); }

  WEFT_DETAIL_NOINLINE static vector log1p(vector x) {
    const vector rounded = x + T(1);
    return rounded == T(1) ? x : log_plus(rounded, (x - (rounded - T(1))) / rounded);
  }

  // x - n pi / 2 for n up to 2^20, where the first two products are exact. Floats are reduced as doubles.
  WEFT_DETAIL_INLINE static vector reduce_angle(vector x, vector n) {
    using wide = pack<double, Arch>;
    if constexpr (is_double) {
      return fma(n, all(-0x1.3198a2e037073p-69), fma(n, all(-0x1.0b4611a6p-34), fma(n, all(-0x1.921fb544p+0), x)));
    } else {
      wide angle = converted<double>(bits_as<pack<T, Arch>>(x));
      const wide quadrant = converted<double>(bits_as<pack<T, Arch>>(n));
      angle.parts[0] = elementary<double, Arch>::reduce_angle(angle.parts[0], quadrant.parts[0]);
      angle.parts[1] = elementary<double, Arch>::reduce_angle(angle.parts[1], quadrant.parts[1]);
      return converted<T>(angle).parts[0];
    }
  }

  // sin(|x| + quarters pi / 2), where `quarters` is 0 or 1.
  WEFT_DETAIL_NOINLINE static vector shifted_sine(vector x, unsigned quarters) {
    const vector size = abs(x), n = nearest_multiple(size, 2 * std::numbers::inv_pi_v<T>);
    const vector r = reduce_angle(size, n), square = r * r;
    const vector sine = fma(r * square, sum<series::sin, (is_double ? 8 : 4), 1>(square), r);
    const vector cosine = fma(square, sum<series::cos, (is_double ? 8 : 5), 1>(square), all(1));
    const word quadrant = bits(n + shifter) + quarters;
    const vector result = real(bits((quadrant & 1U) == 0 ? sine : cosine) ^ ((quadrant >> 1) << (8 * sizeof(T) - 1)));
    return any(size > T(0x1p20)) ? with_far_sines(size, quarters, result) : result;
  }

  WEFT_DETAIL_NOINLINE static vector with_far_sines(vector size, unsigned quarters, vector near) {
    for (int i = 0; i < simd<T, Arch>::lanes; ++i) {
      if (const T angle = size[i]; angle > T(0x1p20)) near[i] = quarters == 0 ? std::sin(angle) : std::cos(angle);
    }
    return near;
  }

  WEFT_DETAIL_INLINE static vector sin(vector x) { return times_sign_of(x, shifted_sine(x, 0)); }
  WEFT_DETAIL_INLINE static vector cos(vector x) { return shifted_sine(x, 1); }

  WEFT_DETAIL_INLINE static vector small_erf(vector x) {
    return fma(x, sum<series::erf, series::erf::terms>(x * x), x);
  }

  // For x >= 0. exp would magnify the rounding of x^2, so that is split: the square of `high` is exact.
  WEFT_DETAIL_NOINLINE static vector upper_tail(vector x) {
    using fit = series::erfc;
    x = at_most(fit::limit, x);
    const vector high = real(bits(x) >> 27 << 27), t = (x - fit::center) / (x + fit::center);
    const vector scaled = fma(sum<fit, fit::terms - 1, 1>(t), t, sum<fit, 1>(t)) / fma(x, all(2), all(1));
    return exp_of_sum(-(high * high), (high - x) * (high + x)) * scaled;
  }

  WEFT_DETAIL_NOINLINE static vector erf(vector x) {
    const vector large = times_sign_of(x, T(1) - upper_tail(abs(x)));
    return abs(x) < series::erf::limit ? small_erf(x) : large;
  }

  WEFT_DETAIL_NOINLINE static vector erfc(vector x) {
    const vector tail = upper_tail(abs(x));
    return abs(x) < T(0.5) ? T(1) - small_erf(x) : (x < T(0) ? T(2) - tail : tail);
  }
};

}  // namespace weft::detail::cpu_backend
