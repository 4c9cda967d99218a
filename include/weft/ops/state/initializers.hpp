/// @file
/// Constant and random initializers. Each takes its shape, element type and the name of its draw from the variable. Any
/// symbolic expression also serves as one.
#pragma once

#include <weft/ops/shape/constant_tensor.hpp>
#include <weft/ops/state/random.hpp>

namespace weft {
namespace detail {

// The base of initializers. Each has build<T, Shape, Name>(), which may give the type that T is computed in.
struct initializer_tag {};

template <class T>
concept shaped_initializer = std::is_base_of_v<initializer_tag, T>;

template <class... Values> struct list_initializer : initializer_tag {
  template <class T, class Shape, class Name> static constexpr auto build() {
    if constexpr (!is_exactly(value_of<Shape>.count(), sizeof...(Values))) {
      WEFT_DETAIL_DIAGNOSE("constant_initializer: needs one value, or one for each element", quoted<Name>, Shape,
                           shape<int{sizeof...(Values)}>);
    } else if constexpr (!(Values::template fits<widened<T>>() && ...)) {
      WEFT_DETAIL_DIAGNOSE("constant_initializer: a value does not fit the variable's element type", quoted<Name>, T);
    } else {
      return listed_literals<widened<T>, Shape, Values...>();
    }
  }
};

template <std::uint64_t Value> struct filled_initializer : initializer_tag {
  constexpr filled_initializer operator()() const { return {}; }
  template <class T, class Shape, class> static constexpr auto build() {
    return broadcast_unchecked<Shape>(typed<widened<T>>(literal<std::int64_t, Value>{}));
  }
};

// The first operand only supplies the type that T is computed in.
template <class Distribution, class T, class Name, class Shape> struct initial_draw_rule : Distribution {
  static constexpr auto build(auto, auto a, auto b) {
    return Distribution::template draw<T>(random_bits<Name, Shape>(initializer_token), a, b);
  }
};

template <class Distribution, class A, class B> struct random_initializer : initializer_tag {
  constexpr random_initializer operator()() const { return {}; }

  template <operand First, operand Second> constexpr auto operator()(First, Second) const {
    return random_initializer<Distribution, First, Second>{};
  }

  template <class T, class Shape, class Name> static constexpr auto build() {
    return call<initial_draw_rule<Distribution, T, Name, Shape>>(typed<widened<T>>(zero), A{}, B{});
  }
};

}  // namespace detail

/// Fills a variable with 0. It may also be called, with no arguments.
inline constexpr detail::filled_initializer<0> zeros_initializer{};

/// Fills a variable with 1. It may also be called, with no arguments.
inline constexpr detail::filled_initializer<1> ones_initializer{};

/// Draws uniformly from [0, 1). `random_uniform_initializer(low, high)` takes other bounds.
inline constexpr detail::random_initializer<detail::uniform_distribution, detail::zero_literal, detail::one_literal>
    random_uniform_initializer{};

/// Draws from the standard normal distribution. `random_normal_initializer(0_k, 0.02_k)` sets the mean and deviation.
inline constexpr detail::random_initializer<detail::normal_distribution, detail::zero_literal, detail::one_literal>
    random_normal_initializer{};

/// As `random_normal_initializer`, but cut off at two deviations from the mean.
inline constexpr detail::random_initializer<detail::truncated_normal_distribution, detail::zero_literal,
                                            detail::one_literal>
    truncated_normal_initializer{};

/// Gives a variable listed values.
/// @param first,rest one value for all elements, or a literal for each element in row-major order
/// @return an initializer
/// @refuses plain numbers, a list that holds more than literals; and in `variable`, a list of the wrong length or a
///   value that the element type cannot hold
template <operand First, operand... Rest>
constexpr auto constant_initializer(First first, [[maybe_unused]] Rest... rest) {
  if constexpr (!symbolic<First> || !(symbolic<Rest> && ...)) {
    WEFT_DETAIL_DIAGNOSE("constant_initializer: a graph is a type, so it cannot hold a plain number; write 0.5_k",
                         First);
  } else if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else if constexpr (!detail::is_literal<First> || !(detail::is_literal<Rest> && ...)) {
    WEFT_DETAIL_DIAGNOSE("constant_initializer: a list must hold literals", First, Rest...);
  } else {
    return detail::list_initializer<First, Rest...>{};
  }
}

}  // namespace weft
