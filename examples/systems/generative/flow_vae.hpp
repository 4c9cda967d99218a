// A translation model with a latent vector for each target word, whose prior is a flow (Ma and others, 2019).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// Source and target are ids of [batch, length]. Latents are [samples, batch, length, Size::latent].
template <class Size, symbolic Source, symbolic Target, class Mode> struct flow_vae_on {
  static constexpr auto words(auto prefix, auto ids) {
    return nn::add_timing_signal(layers::embedding<Size::words, Size::width>(prefix, ids));
  }

  static constexpr auto attending(auto prefix, auto x, auto memory) {
    return layers::layer_norm(prefix, x + layers::multi_head_attention<Size::heads>(prefix, x, memory));
  }

  static constexpr auto encoded() {
    const auto x = words(scope<"source">, Source{});
    return attending(scope<"encoder">, x, x);
  }

  // Whole words are dropped, so that a latent cannot just copy its own.
  static constexpr auto posterior() {
    const auto x = nn::dropout<2>(scope<"posterior">, words(scope<"target">, Target{}), Size::dropout, Mode{});
    const auto both =
        layers::dense<2 * Size::latent>(scope<"posterior/out">, attending(scope<"posterior">, x, encoded()));
    const auto [mean, log_scale] = split<2, 2>(both);
    return distributions::multivariate_normal_diag(mean, exp(log_scale));
  }

  // Units values for each latent, which has seen the source. The samples are folded into the batch.
  template <int Units, symbolic Z> static constexpr auto read_out(auto prefix, Z z) {
    const auto folded = reshape<-1, dim_of<Z, 2>, dim_of<Z, 3>>(z);
    const auto x = nn::add_timing_signal(layers::dense<Size::width>(prefix / scope<"in">, folded));
    const auto y =
        layers::dense<Units>(prefix / scope<"out">, attending(prefix, x, tile<dim_of<Z, 0>, 1, 1>(encoded())));
    return reshape<dim_of<Z, 0>, dim_of<Z, 1>, dim_of<Z, 2>, Units>(y);
  }

  // Affine couplings, whose halves change places, lead to a standard normal.
  static constexpr auto log_prior(auto z) {
    const auto [noise, log_determinant] =
        unroll<Size::couplings>(scope<"prior">, std::pair(z, 0_k), [](auto prefix, auto so_far) {
          const auto [kept, changed] = split<3, 2>(so_far.first);
          const auto [shift, logit] = split<3, 2>(read_out<Size::latent>(prefix, kept));
          const auto scale = sigmoid(logit + 2_k);
          return std::pair(concat<3>(changed * scale + shift, kept), so_far.second + reduce_sum<2, 3>(log(scale)));
        });
    return reduce_sum<2, 3>(distributions::normal(0_k, 1_k).log_prob(noise)) + log_determinant;
  }

  // The evidence lower bound of each sample and sentence.
  static constexpr auto lower_bound(auto z) {
    const auto likelihood =
        one_hot<Size::words>(Target{}) * nn::log_softmax(read_out<Size::words>(scope<"decoder">, z));
    return reduce_sum<2, 3>(likelihood) + log_prior(z) - reduce_sum<2>(posterior().log_prob(z));
  }

  template <int Samples> static constexpr auto latents() { return posterior().template sample<"latents", Samples>(); }
  template <int Samples> static constexpr auto loss() { return -reduce_mean(lower_bound(latents<Samples>())); }
};

template <class Size, symbolic Source, symbolic Target, class Mode> constexpr auto flow_vae(Source, Target, Mode) {
  return flow_vae_on<Size, Source, Target, Mode>{};
}

}  // namespace systems
