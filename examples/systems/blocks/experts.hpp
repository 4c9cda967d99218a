// A sparsely gated mixture of experts (Shazeer and others, 2017). Tokens are [tokens, width].
#pragma once

#include "../vocabulary.hpp"

namespace systems {

constexpr auto variation_squared(auto x) { return reduce_variance(x) / (square(reduce_mean(x)) + 1e-10_k); }

// (gates of [tokens, Experts], of which K in a row are not 0; the loss that evens out the experts' use)
// `noise` is standard normal in training, and else 0.
template <int Experts, int K> constexpr auto noisy_top_k_gates(auto prefix, auto x, auto noise) {
  const auto clean = layers::dense<Experts>(prefix / scope<"gate">, x, zeros_initializer, no_bias);
  const auto deviation =
      nn::softplus(layers::dense<Experts>(prefix / scope<"noise">, x, zeros_initializer, no_bias)) + 0.01_k;
  const auto noisy = clean + noise * deviation;
  const auto [best, experts] = top_k<K + 1>(noisy);
  const auto shares = nn::softmax(strided_slice<whole, until<K>>(best));
  const auto gates = reduce_sum<1>(expand_dims<2>(shares) * one_hot<Experts>(strided_slice<whole, until<K>>(experts)));

  // The load is smooth: an expert's chance to be chosen, were its noise drawn again.
  const auto first_out = strided_slice<whole, from<K>>(best);
  const auto to_beat = where(noisy > first_out, first_out, strided_slice<whole, between<K - 1, K>>(best));
  const auto chance = distributions::normal(to_beat, deviation).cdf(clean);
  return std::pair(gates, variation_squared(reduce_sum<0>(gates)) + variation_squared(reduce_sum<0>(chance)));
}

// (first kernels, second kernels), with the experts along the first axis.
template <int Experts, int Width, int Inner> constexpr auto expert_kernels(auto prefix) {
  return std::pair(get_variable<float, Experts, Width, Inner>(prefix / scope<"in">),
                   get_variable<float, Experts, Inner, Width>(prefix / scope<"out">));
}

// Each expert works on its own tokens alone. Share is a run-time extent for their number.
template <auto Share, symbolic X> constexpr auto sparse_mixture(X x, auto gates, auto kernels) {
  const auto add_expert = [=](auto sum, auto expert) {
    const auto [gate, in, out] = expert;
    const auto rows = squeeze<1>(take<0, Share>(where(gate > 0_k)));
    const auto y = matmul(nn::relu(matmul(gather(x, rows), in)), out) * expand_dims<1>(gather(gate, rows));
    return sum + unsorted_segment_sum<dim_of<X, 0>>(y, rows);
  };
  return foldl(add_expert, std::tuple(transpose(gates), kernels.first, kernels.second), zeros_like(x));
}

// All experts work at once, each on its first Capacity tokens. It drops the others.
template <int Capacity, symbolic Gates> constexpr auto limited_mixture(auto x, Gates gates, auto kernels) {
  constexpr int experts = dim_of<Gates, 1>;
  const auto wanted = cast<std::int32_t>(gates > 0_k);
  const auto place = cumsum<0, exclusive>(wanted);
  const auto admitted = gates > 0_k && place < constant<Capacity>;
  const auto slots = where(admitted, range<experts>() * constant<Capacity> + place, -1_k);

  const auto copies = tile<1, experts, 1>(expand_dims<1>(x));
  const auto batches = reshape<experts, Capacity, -1>(unsorted_segment_sum<experts * Capacity>(copies, slots));
  const auto y = reshape<experts * Capacity, -1>(matmul(nn::relu(matmul(batches, kernels.first)), kernels.second));
  return reduce_sum<1>(gather(y, maximum(slots, 0_k)) * expand_dims<2>(where(admitted, gates, 0_k)));
}

// f on the rows that are not padding, whose number is the run-time extent Kept. The other rows give zeros.
template <auto Kept, symbolic X> constexpr auto without_padding(X x, auto is_token, auto f) {
  const auto rows = take<0, Kept>(where(is_token));
  return scatter_nd<dim_of<X, 0>, dim_of<X, 1>>(rows, f(gather_nd(x, rows)));
}

}  // namespace systems
