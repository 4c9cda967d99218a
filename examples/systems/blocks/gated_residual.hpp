// Normalized residual branches that a fresh network ignores (Bachlechner and others, 2020).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

constexpr auto zero_gated(auto own, auto x, auto branch) {
  return x + get_variable<float>(own / scope<"gate">, zeros_initializer) * branch;
}

// For [batch, height, width, channels]. The blocks number their own scopes.
template <int Blocks, int Groups, symbolic X> constexpr auto gated_blocks(auto scope_of_all, X images) {
  return unroll<Blocks>(scope_of_all, images, [](auto own, auto x) {
    const auto by_image = layers::layer_norm<1, 2, 3>(own / scope<"layer_norm">, x);
    const auto mixed = layers::dense<dim_of<X, 3>>(own / scope<"dense">, by_image);
    return zero_gated(own, x, layers::group_norm<Groups>(own / scope<"group_norm">, mixed));
  });
}

}  // namespace systems
