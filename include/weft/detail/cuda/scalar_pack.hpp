// A pack of one element, which is what an operation's `apply` is given on the GPU. See detail/kernel/instruction.hpp.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <numbers>
#include <type_traits>
#include <weft/detail/cuda/block.hpp>

namespace weft::detail::cuda_backend {

template <class T> inline constexpr T lowest_of = std::numeric_limits<T>::lowest();

// A GPU converts half floats with one instruction. Only a NaN's bits differ from those of core/half_float.hpp.
template <class Half> WEFT_DETAIL_DEVICE float half_to_float(Half x) {
#ifdef __CUDA_ARCH__
  float wide = __uint_as_float(unsigned{x.bits} << 16U);
  if constexpr (!Half::is_bfloat) asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
#else
  return static_cast<float>(x);
#endif
}

template <class Half> WEFT_DETAIL_DEVICE Half float_to_half(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  Half narrow;
  if constexpr (Half::is_bfloat) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
  } else {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
  }
  return narrow;
#else
  return Half(x);
#endif
}

template <class T> struct scalar_pack {
  using value_type = T;
  // Integers wrap around, which only unsigned arithmetic may do.
  using word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  using arithmetic_type = std::conditional_t<std::integral<T>, word, T>;

  T value;

  scalar_pack() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): mixes in constants
  WEFT_DETAIL_DEVICE scalar_pack(T element) : value(element) {}

  template <class To> [[nodiscard]] WEFT_DETAIL_DEVICE scalar_pack<To> to() const {
    if constexpr (std::same_as<To, T>) {
      return value;
    } else if constexpr (half_precision<T>) {
      return scalar_pack<float>(half_to_float(value)).template to<To>();
    } else if constexpr (half_precision<To>) {
      return float_to_half<To>(static_cast<float>(value));
    } else if constexpr (std::same_as<To, bool>) {
      return value != T{};
    } else if constexpr (sizeof(To) == 1) {
      return static_cast<To>(to<std::int32_t>().value);
    } else if constexpr (std::floating_point<T> && std::integral<To>) {
      // As on the CPU, a value that does not fit gives the lowest.
      return std::fabs(value) < -static_cast<T>(lowest_of<To>) ? static_cast<To>(value) : To{lowest_of<To>};
    } else {
      return static_cast<To>(value);
    }
  }

  [[nodiscard]] WEFT_DETAIL_DEVICE scalar_pack shifted_left(int bits) const {
    return static_cast<T>(static_cast<word>(value) << bits);
  }
  [[nodiscard]] WEFT_DETAIL_DEVICE scalar_pack shifted_right(int bits) const {
    return static_cast<T>(static_cast<word>(value) >> bits);
  }

#define WEFT_DETAIL_ARITHMETIC(symbol)                                                                         \
  WEFT_DETAIL_DEVICE friend scalar_pack operator symbol(scalar_pack a, scalar_pack b) {                        \
    return static_cast<T>(static_cast<arithmetic_type>(a.value) symbol static_cast<arithmetic_type>(b.value)); \
  }
  WEFT_DETAIL_ARITHMETIC(+)
  WEFT_DETAIL_ARITHMETIC(-)
  WEFT_DETAIL_ARITHMETIC(&)
  WEFT_DETAIL_ARITHMETIC(|)
  WEFT_DETAIL_ARITHMETIC(^)
#undef WEFT_DETAIL_ARITHMETIC

  // Never contracted into a later addition, so that fusing two nodes does not change their result.
  WEFT_DETAIL_DEVICE friend scalar_pack operator*(scalar_pack a, scalar_pack b) {
    if constexpr (std::same_as<T, float>) {
      return __fmul_rn(a.value, b.value);
    } else if constexpr (std::same_as<T, double>) {
      return __dmul_rn(a.value, b.value);
    } else {
      return static_cast<T>(static_cast<word>(a.value) * static_cast<word>(b.value));
    }
  }
  WEFT_DETAIL_DEVICE friend scalar_pack operator/(scalar_pack a, scalar_pack b) {
    return static_cast<T>(a.value / b.value);
  }

  WEFT_DETAIL_DEVICE friend scalar_pack left_shifted(scalar_pack a, scalar_pack bits) {
    return a.shifted_left(static_cast<int>(bits.value));
  }
  WEFT_DETAIL_DEVICE friend scalar_pack right_shifted(scalar_pack a, scalar_pack bits) {  // keeps the sign
    return static_cast<T>(a.value >> bits.value);
  }

  WEFT_DETAIL_DEVICE scalar_pack operator-() const { return static_cast<T>(-static_cast<arithmetic_type>(value)); }
  WEFT_DETAIL_DEVICE scalar_pack operator!() const { return !value; }

#define WEFT_DETAIL_COMPARISON(symbol)                                                        \
  WEFT_DETAIL_DEVICE friend scalar_pack<bool> operator symbol(scalar_pack a, scalar_pack b) { \
    return a.value symbol b.value;                                                            \
  }
  WEFT_DETAIL_COMPARISON(==)
  WEFT_DETAIL_COMPARISON(!=)
  WEFT_DETAIL_COMPARISON(<)
  WEFT_DETAIL_COMPARISON(<=)
#undef WEFT_DETAIL_COMPARISON
};

template <class T>
WEFT_DETAIL_DEVICE scalar_pack<T> select(scalar_pack<bool> mask, scalar_pack<T> a, scalar_pack<T> b) {
  return mask.value ? a : b;
}

template <class T> WEFT_DETAIL_DEVICE scalar_pack<T> unless_zero(scalar_pack<T> test, scalar_pack<T> x) {
  return test.value != T{} ? x.value : T{};
}

// Both pass NaN on from either operand.
template <class T> WEFT_DETAIL_DEVICE scalar_pack<T> greatest(scalar_pack<T> a, scalar_pack<T> b) {
  return a.value > b.value || a.value != a.value ? a : b;
}
template <class T> WEFT_DETAIL_DEVICE scalar_pack<T> least(scalar_pack<T> a, scalar_pack<T> b) {
  return a.value < b.value || a.value != a.value ? a : b;
}

template <class T> WEFT_DETAIL_DEVICE scalar_pack<T> max_or_second(scalar_pack<T> a, scalar_pack<T> b) {
  return a.value > b.value ? a : b;
}

template <class T> WEFT_DETAIL_DEVICE scalar_pack<T> abs(scalar_pack<T> x) {
  if constexpr (std::integral<T>) {
    return select(x < T{}, -x, x);
  } else {
    return std::fabs(x.value);
  }
}

template <class T> WEFT_DETAIL_DEVICE scalar_pack<T> fma(scalar_pack<T> a, scalar_pack<T> b, scalar_pack<T> c) {
  if constexpr (std::integral<T>) {
    return a * b + c;
  } else {
    return std::fma(a.value, b.value, c.value);
  }
}

#define WEFT_DETAIL_FROM_CUDA(function, cuda_function)                              \
  template <class T> WEFT_DETAIL_DEVICE scalar_pack<T> function(scalar_pack<T> x) { \
    return std::cuda_function(x.value);                                             \
  }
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

template <class T> WEFT_DETAIL_DEVICE scalar_pack<T> normal_cdf(scalar_pack<T> x) {
  return erfc(x * static_cast<T>(-std::numbers::sqrt2 / 2)) * T{0.5};
}

template <class Op, class... Packs>
concept takes_packs = requires(Packs... in) { Op::apply(in...); };

// Applies an element-wise operation, whether it takes packs or plain numbers. The second kind is not called for
// elements beyond a row's end.
template <class Op, class T, class... In>
WEFT_DETAIL_DEVICE scalar_pack<T> apply_map([[maybe_unused]] bool exists, scalar_pack<In>... in) {
  if constexpr ((half_precision<In> || ...) && !Op::converts) {
    return apply_map<Op, widened<T>>(exists, in.template to<widened<In>>()...).template to<T>();
  } else if constexpr (takes_packs<Op, scalar_pack<In>...>) {
    return Op::apply(in...);
  } else {
    return exists ? Op::apply_scalar(in.value...) : T{};
  }
}

template <class Reducer, class T> inline constexpr T identity_of = Reducer::template identity<T>();

}  // namespace weft::detail::cuda_backend
