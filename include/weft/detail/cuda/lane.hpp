// One element, with the interface that operations expect of a pack. See detail/kernel/instruction.hpp.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <numbers>
#include <type_traits>
#include <weft/detail/cuda/block.hpp>

namespace weft::detail::cuda_backend {

template <class T> inline constexpr T lowest_of = std::numeric_limits<T>::lowest();

template <class T> struct lane {
  using value_type = T;
  // Integers wrap around, which only unsigned arithmetic may do.
  using word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  using number = std::conditional_t<std::integral<T>, word, T>;

  T value;

  lane() = default;
  WEFT_DETAIL_DEVICE lane(T given) : value(given) {}  // NOLINT(google-explicit-constructor): mixes in constants

  template <class To> [[nodiscard]] WEFT_DETAIL_DEVICE lane<To> to() const {
    if constexpr (std::same_as<To, T>) {
      return value;
    } else if constexpr (half_precision<T>) {
      return lane<float>(static_cast<float>(value)).template to<To>();
    } else if constexpr (half_precision<To>) {
      return To(static_cast<float>(value));
    } else if constexpr (std::same_as<To, bool>) {
      return value != T{};
    } else if constexpr (std::same_as<To, std::uint8_t>) {
      return static_cast<To>(to<std::int32_t>().value);
    } else if constexpr (std::floating_point<T> && std::integral<To>) {
      // As on the CPU, a value that does not fit gives the lowest.
      return std::fabs(value) < -static_cast<T>(lowest_of<To>) ? static_cast<To>(value) : To{lowest_of<To>};
    } else {
      return static_cast<To>(value);
    }
  }

  [[nodiscard]] WEFT_DETAIL_DEVICE lane shifted_left(int bits) const {
    return static_cast<T>(static_cast<word>(value) << bits);
  }
  [[nodiscard]] WEFT_DETAIL_DEVICE lane shifted_right(int bits) const {
    return static_cast<T>(static_cast<word>(value) >> bits);
  }

#define WEFT_DETAIL_ARITHMETIC(symbol)                                                       \
  WEFT_DETAIL_DEVICE friend lane operator symbol(lane a, lane b) {                           \
    return static_cast<T>(static_cast<number>(a.value) symbol static_cast<number>(b.value)); \
  }
  WEFT_DETAIL_ARITHMETIC(+)
  WEFT_DETAIL_ARITHMETIC(-)
  WEFT_DETAIL_ARITHMETIC(&)
  WEFT_DETAIL_ARITHMETIC(|)
  WEFT_DETAIL_ARITHMETIC(^)
#undef WEFT_DETAIL_ARITHMETIC

  // Never contracted into a later addition, so that fusing two nodes does not change their result.
  WEFT_DETAIL_DEVICE friend lane operator*(lane a, lane b) {
    if constexpr (std::same_as<T, float>) {
      return __fmul_rn(a.value, b.value);
    } else if constexpr (std::same_as<T, double>) {
      return __dmul_rn(a.value, b.value);
    } else {
      return static_cast<T>(static_cast<word>(a.value) * static_cast<word>(b.value));
    }
  }
  WEFT_DETAIL_DEVICE friend lane operator/(lane a, lane b) { return static_cast<T>(a.value / b.value); }

  WEFT_DETAIL_DEVICE lane operator-() const { return static_cast<T>(-static_cast<number>(value)); }
  WEFT_DETAIL_DEVICE lane operator!() const { return !value; }

#define WEFT_DETAIL_COMPARISON(symbol) \
  WEFT_DETAIL_DEVICE friend lane<bool> operator symbol(lane a, lane b) { return a.value symbol b.value; }
  WEFT_DETAIL_COMPARISON(==)
  WEFT_DETAIL_COMPARISON(!=)
  WEFT_DETAIL_COMPARISON(<)
  WEFT_DETAIL_COMPARISON(<=)
#undef WEFT_DETAIL_COMPARISON
};

template <class T> WEFT_DETAIL_DEVICE lane<T> select(lane<bool> mask, lane<T> a, lane<T> b) {
  return mask.value ? a : b;
}

template <class T> WEFT_DETAIL_DEVICE lane<T> unless_zero(lane<T> test, lane<T> x) {
  return test.value != T{} ? x.value : T{};
}

// Both pass NaN on from either operand.
template <class T> WEFT_DETAIL_DEVICE lane<T> greatest(lane<T> a, lane<T> b) {
  return a.value > b.value || a.value != a.value ? a : b;
}
template <class T> WEFT_DETAIL_DEVICE lane<T> least(lane<T> a, lane<T> b) {
  return a.value < b.value || a.value != a.value ? a : b;
}

template <class T> WEFT_DETAIL_DEVICE lane<T> abs(lane<T> x) {
  if constexpr (std::integral<T>) {
    return select(x < T{}, -x, x);
  } else {
    return std::fabs(x.value);
  }
}

template <class T> WEFT_DETAIL_DEVICE lane<T> fma(lane<T> a, lane<T> b, lane<T> c) {
  if constexpr (std::integral<T>) {
    return a * b + c;
  } else {
    return std::fma(a.value, b.value, c.value);
  }
}

#define WEFT_DETAIL_FROM_CUDA(function, theirs) \
  template <class T> WEFT_DETAIL_DEVICE lane<T> function(lane<T> x) { return std::theirs(x.value); }
WEFT_DETAIL_FROM_CUDA(sqrt, sqrt)
WEFT_DETAIL_FROM_CUDA(floor, floor)
WEFT_DETAIL_FROM_CUDA(nearest_even, rint)
WEFT_DETAIL_FROM_CUDA(exp, exp)
WEFT_DETAIL_FROM_CUDA(expm1, expm1)
WEFT_DETAIL_FROM_CUDA(log, log)
WEFT_DETAIL_FROM_CUDA(log1p, log1p)
WEFT_DETAIL_FROM_CUDA(tanh, tanh)
WEFT_DETAIL_FROM_CUDA(erf, erf)
WEFT_DETAIL_FROM_CUDA(erfc, erfc)
WEFT_DETAIL_FROM_CUDA(sin, sin)
WEFT_DETAIL_FROM_CUDA(cos, cos)
#undef WEFT_DETAIL_FROM_CUDA

template <class T> WEFT_DETAIL_DEVICE lane<T> normal_cdf(lane<T> x) {
  return erfc(x * static_cast<T>(-std::numbers::sqrt2 / 2)) * T{0.5};
}

template <class Op, class... Lanes>
concept takes_lanes = requires(Lanes... in) { Op::apply(in...); };

// An element-wise operation, whichever way it is written. One on plain numbers is spared the lanes beyond a row's end.
template <class Op, class T, class... In>
WEFT_DETAIL_DEVICE lane<T> mapped([[maybe_unused]] bool exists, lane<In>... in) {
  if constexpr ((half_precision<In> || ...) && !Op::converts) {
    return mapped<Op, widened<T>>(exists, in.template to<widened<In>>()...).template to<T>();
  } else if constexpr (takes_lanes<Op, lane<In>...>) {
    return Op::apply(in...);
  } else {
    return exists ? Op::apply_scalar(in.value...) : T{};
  }
}

template <class Reducer, class T> inline constexpr T identity_of = Reducer::template identity<T>();

}  // namespace weft::detail::cuda_backend
