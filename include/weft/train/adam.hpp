// Adam's formulas are single operations, because a model repeats them for every variable and each node costs compile
// time.
#pragma once

#include <cmath>
#include <cstdint>
#include <weft/ops/math.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

template <class Op> struct update_formula : transcendental<Op> {
  static constexpr bool differentiable = false;
};

// Moves an average towards x, or towards its square.
template <bool Squared> struct average_op : update_formula<average_op<Squared>> {
  WEFT_DETAIL_NAMED("moving_average")
  static constexpr bool cheap = true;
  static constexpr hash_t attribute = Squared;
  WEFT_DETAIL_APPLY(auto average, auto x, auto weight) { return fma((Squared ? x * x : x) - average, weight, average); }
};

// In double, because 1 - beta^step cancels.
template <class T> struct adam_rate_op : update_formula<adam_rate_op<T>> {
  WEFT_DETAIL_NAMED("adam_rate")
  static constexpr hash_t attribute = static_cast<hash_t>(dtype_code<T>);
  static T apply_scalar(std::int64_t step, double rate, double beta1, double beta2) {
    const auto steps = static_cast<double>(step);
    return static_cast<T>(rate * std::sqrt(1 - std::pow(beta2, steps)) / (1 - std::pow(beta1, steps)));
  }
};

struct adam_step_op : update_formula<adam_step_op> {
  WEFT_DETAIL_NAMED("adam_step")
  WEFT_DETAIL_APPLY(auto m, auto v, auto rate, auto epsilon) { return m * rate / (sqrt(v) + epsilon); }
};

struct adam_method {
  template <class V, class Slots>
  static constexpr auto update(V variable, auto gradient, Slots, auto rate, auto beta1, auto beta2, auto epsilon) {
    using T = dtype_of<V>;
    using S = shape_of<V>;
    const auto m = Slots::template zeros<"m">();
    const auto v = Slots::template zeros<"v">();
    const auto step =
        assign_add_rule::write(Slots::template zeros<"step", std::int64_t, shape<>>(), typed<std::int64_t>(one));
    const auto new_m = assign_rule::write(m, make<average_op<false>, T, S>(m, gradient, weft::cast<T>(one - beta1)));
    const auto new_v = assign_rule::write(v, make<average_op<true>, T, S>(v, gradient, weft::cast<T>(one - beta2)));
    const auto size = make<adam_rate_op<T>, T, shape<>>(step, weft::cast<double>(rate), weft::cast<double>(beta1),
                                                        weft::cast<double>(beta2));
    return assign_sub_rule::write(variable, make<adam_step_op, T, S>(new_m, new_v, size, weft::cast<T>(epsilon)));
  }
};

}  // namespace detail

namespace train {

// TensorFlow's Adam, in which epsilon joins the uncorrected second moment. Its slots are m, v and step.
template <operand Rate = decltype(detail::make_literal<0.001>()), operand Beta1 = decltype(detail::make_literal<0.9>()),
          operand Beta2 = decltype(detail::make_literal<0.999>()),
          operand Epsilon = decltype(detail::make_literal<1e-8>())>
constexpr auto adam(Rate rate = {}, Beta1 beta1 = {}, Beta2 beta2 = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::adam_method, "adam">(rate, beta1, beta2, epsilon);
}

}  // namespace train
}  // namespace weft
