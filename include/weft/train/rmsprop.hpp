/// @file
/// RMSProp and Adagrad, which divide by the size of earlier gradients.
#pragma once

#include <weft/ops/elementwise/detail/decay.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

template <bool Centered> struct rmsprop_method {
  static constexpr sparse_update on_sparse = sparse_update::rows;

  template <class Target>
  static constexpr auto update(Target target, auto gradient, auto rate, auto decay, auto momentum, auto epsilon) {
    const auto averaged = [&](auto slot, auto x) {
      return target.set(slot, moving_average_op<false>::build(target.get(slot), x, target.setting(one - decay)));
    };
    const auto squares = averaged(Target::template slot<"rms">(ones_initializer), weft::square(gradient));
    const auto step = [&](auto variance) {
      const auto slot = Target::template slot<"momentum">();
      const auto scaled = chain(target.setting(rate) * gradient, weft::rsqrt(variance + target.setting(epsilon)));
      return target.subtract(
          target.set(slot, flush_subnormal_op::build(target.get(slot) * target.setting(momentum) + scaled)));
    };
    if constexpr (Centered) {
      // Under a steady gradient, rounding can make the difference negative.
      return step(weft::maximum(squares - weft::square(averaged(Target::template slot<"mean">(), gradient)), zero));
    } else {
      return step(squares);
    }
  }
};

struct adagrad_method {
  static constexpr sparse_update on_sparse = sparse_update::rows;

  template <class Target>
  static constexpr auto update(Target target, auto gradient, auto rate, auto first_accumulator) {
    const auto slot = Target::template slot<"accumulator">(target.setting(first_accumulator));
    return target.subtract(chain(target.setting(rate) * gradient,
                                 weft::rsqrt(target.set(slot, target.get(slot) + weft::square(gradient)))));
  }
};

enum class centered_flag : std::uint8_t { set };

}  // namespace detail

namespace train {

/// For `rmsprop`: divides by the variance of the gradients in place of their mean square.
inline constexpr detail::centered_flag centered = detail::centered_flag::set;

/// TensorFlow 1's RMSProp: the mean square starts at 1, and epsilon lies under the root. Of an embedding, it updates
/// only the rows that were used.
/// @tparam Centered `centered`, or nothing
/// @param rate the learning rate
/// @param decay of the moving averages; 0.9 by default
/// @param momentum the share of the last step that is added to the next; 0 by default
/// @param epsilon 1e-10 by default
/// @return an @ref optimizers "optimizer" with the slots `rms`, `momentum` and, if centered, `mean`
template <std::same_as<detail::centered_flag> auto... Centered, operand Rate,
          operand Decay = detail::real_literal<detail::to_bits(0.9)>, operand Momentum = detail::zero_literal,
          operand Epsilon = detail::real_literal<detail::to_bits(1e-10)>>
constexpr auto rmsprop(Rate rate, Decay decay = {}, Momentum momentum = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::rmsprop_method<(sizeof...(Centered) > 0)>, "rmsprop">(rate, decay, momentum,
                                                                                              epsilon);
}

/// Adagrad: `accumulator += gradient^2; variable -= rate * gradient / sqrt(accumulator)`. Of an embedding, it updates
/// only the rows that were used.
/// @param rate the learning rate
/// @param first_accumulator its initial value; 0.1 by default
/// @return an @ref optimizers "optimizer" with the slot `accumulator`
template <operand Rate, operand First = detail::real_literal<detail::to_bits(0.1)>>
constexpr auto adagrad(Rate rate, First first_accumulator = {}) {
  return detail::make_optimizer<detail::adagrad_method, "adagrad">(rate, first_accumulator);
}

}  // namespace train
}  // namespace weft
