// Learning rates as functions of a step, usually train::global_step. Each is a float unless its rate is a double
// tensor.
#pragma once

#include <numbers>
#include <tuple>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

enum class staircase_flag : std::uint8_t { set };

template <class Rate> constexpr auto progress(auto step, auto steps) {
  return weft::cast<dtype_of<Rate>>(step) / weft::cast<dtype_of<Rate>>(steps);
}

template <bool Staircase, class Rate> constexpr auto periods(auto step, auto steps) {
  if constexpr (Staircase) {
    return weft::cast<dtype_of<Rate>>(weft::floor(weft::cast<double>(step) / weft::cast<double>(steps)));
  } else {
    return progress<Rate>(step, steps);
  }
}

template <std::size_t I, class Boundaries, class Values>
constexpr auto value_from(auto step, Boundaries boundaries, Values values) {
  if constexpr (I == std::tuple_size_v<Boundaries>) {
    return std::get<I>(values);
  } else {
    return weft::where(step <= std::get<I>(boundaries), std::get<I>(values),
                       value_from<I + 1>(step, boundaries, values));
  }
}

}  // namespace detail

namespace train {

// In angle brackets: the rate changes only at whole multiples of `steps`.
inline constexpr detail::staircase_flag staircase = detail::staircase_flag::set;

// rate * factor^(step / steps)
template <std::same_as<detail::staircase_flag> auto... Staircase, symbolic Rate, symbolic Step, symbolic Steps,
          symbolic Factor>
constexpr auto exponential_decay(Rate rate, Step step, Steps steps, Factor factor) {
  return rate * weft::pow(factor, detail::periods<(sizeof...(Staircase) > 0), Rate>(step, steps));
}

// rate / (1 + factor * step / steps)
template <std::same_as<detail::staircase_flag> auto... Staircase, symbolic Rate, symbolic Step, symbolic Steps,
          symbolic Factor>
constexpr auto inverse_time_decay(Rate rate, Step step, Steps steps, Factor factor) {
  return rate / (detail::one + factor * detail::periods<(sizeof...(Staircase) > 0), Rate>(step, steps));
}

// From rate to `last` in `steps` steps.
template <symbolic Rate, symbolic Step, symbolic Steps, symbolic Last = detail::real_literal<detail::to_bits(0.0001)>,
          symbolic Power = detail::one_literal>
constexpr auto polynomial_decay(Rate rate, Step step, Steps steps, Last last = {}, Power power = {}) {
  return (rate - last) *
             weft::pow(detail::one - weft::minimum(detail::progress<Rate>(step, steps), detail::one), power) +
         last;
}

// From rate to rate * alpha in `steps` steps, along half a wave.
template <symbolic Rate, symbolic Step, symbolic Steps, symbolic Alpha = detail::zero_literal>
constexpr auto cosine_decay(Rate rate, Step step, Steps steps, Alpha alpha = {}) {
  const auto angle = weft::minimum(detail::progress<Rate>(step, steps), detail::one) * constant<std::numbers::pi>;
  return rate * ((detail::one - alpha) * ((weft::cos(angle) + detail::one) * constant<0.5>)+alpha);
}

// values[i] for the first i with step <= boundaries[i], and else the last value.
template <symbolic Step, symbolic... Boundaries, symbolic... Values>
constexpr auto piecewise_constant(Step step, std::tuple<Boundaries...> boundaries, std::tuple<Values...> values) {
  if constexpr (sizeof...(Values) != sizeof...(Boundaries) + 1) {
    WEFT_DETAIL_DIAGNOSE("piecewise_constant: needs one more value than boundaries",
                         detail::axes<sizeof...(Boundaries), sizeof...(Values)>);
  } else {
    return detail::value_from<0>(step, boundaries, values);
  }
}

// rate * min((step + 1) / steps, 1)
template <symbolic Rate, symbolic Step, symbolic Steps>
constexpr auto linear_warmup(Rate rate, Step step, Steps steps) {
  return rate * weft::minimum(detail::progress<Rate>(step + detail::one, steps), detail::one);
}

}  // namespace train
}  // namespace weft
