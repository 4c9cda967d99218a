/// @file
/// Gradient descent, plain and with momentum.
#pragma once

#include <weft/ops/elementwise/detail/decay.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

struct sgd_method {
  static constexpr sparse_update on_sparse = sparse_update::linear;
  static constexpr auto update(auto target, auto gradient, auto rate) {
    return target.subtract(target.setting(rate) * gradient);
  }
};

template <bool Nesterov> struct momentum_method {
  static constexpr sparse_update on_sparse = sparse_update::rows;

  template <class Target> static constexpr auto update(Target target, auto gradient, auto rate, auto momentum) {
    const auto slot = Target::template slot<"momentum">();
    const auto sum =
        target.set(slot, flush_subnormal_op::build(target.get(slot) * target.setting(momentum) + gradient));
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

/// Gradient descent: `variable -= rate * gradient`. Of an embedding, it updates only the rows that were used.
/// @param rate the learning rate
/// @return an @ref optimizers "optimizer" with no slots
template <operand Rate> constexpr auto sgd(Rate rate) {
  return detail::make_optimizer<detail::sgd_method, "sgd">(rate);
}

/// For `momentum`: Nesterov's form, `variable -= rate * (gradient + momentum * sum)`.
inline constexpr detail::nesterov_flag nesterov = detail::nesterov_flag::set;

/// Gradient descent with momentum: `sum = momentum * sum + gradient; variable -= rate * sum`. Of an embedding, it
/// updates only the rows that were used.
/// @tparam Nesterov `nesterov`, or nothing
/// @param rate the learning rate
/// @param momentum the share of the sum that each step keeps
/// @return an @ref optimizers "optimizer" with the slot `momentum`
template <std::same_as<detail::nesterov_flag> auto... Nesterov, operand Rate, operand Momentum>
constexpr auto momentum(Rate rate, Momentum momentum) {
  return detail::make_optimizer<detail::momentum_method<(sizeof...(Nesterov) > 0)>, "momentum">(rate, momentum);
}

}  // namespace train
}  // namespace weft
