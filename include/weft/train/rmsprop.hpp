// Optimizers that divide by the size of earlier gradients.
#pragma once

#include <weft/ops/reduction/detail/average.hpp>
#include <weft/train/optimizer.hpp>

namespace weft {
namespace detail {

template <bool Centered> struct rmsprop_method {
  static constexpr sparsity takes = sparsity::rows;

  template <class Target>
  static constexpr auto update(Target target, auto gradient, auto rate, auto decay, auto momentum, auto epsilon) {
    const auto averaged = [&](auto slot, auto x) {
      return target.set(slot, average_op<false>::build(target.get(slot), x, target.setting(one - decay)));
    };
    const auto squares = averaged(Target::template slot<"rms">(ones_initializer), weft::square(gradient));
    const auto step = [&](auto spread) {
      const auto slot = Target::template slot<"momentum">();
      const auto own = chain(target.setting(rate) * gradient, weft::rsqrt(spread + target.setting(epsilon)));
      return target.subtract(target.set(slot, flush_op::build(target.get(slot) * target.setting(momentum) + own)));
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
  static constexpr sparsity takes = sparsity::rows;

  template <class Target> static constexpr auto update(Target target, auto gradient, auto rate, auto first) {
    const auto slot = Target::template slot<"accumulator">(target.setting(first));
    return target.subtract(chain(target.setting(rate) * gradient,
                                 weft::rsqrt(target.set(slot, target.get(slot) + weft::square(gradient)))));
  }
};

enum class centered_flag : std::uint8_t { set };

}  // namespace detail

namespace train {

inline constexpr detail::centered_flag centered = detail::centered_flag::set;

// TensorFlow 1's: the mean square starts at 1, and epsilon lies under the root.
template <std::same_as<detail::centered_flag> auto... Centered, operand Rate,
          operand Decay = detail::real_literal<detail::to_bits(0.9)>, operand Momentum = detail::zero_literal,
          operand Epsilon = detail::real_literal<detail::to_bits(1e-10)>>
constexpr auto rmsprop(Rate rate, Decay decay = {}, Momentum momentum = {}, Epsilon epsilon = {}) {
  return detail::make_optimizer<detail::rmsprop_method<(sizeof...(Centered) > 0)>, "rmsprop">(rate, decay, momentum,
                                                                                              epsilon);
}

template <operand Rate, operand First = detail::real_literal<detail::to_bits(0.1)>>
constexpr auto adagrad(Rate rate, First first_accumulator = {}) {
  return detail::make_optimizer<detail::adagrad_method, "adagrad">(rate, first_accumulator);
}

}  // namespace train
}  // namespace weft
