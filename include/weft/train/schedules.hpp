/// @file
/// Learning rates as functions of a step, usually `train::global_step`. Each is a `float` unless its rate is a `double`
/// tensor.
#pragma once

#include <numbers>
#include <tuple>
#include <utility>
#include <weft/ops/elementwise/power.hpp>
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

// The step of a fold from the last piece of a piecewise constant function to the first.
template <class Step> struct prepend_piece {
  template <class Boundary, class Value> static constexpr auto build(std::pair<Boundary, Value>, auto later) {
    return weft::where(Step{} <= Boundary{}, Value{}, later);
  }
  template <class Piece, class Later> using fn = decltype(build(Piece{}, Later{}));
};

}  // namespace detail

namespace train {

/// For `exponential_decay` and `inverse_time_decay`: the rate changes only at whole multiples of `steps`.
inline constexpr detail::staircase_flag staircase = detail::staircase_flag::set;

/// The schedule `rate * factor^(step / steps)`.
/// @tparam Staircase `staircase`, or nothing
/// @param rate the rate at step 0
/// @param step the current step
/// @param steps the length of a period
/// @param factor what each period multiplies the rate by
/// @return the rate at `step`
template <std::same_as<detail::staircase_flag> auto... Staircase, symbolic Rate, symbolic Step, symbolic Steps,
          symbolic Factor>
constexpr auto exponential_decay(Rate rate, Step step, Steps steps, Factor factor) {
  return rate * weft::pow(factor, detail::periods<(sizeof...(Staircase) > 0), Rate>(step, steps));
}

/// The schedule `rate / (1 + factor * step / steps)`.
/// @tparam Staircase `staircase`, or nothing
/// @param rate the rate at step 0
/// @param step the current step
/// @param steps the length of a period
/// @param factor what each period adds to the divisor
/// @return the rate at `step`
template <std::same_as<detail::staircase_flag> auto... Staircase, symbolic Rate, symbolic Step, symbolic Steps,
          symbolic Factor>
constexpr auto inverse_time_decay(Rate rate, Step step, Steps steps, Factor factor) {
  return rate / (detail::one + factor * detail::periods<(sizeof...(Staircase) > 0), Rate>(step, steps));
}

/// The schedule `(rate - last) * (1 - min(step / steps, 1))^power + last`.
/// @param rate the rate at step 0
/// @param step the current step
/// @param steps the length of the decay
/// @param last the rate from then on; 0.0001 by default
/// @param power 1 by default
/// @return the rate at `step`
template <symbolic Rate, symbolic Step, symbolic Steps, symbolic Last = detail::real_literal<detail::to_bits(0.0001)>,
          symbolic Power = detail::one_literal>
constexpr auto polynomial_decay(Rate rate, Step step, Steps steps, Last last = {}, Power power = {}) {
  return (rate - last) *
             weft::pow(detail::one - weft::minimum(detail::progress<Rate>(step, steps), detail::one), power) +
         last;
}

/// A schedule from `rate` to `rate * alpha`, along half a cosine wave.
/// @param rate the rate at step 0
/// @param step the current step
/// @param steps the length of the decay
/// @param alpha the share of the rate that is left from then on; 0 by default
/// @return the rate at `step`
template <symbolic Rate, symbolic Step, symbolic Steps, symbolic Alpha = detail::zero_literal>
constexpr auto cosine_decay(Rate rate, Step step, Steps steps, Alpha alpha = {}) {
  const auto angle = weft::minimum(detail::progress<Rate>(step, steps), detail::one) * constant<std::numbers::pi>;
  const auto wave = (weft::cos(angle) + detail::one) * constant<0.5>;
  return rate * ((detail::one - alpha) * wave + alpha);
}

/// A schedule that is constant between boundaries.
/// @param step the current step
/// @param boundaries the last step of each piece but the final one
/// @param values the value of each piece
/// @return `values[i]` for the first `i` with `step <= boundaries[i]`, or else the last value
/// @refuses any number of values but one more than that of the boundaries
template <symbolic Step, symbolic... Boundaries, symbolic... Values>
constexpr auto piecewise_constant([[maybe_unused]] Step step, [[maybe_unused]] std::tuple<Boundaries...> boundaries,
                                  [[maybe_unused]] std::tuple<Values...> values) {
  if constexpr (sizeof...(Values) != sizeof...(Boundaries) + 1) {
    WEFT_DETAIL_DIAGNOSE("piecewise_constant: needs one more value than boundaries",
                         detail::axes<sizeof...(Boundaries), sizeof...(Values)>);
  } else {
    using namespace detail;
    using all = mp::mp_list<Values...>;
    using pieces = mp::mp_transform<std::pair, mp::mp_list<Boundaries...>, mp::mp_take_c<all, sizeof...(Boundaries)>>;
    return mp::mp_reverse_fold_q<pieces, mp::mp_at_c<all, sizeof...(Boundaries)>, prepend_piece<Step>>{};
  }
}

/// The schedule `rate * min((step + 1) / steps, 1)`.
/// @param rate the full rate, which may be another schedule
/// @param step the current step
/// @param steps the length of the warm-up
/// @return the rate at `step`
template <symbolic Rate, symbolic Step, symbolic Steps>
constexpr auto linear_warmup(Rate rate, Step step, Steps steps) {
  return rate * weft::minimum(detail::progress<Rate>(step + detail::one, steps), detail::one);
}

}  // namespace train
}  // namespace weft
