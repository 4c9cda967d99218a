// Averages over the steps of a training run.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// (average, update) of the share of a gradient's entries that are not 0, by which YellowFin corrects its estimates.
template <class... G, class... V> constexpr auto gradient_sparsity(std::tuple<std::pair<G, V>...>, auto decay) {
  const auto share = add_n(cast<float>(count_nonzero(G{}))...) / cast<float>(add_n(size(G{})...));
  const auto averages = train::exponential_moving_average(decay);
  return std::pair(averages.average(scope<"sparsity">, share), averages.apply(scope<"sparsity">, share));
}

// The mean of the weights at chosen moments (Izmailov and others, 2018).
template <class... V> struct weight_averaging {
  static constexpr auto samples = variable<"averaging/samples", float>(zeros_initializer, untrainable);

  constexpr explicit weight_averaging(std::tuple<V...>) {}

  static constexpr auto shadow(auto v, auto name) {
    return get_variable_like(scope_of(v) / name, v, zeros_initializer, untrainable);
  }
  static constexpr auto mean(auto v) { return shadow(v, scope<"mean">); }
  static constexpr auto kept(auto v) { return shadow(v, scope<"kept">); }

  static constexpr auto sample() {
    return group(assign_add(mean(V{}), (V{} - mean(V{})) / (samples + 1_k))..., assign_add(samples, 1_k));
  }
  static constexpr auto swap_in() { return group(assign(kept(V{}), V{})..., assign(V{}, mean(V{}))...); }
  static constexpr auto restore() { return group(assign(V{}, kept(V{}))...); }
  static constexpr auto reset() { return group(assign(mean(V{}), zeros_like(V{}))..., assign(samples, 0_k)); }
};

}  // namespace systems
