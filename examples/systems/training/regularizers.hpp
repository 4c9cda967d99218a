// Weight decay and weight noise, for variables that are picked by name.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <class... V> constexpr auto kernels_among(std::tuple<V...>) {
  return std::tuple_cat(std::conditional_t<name_of(V{}).ends_with("kernel"), std::tuple<V>, std::tuple<>>{}...);
}

// First the kernels under the scope `noisy` are perturbed. Then the loss is computed, with every kernel's decay.
constexpr auto regularized(auto loss, auto decay, auto noisy, auto deviation) {
  return sequence(train::weight_noise(scope<"noise">, deviation, kernels_among(trainable_variables(noisy, loss))),
                  loss + train::weight_decay(decay, kernels_among(trainable_variables(loss))));
}

}  // namespace systems
