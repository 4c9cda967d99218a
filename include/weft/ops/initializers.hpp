// An initializer takes its shape, element type and random name from the variable. Any expression also serves as one.
#pragma once

#include <weft/ops/concat.hpp>
#include <weft/ops/random.hpp>

namespace weft {
namespace detail {

struct initializer_tag {};

template <class T>
concept shaped_initializer = std::is_base_of_v<initializer_tag, T>;

template <class... Values> struct constant_list : initializer_tag {
  template <class T, class Shape, class Name> static constexpr auto build() {
    if constexpr (!is_exactly(value_of<Shape>.count(), sizeof...(Values))) {
      WEFT_DETAIL_REFUSE("constant_initializer: needs one value, or one for each element", quoted<Name>, Shape,
                         shape<int{sizeof...(Values)}>);
    } else if constexpr (!(Values::template fits<T>() && ...)) {
      WEFT_DETAIL_REFUSE("constant_initializer: a value does not fit the variable's element type", quoted<Name>, T);
    } else {
      return reshape_to<Shape>(parallel_stack_rule::build(typed<T>(Values{})...));
    }
  }
};

template <std::uint64_t Value> struct filled_initializer : initializer_tag {
  constexpr filled_initializer operator()() const { return {}; }
  template <class T, class Shape, class> static constexpr auto build() {
    return spread_to<Shape>(typed<T>(literal<std::int64_t, Value>{}));
  }
};

template <class Distribution, class Name, class Shape> struct initial_draw_rule : Distribution {
  template <class Like> static constexpr auto build(Like, auto a, auto b) {
    return Distribution::template draw<dtype_of<Like>>(random_bits<Name, Shape>(initializer_clock), a, b);
  }
};

template <class Distribution, class A, class B> struct random_initializer : initializer_tag {
  constexpr random_initializer operator()() const { return {}; }

  template <operand First, operand Second> constexpr auto operator()(First, Second) const {
    return random_initializer<Distribution, First, Second>{};
  }

  template <class T, class Shape, class Name> static constexpr auto build() {
    return call<initial_draw_rule<Distribution, Name, Shape>>(typed<T>(zero), A{}, B{});
  }
};

// TensorFlow's fans: the last two axes, each times all the earlier ones.
template <class Shape> struct glorot_variance {
  static constexpr double value = [] {
    constexpr int rank = Shape::rank;
    const index_t field = bound_of(value_of<Shape>.count(0, rank - 2));
    const index_t fan_in = field * bound_of(value_of<Shape>.count(larger(rank - 2, 0), larger(rank - 1, 1)));
    const index_t fan_out = field * bound_of(value_of<Shape>.count(larger(rank - 1, 0)));
    return 2.0 / static_cast<double>(larger<index_t>(fan_in + fan_out, 2));
  }();
};

template <bool Uniform> struct glorot_initializer : initializer_tag {
  constexpr glorot_initializer operator()() const { return {}; }

  template <class T, class Shape, class Name> static constexpr auto build() {
    constexpr auto variance = computed_literal<glorot_variance<Shape>>();
    if constexpr (!std::floating_point<T>) {
      WEFT_DETAIL_REFUSE("glorot initializer: needs a floating-point variable", quoted<Name>, T);
    } else if constexpr (Uniform) {
      const auto limit = weft::sqrt(typed<T>(variance * constant<3>));
      return initial_draw_rule<uniform_distribution, Name, Shape>::build(limit, -limit, limit);
    } else {
      // Truncation narrows a unit normal to this deviation.
      const auto deviation = weft::sqrt(typed<T>(variance)) / constant<0.87962566103423978>;
      return initial_draw_rule<truncated_normal_distribution, Name, Shape>::build(deviation, typed<T>(zero), deviation);
    }
  }
};

// TensorFlow's default.
struct default_initializer : initializer_tag {
  template <class T, class Shape, class Name> static constexpr auto build() {
    return std::conditional_t<std::floating_point<T>, glorot_initializer<true>,
                              filled_initializer<0>>::template build<T, Shape, Name>();
  }
};

}  // namespace detail

// Each may be used as it stands or called: zeros_initializer, random_normal_initializer(0_k, 0.02_k).
inline constexpr detail::filled_initializer<0> zeros_initializer{};
inline constexpr detail::filled_initializer<1> ones_initializer{};
inline constexpr detail::glorot_initializer<true> glorot_uniform_initializer{};
inline constexpr detail::glorot_initializer<false> glorot_normal_initializer{};
inline constexpr detail::random_initializer<detail::uniform_distribution, detail::zero_literal, detail::one_literal>
    random_uniform_initializer{};
inline constexpr detail::random_initializer<detail::normal_distribution, detail::zero_literal, detail::one_literal>
    random_normal_initializer{};
inline constexpr detail::random_initializer<detail::truncated_normal_distribution, detail::zero_literal,
                                            detail::one_literal>
    truncated_normal_initializer{};

// One value for all elements, or a literal for each in row-major order.
template <operand First, operand... Rest> constexpr auto constant_initializer(First first, Rest...) {
  if constexpr (!symbolic<First> || !(symbolic<Rest> && ...)) {
    WEFT_DETAIL_REFUSE("constant_initializer: a graph is a type, so it cannot hold a plain number; write 0.5_k", First);
  } else if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else if constexpr (!detail::is_literal<First> || !(detail::is_literal<Rest> && ...)) {
    WEFT_DETAIL_REFUSE("constant_initializer: a list must hold literals", First, Rest...);
  } else {
    return detail::constant_list<First, Rest...>{};
  }
}

}  // namespace weft
