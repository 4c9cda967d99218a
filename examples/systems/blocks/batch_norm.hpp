// Batch normalization from its parts. layers::batch_normalization does the same, and needs no list of updates.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// (the normalized images, the effect that moves the statistics)
template <symbolic X> constexpr auto batch_norm_by_hand(auto prefix, X x, symbolic auto is_training, auto decay) {
  const auto per_channel = [=](auto name, auto... how) {
    return get_variable<float, dim_of<X, 3>>(prefix / name, how...);
  };
  const auto gamma = per_channel(scope<"gamma">, ones_initializer);
  const auto beta = per_channel(scope<"beta">, zeros_initializer);
  const auto moving_mean = per_channel(scope<"moving_mean">, zeros_initializer, untrainable);
  const auto moving_variance = per_channel(scope<"moving_variance">, ones_initializer, untrainable);

  const auto [by_batch, mean, variance] = nn::fused_batch_norm(x, gamma, beta);
  const auto updates = group(train::assign_moving_average<false>(moving_mean, mean, decay),
                             train::assign_moving_average<false>(moving_variance, variance, decay));
  return std::pair(cond(is_training, by_batch, nn::fused_batch_norm(x, gamma, beta, moving_mean, moving_variance)),
                   cond(is_training, updates, no_op()));
}

}  // namespace systems
