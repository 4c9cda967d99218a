// Automatic loss scaling, in a job whose workers share the scale.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// `scaling` is the dynamic_loss_scale of `optimizer`. Only the chief adapts the scale, and skips a step that is not
// finite.
constexpr auto worker_step(auto optimizer, auto scaling, auto loss, auto is_enabled, auto is_chief) {
  const auto pairs = scaling.compute_gradients(loss);
  return cond(is_enabled && is_chief, scaling.apply_gradients(pairs), optimizer.apply_gradients(pairs));
}

}  // namespace systems
