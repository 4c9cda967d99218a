#pragma once

#include <cstdint>
#include <weft/ops/math.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

struct adam_method {
  // In double, because 1 - beta^t cancels.
  static constexpr auto corrected_rate(auto rate, auto beta1, auto beta2, auto step) {
    const auto correction = [&](auto beta) { return one - weft::pow(weft::cast<double>(beta), weft::cast<double>(step)); };
    return weft::cast<double>(rate) * weft::sqrt(correction(beta2)) / correction(beta1);
  }

  template <class V, class Slots>
  static constexpr auto update(V variable, auto gradient, Slots, auto rate, auto beta1, auto beta2, auto epsilon) {
    using T = dtype_of<V>;
    const auto m = Slots::template zeros<"m">();
    const auto v = Slots::template zeros<"v">();
    const auto step = weft::assign_add(Slots::template zeros<"step", std::int64_t, shape<>>(), one);
    const auto mean = weft::assign_add(m, (gradient - m) * weft::cast<T>(one - beta1));
    const auto second_moment = weft::assign_add(v, (weft::square(gradient) - v) * weft::cast<T>(one - beta2));
    const auto size = weft::cast<T>(corrected_rate(rate, beta1, beta2, step));
    return weft::assign_sub(variable, mean * size / (weft::sqrt(second_moment) + weft::cast<T>(epsilon)));
  }
};

}  // namespace detail

namespace train {

// TensorFlow's Adam, in which epsilon joins the uncorrected second moment. Its slots are m, v and step.
template <operand Rate = decltype(detail::make_literal<0.001>()), operand Beta1 = decltype(detail::make_literal<0.9>()),
          operand Beta2 = decltype(detail::make_literal<0.999>()), operand Epsilon = decltype(detail::make_literal<1e-8>())>
constexpr auto adam(Rate rate = {}, Beta1 beta1 = {}, Beta2 beta2 = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::adam_method, "adam">(rate, beta1, beta2, epsilon);
}

}  // namespace train
}  // namespace weft
