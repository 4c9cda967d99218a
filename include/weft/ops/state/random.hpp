/// @file
/// Draws from uniform and normal distributions. `docs/ordering.md` says what a draw depends on.
#pragma once

#include <cstdint>
#include <numbers>
#include <weft/graph/detail/rewrite.hpp>
#include <weft/graph/scope.hpp>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/shape/fill.hpp>
#include <weft/ops/state/detail/random_bits.hpp>

namespace weft {
namespace detail {

// The normal quantile within two deviations of the mean, for a probability in [0, 1) of that range. The polynomial is
// the central branch of Giles's approximation to erfinv.
struct truncated_quantile_op : transcendental<truncated_quantile_op> {
  WEFT_DETAIL_NAMED_MAP("truncated_quantile")
  static constexpr bool differentiable = false;

  template <class P> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static P apply(P probability) {
    using T = typename P::value_type;
    const P x = (probability * T(2) - T(1)) * T(0.9544997361036416);
    const P w = -log((T(1) - x) * (T(1) + x)) - T(2.5);
    P sum = T(2.81022636e-08);
    constexpr double coefficients[] = {3.43273939e-07,  -3.5233877e-06,  -4.39150654e-06, 2.1858087e-04,
                                       -1.25372503e-03, -4.17768164e-03, 2.46640727e-01,  1.50140941};
    for (const double c : coefficients) sum = fma(sum, w, P(T(c)));
    return least(greatest(sum * x * std::numbers::sqrt2_v<T>, P(-2)), P(2));
  }
};

// An integer in [low, high) from random bits. The bias is below (high - low) / 2^64.
struct random_integer_op : elementwise<random_integer_op> {
  WEFT_DETAIL_NAMED_MAP("random_integer")
  static constexpr bool cheap = false;
  WEFT_DETAIL_IN_KERNELS static std::int64_t apply_scalar(std::int64_t bits, std::int64_t low, std::int64_t high) {
    const auto first = static_cast<std::uint64_t>(low);
    const std::uint64_t width = static_cast<std::uint64_t>(high) - first;
    return high <= low ? low : static_cast<std::int64_t>(first + static_cast<std::uint64_t>(bits) % width);
  }
};

// Linear interpolation that stays in [low, high). It works at half scale where high - low would overflow.
struct uniform_lerp_op : elementwise<uniform_lerp_op> {
  WEFT_DETAIL_NAMED_MAP("uniform")

  template <class P> WEFT_DETAIL_APPLY(P fraction, P low, P high) {
    const auto in_range = abs(high - low) < infinity_for<P>;
    const P scale = select(in_range, P(1), P(0.5));
    const P value = (low * scale + fraction * (high * scale - low * scale)) * select(in_range, P(1), P(2));
    return select(value == high, low, value);  // rounding can reach the excluded end
  }

  template <int Input> static constexpr auto gradient(auto g, auto, auto fraction, auto, auto) {
    if constexpr (Input == 1) {
      return chain(g, one - fraction);
    } else {
      return chain(g, fraction);
    }
  }
};

// The greatest 16-bit real that is not above x, as a float.
template <class Half> struct round_down_op : elementwise<round_down_op<Half>>, passes_gradient {
  WEFT_DETAIL_NAMED_MAP("round_down")
  static constexpr hash_t attribute = static_cast<hash_t>(dtype_code<Half>);

  template <class P> WEFT_DETAIL_APPLY(P x) {
    constexpr float epsilon = Half::is_bfloat ? 0x1p-7F : 0x1p-10F, min_step = Half::is_bfloat ? 0x1p-133F : 0x1p-24F;
    constexpr auto largest = static_cast<float>(Half::largest);
    const P nearest = least(x, P(largest)).template to<Half>().template to<float>();
    // Between 0.625 and 1.25 of the gap below, so the difference rounds to the neighbour.
    const P step = greatest(abs(nearest) * (0.625F * epsilon), P(min_step));
    return select(x < nearest, (nearest - step).template to<Half>().template to<float>(), nearest);
  }
};

template <class Half> constexpr auto round_down_to(auto x) { return round_down_op<Half>::build(x); }
template <class Half> constexpr auto round_up_to(auto x) { return zero - round_down_to<Half>(-x); }

// A distribution turns random bits and two parameters into draws for the element type T. Parameters and draws have the
// type that T is computed in, and a draw stays within its bounds when it is rounded to T.
struct uniform_distribution : rule {
  WEFT_DETAIL_NAMED("random::uniform")
  static constexpr domain accepts = domain::numeric;

  template <class T> static constexpr auto draw(auto bits, auto low, auto high) {
    if constexpr (std::integral<T>) {
      return weft::cast<T>(
          random_integer_op::build(bits, weft::cast<std::int64_t>(low), weft::cast<std::int64_t>(high)));
    } else if constexpr (half_precision<T>) {
      // Rounding down gives each value the probability of the gap above it. `high` is rounded to T, and excluded.
      const auto end = widen(narrow<T>(high));
      return round_down_to<T>(draw<float>(bits, round_up_to<T>(low), weft::where(weft::is_inf(end), high, end)));
    } else {
      return uniform_lerp_op::build(unit_fraction<T>(bits), low, high);
    }
  }
};

struct normal_distribution : rule {
  WEFT_DETAIL_NAMED("random::normal")
  static constexpr domain accepts = domain::floating;

  // Box and Muller's transform.
  template <class T> static constexpr auto draw(auto bits, auto mean, auto deviation) {
    using real = widened<T>;
    constexpr int count = std::is_same_v<real, float> ? 24 : 32;
    const auto radius = weft::sqrt(weft::log(one - fraction_op<real, 0, count>::build(bits)) * constant<-2>);
    const auto angle = fraction_op<real, 32, count>::build(bits) * constant<2 * std::numbers::pi>;
    return radius * weft::cos(angle) * deviation + mean;
  }
};

struct truncated_normal_distribution : rule {
  WEFT_DETAIL_NAMED("random::truncated_normal")
  static constexpr domain accepts = domain::floating;

  template <class T> static constexpr auto draw(auto bits, auto mean, auto deviation) {
    const auto value = truncated_quantile_op::build(unit_fraction<widened<T>>(bits)) * deviation + mean;
    if constexpr (half_precision<T>) {
      const auto max_distance = weft::abs(deviation) * two;
      return weft::clip_by_value(value, round_up_to<T>(mean - max_distance), round_down_to<T>(mean + max_distance));
    } else {
      return value;
    }
  }
};

// The first operand only supplies the element type.
template <class Distribution, class Name, class Shape> struct draw_rule : Distribution {
  template <class Like> static constexpr auto build(Like, auto a, auto b) { return build_for<dtype_of<Like>>(a, b); }

  template <class T, class A, class B> static constexpr auto build_for(A a, B b) {
    if constexpr (!broadcasts_to(value_of<shape_of<A>>, value_of<Shape>) ||
                  !broadcasts_to(value_of<shape_of<B>>, value_of<Shape>)) {
      return diagnose<draw_rule, diagnostic::broadcast, Shape, shape_of<A>, shape_of<B>>();
    } else {
      return reshape_to<Shape>(Distribution::template draw<T>(random_bits<Name, Shape>(start_token), a, b));
    }
  }
};

// A draw must know the type that it will be rounded to.
template <class Distribution, class Name, class Shape, class Half>
struct in_float32_hook<draw_rule<Distribution, Name, Shape>, Half> {
  static constexpr auto build(auto, auto a, auto b) {
    return narrow<Half>(draw_rule<Distribution, Name, Shape>::template build_for<Half>(widen(a), widen(b)));
  }
};

template <class Distribution, name Name, class T, auto... E> constexpr auto draw(auto a, auto b) {
  return call<draw_rule<Distribution, decltype(spell<Name>()), decltype(declared_shape<E...>())>>(typed<T>(zero), a, b);
}

template <class Distribution, class Scope, class X> constexpr auto draw_like(auto a, auto b) {
  if constexpr (any_invalid<X>) {
    return invalid{};
  } else {
    return call<draw_rule<Distribution, typename Scope::text_type, shape_of<X>>>(typed<dtype_of<X>>(zero), a, b);
  }
}

}  // namespace detail

namespace random {

/// Draws uniformly from [low, high).
/// @tparam Name names the draw. Two draws with one name share their random bits.
/// @tparam T a real or integer type
/// @tparam Extents the shape
/// @param low,high broadcast to the shape. The defaults are 0 and 1.
/// @return [Extents...]
/// @refuses `bool`, bounds that do not broadcast to the shape
template <detail::name Name, element T, extent_argument auto... Extents, operand Low = detail::zero_literal,
          operand High = detail::one_literal>
constexpr auto uniform(Low low = {}, High high = {}) {
  return detail::draw<detail::uniform_distribution, Name, T, Extents...>(low, high);
}

/// Draws from a normal distribution.
/// @tparam Name names the draw. Two draws with one name share their random bits.
/// @tparam T a real type
/// @tparam Extents the shape
/// @param mean,deviation broadcast to the shape. The defaults are 0 and 1.
/// @return [Extents...]
/// @refuses a type that is not real, parameters that do not broadcast to the shape
template <detail::name Name, element T, extent_argument auto... Extents, operand Mean = detail::zero_literal,
          operand Deviation = detail::one_literal>
constexpr auto normal(Mean mean = {}, Deviation deviation = {}) {
  return detail::draw<detail::normal_distribution, Name, T, Extents...>(mean, deviation);
}

/// Draws from a normal distribution that is cut off at two deviations from the mean.
/// @tparam Name names the draw. Two draws with one name share their random bits.
/// @tparam T a real type
/// @tparam Extents the shape
/// @param mean,deviation of the distribution before it is cut off. They broadcast to the shape; the defaults are 0 and
///   1.
/// @return [Extents...]
/// @refuses a type that is not real, parameters that do not broadcast to the shape
template <detail::name Name, element T, extent_argument auto... Extents, operand Mean = detail::zero_literal,
          operand Deviation = detail::one_literal>
constexpr auto truncated_normal(Mean mean = {}, Deviation deviation = {}) {
  return detail::draw<detail::truncated_normal_distribution, Name, T, Extents...>(mean, deviation);
}

/// As `uniform`, with the element type and shape of a tensor.
/// @param path names the draw
/// @param x is not evaluated
/// @param low,high broadcast to the shape. The defaults are 0 and 1.
/// @return a tensor like `x`
template <scope_argument Scope, symbolic X, operand Low = detail::zero_literal, operand High = detail::one_literal>
constexpr auto uniform_like([[maybe_unused]] Scope path, [[maybe_unused]] X x, Low low = {}, High high = {}) {
  return detail::draw_like<detail::uniform_distribution, Scope, X>(low, high);
}

/// As `normal`, with the element type and shape of a tensor.
/// @param path names the draw
/// @param x is not evaluated
/// @param mean,deviation broadcast to the shape. The defaults are 0 and 1.
/// @return a tensor like `x`
template <scope_argument Scope, symbolic X, operand Mean = detail::zero_literal,
          operand Deviation = detail::one_literal>
constexpr auto normal_like([[maybe_unused]] Scope path, [[maybe_unused]] X x, Mean mean = {},
                           Deviation deviation = {}) {
  return detail::draw_like<detail::normal_distribution, Scope, X>(mean, deviation);
}

}  // namespace random
}  // namespace weft
