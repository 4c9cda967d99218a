// Powers of packs, as std::pow has them. They are rounded once from more digits, so what the type can hold comes out
// exact. No lane's result depends on another lane.
#pragma once

#include <concepts>
#include <limits>
#include <numbers>
#include <weft/detail/cpu/math.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> class real_power : elementary<T, Arch> {
  using base = elementary<T, Arch>;
  using base::abs, base::all, base::any, base::bits, base::fma, base::real, base::infinity;
  using typename base::vector;

 public:
  // For a literal exponent, only one closed form or the call is left.
  WEFT_DETAIL_INLINE static vector of(vector x, vector y) {
    const T size = y[0] < 0 ? -y[0] : y[0];
    if ((size == T(0.5) || size == 1 || size == 2) && !any(y != y[0])) return closed_form(x, y[0]);
    return of_any(x, y);
  }

 private:
  using wide = elementary<double, Arch>;
  using wide_vector = typename wide::vector;

  WEFT_DETAIL_NOINLINE static vector of_any(vector x, vector y) {
    if (!any((abs(y) == T(0.5)) | (abs(y) == T(1)) | (abs(y) == T(2)))) return general(x, y);
    vector result = general(x, y);
    for (const T exponent : {T(0.5), T(-0.5), T(1), T(-1), T(2), T(-2)}) {
      if (!any(y == exponent)) continue;
      const vector simple = closed_form(x, exponent);
      result = y == exponent ? simple : result;
    }
    return result;
  }

  WEFT_DETAIL_INLINE static pack<double, Arch> widened(vector x) {
    return converted<double>(bits_as<pack<T, Arch>>(x));
  }

  // A product that is not contracted into a later addition.
  WEFT_DETAIL_INLINE static vector product(vector a, vector b) {
    vector result = a * b;
    WEFT_DETAIL_ROUND(result);
    return result;
  }

  // (2^exponent (1 + fraction))^y, to a relative 2^-31 within the range of a float.
  WEFT_DETAIL_INLINE static wide_vector rough_power(wide_vector exponent, wide_vector fraction, wide_vector y) {
    const wide_vector s = fraction / (fraction + 2.0);
    const wide_vector log2 = wide::fma(wide::template sum<series::log, 7>(s * s), s * std::numbers::log2e, exponent);
    const wide_vector t = wide::at_least(-200, wide::at_most(200, y * log2)), n = (t + wide::shifter) - wide::shifter;
    return wide::template sum<series::exp2, 9>(t - n) * wide::two_to_the(n);
  }

  WEFT_DETAIL_INLINE static vector of_positive(vector x, vector y)
    requires std::same_as<T, float>
  {
    const auto parts = base::split_log(x);
    const auto exponent = widened(base::special_log(x, parts.exponent)), fraction = widened(parts.fraction);
    pack<double, Arch> result = widened(y);
    result.parts[0] = rough_power(exponent.parts[0], fraction.parts[0], result.parts[0]);
    result.parts[1] = rough_power(exponent.parts[1], fraction.parts[1], result.parts[1]);
    return converted<float>(result).parts[0];
  }

  // The logarithm is a sum of two doubles, good to 2^-64. Each `..._lost` is what a rounding left out.
  WEFT_DETAIL_INLINE static vector of_positive(vector x, vector y)
    requires std::same_as<T, double>
  {
    const auto parts = base::split_log(x);
    const vector f = parts.fraction, divisor = f + 2.0, inverse = 1.0 / divisor, s = product(f, inverse);
    const vector s_lost = fma(s, (divisor - 2.0) - f, fma(-s, divisor, f)) * inverse;
    const vector square = product(s, s), cube = product(square, s);
    const vector cube_lost = fma(fma(s, s, -square), s, fma(square, s, -cube));
    const vector two_thirds = all(2.0 / 3), cubic = product(cube, two_thirds);
    const vector cubic_lost =
        fma(cube_lost, two_thirds, fma(cube, two_thirds * 0x1p-54, fma(cube, two_thirds, -cubic)));
    const vector higher = fma(cube * square, base::template sum<series::log, 11, 2>(square),
                              fma(s_lost + s_lost, fma(square, square, square + 1.0), cubic_lost));
    const vector whole = parts.exponent * base::ln2_high, linear = whole + (s + s), rough = linear + cubic;
    const vector rough_lost = ((whole - linear) + (s + s)) + ((linear - rough) + cubic);
    const vector rest = fma(parts.exponent, all(base::ln2_low), rough_lost) + higher, logarithm = rough + rest;
    const vector t = product(y, base::special_log(x, logarithm));
    const vector t_lost = fma(y, (rough - logarithm) + rest, fma(y, logarithm, -t));
    return base::exp_of_sum(t, abs(t) < 1000.0 ? t_lost : vector{});
  }

  WEFT_DETAIL_INLINE static auto is_integral(vector x) {
    constexpr T large = 1 / std::numeric_limits<T>::epsilon();
    return (abs(x) >= large) | ((abs(x) + large) - large == abs(x));
  }

  WEFT_DETAIL_NOINLINE static vector general(vector x, vector y) {
    const vector size =
        (((abs(x) == T(1)) & ((x > T(0)) | (abs(y) <= infinity))) | (y == T(0))) ? all(1) : of_positive(abs(x), y);
    if (!any(bits(x) != bits(abs(x)))) return size;
    const vector result = is_integral(y) & ~is_integral(y * T(0.5)) ? base::times_sign_of(x, size) : size;
    return (x < T(0)) & (x > -infinity) & ~is_integral(y) ? all(std::numeric_limits<T>::quiet_NaN()) : result;
  }

  // y is 1/2, 1 or 2, of either sign. Where a form rounds twice, a step of Newton's method makes up for that.
  WEFT_DETAIL_INLINE static vector closed_form(vector x, T y) {
    if (y == 1) return x;
    if (y == 2) return product(x, x);
    if (y == -1) return T(1) / x;
    if (y == -2) {
      const vector inverse = T(1) / x, square = product(inverse, inverse);
      const vector error = fma(square * T(2), fma(-x, inverse, all(1)), fma(inverse, inverse, -square));
      return abs(error) < square * T(0x1p-10) ? square + error : square;
    }
    const vector radicand = ((x == T(0)) | (x == -infinity)) ? abs(x) : x;
    const vector root = simd<T, Arch>::sqrt(radicand);
    if (y > 0) return root;
    const vector inverse = T(1) / root;
    const vector error = fma(fma(root, root, -x) * inverse, inverse * T(0.5), fma(-root, inverse, all(1)));
    return abs(error) < T(1) ? fma(inverse, error, inverse) : inverse;
  }
};

// Without fused multiply-adds, std::pow runs on each lane.
template <std::floating_point T, class Arch>
  requires(simd<T, Arch>::fuses)
WEFT_DETAIL_INLINE pack<T, Arch> power(pack<T, Arch> x, pack<T, Arch> y) {
  using P = pack<T, Arch>;
  WEFT_DETAIL_EACH_PART(P, (real_power<T, Arch>::of(x.parts[part_index], y.parts[part_index])));
}

// By squaring, with wrap-around. A negative exponent gives 1.
template <std::integral T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> power(pack<T, Arch> x, pack<T, Arch> y) {
  using P = pack<T, Arch>;
  P result(1);
  for (y = greatest(y, P(0)); any(y != P(0)); y = y.shifted_right(1), x = x * x)
    result = select((y & P(1)) == P(0), result, result * x);
  return result;
}

}  // namespace weft::detail::cpu_backend
