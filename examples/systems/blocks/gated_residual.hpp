// Normalized residual branches that a fresh network ignores (Bachlechner and others, 2020).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

constexpr auto zero_gated(auto prefix, auto x, auto branch) {
  return x + get_variable<float>(prefix / scope<"gate">, zeros_initializer) * branch;
}

// For [batch, height, width, channels]. The blocks number their own scopes.
template <int Blocks, int Groups, symbolic X> constexpr auto gated_blocks(auto parent, X images) {
  return unroll<Blocks>(parent, images, [](auto prefix, auto x) {
    const auto by_image = layers::layer_norm<1, 2, 3>(prefix / scope<"layer_norm">, x);
    const auto mixed = layers::dense<dim_of<X, 3>>(prefix / scope<"dense">, by_image);
    return zero_gated(prefix, x, layers::group_norm<Groups>(prefix / scope<"group_norm">, mixed));
  });
}

}  // namespace systems
