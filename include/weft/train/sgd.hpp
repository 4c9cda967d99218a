#pragma once

#include <weft/ops/reduction/detail/average.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

struct sgd_method {
  static constexpr sparsity takes = sparsity::linear;
  static constexpr auto update(auto target, auto gradient, auto rate) {
    return target.subtract(target.setting(rate) * gradient);
  }
};

template <bool Nesterov> struct momentum_method {
  static constexpr sparsity takes = sparsity::rows;

  template <class Target> static constexpr auto update(Target target, auto gradient, auto rate, auto momentum) {
    const auto slot = Target::template slot<"momentum">();
    const auto sum = target.set(slot, flush_op::build(target.get(slot) * target.setting(momentum) + gradient));
    if constexpr (Nesterov) {
      return target.subtract(target.setting(rate) * (gradient + sum * target.setting(momentum)));
    } else {
      return target.subtract(target.setting(rate) * sum);
    }
  }
};

enum class nesterov_flag : std::uint8_t { set };

}  // namespace detail

namespace train {

// variable -= rate * gradient
template <operand Rate> constexpr auto sgd(Rate rate) {
  return detail::make_optimizer<detail::sgd_method, "sgd">(rate);
}

inline constexpr detail::nesterov_flag nesterov = detail::nesterov_flag::set;

// sum = momentum * sum + gradient; variable -= rate * sum
template <std::same_as<detail::nesterov_flag> auto... Nesterov, operand Rate, operand Momentum>
constexpr auto momentum(Rate rate, Momentum momentum) {
  return detail::make_optimizer<detail::momentum_method<(sizeof...(Nesterov) > 0)>, "momentum">(rate, momentum);
}

}  // namespace train
}  // namespace weft
