// A transformer that predicts each token from those before it (Vaswani and others, 2017).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// attend(scope, x) lets the positions see each other.
template <class Size> constexpr auto transformer_layers(auto first, auto attend, auto mode) {
  const auto residual = [=](auto prefix, auto x, auto branch) {
    return x + nn::dropout(prefix, branch(prefix, layers::layer_norm(prefix / scope<"norm">, x)), Size::dropout, mode);
  };
  const auto feed_forward = [](auto prefix, auto x) {
    return layers::dense<Size::width>(prefix / scope<"out">,
                                      nn::relu(layers::dense<Size::inner>(prefix / scope<"in">, x)));
  };
  const auto last = unroll<Size::depth>(scope<"layer">, first, [=](auto prefix, auto x) {
    return residual(prefix / scope<"feed_forward">, residual(prefix / scope<"attention">, x, attend), feed_forward);
  });
  return layers::layer_norm(scope<"norm">, last);
}

// From [batch, length] to [batch, length, words].
template <class Size, symbolic Ids> constexpr auto transformer_decoder(Ids ids, auto mode) {
  const auto table = get_variable<float, Size::words, Size::width>(scope<"words">);
  const auto x = nn::add_timing_signal(shifted_right(gather(table, ids) * sqrt(cast<float>(constant<Size::width>))));
  const auto attend = [=](auto prefix, auto y) {
    return layers::multi_head_attention<Size::heads>(prefix, y, y, nn::causal_mask<dim_of<Ids, 1>>(), Size::dropout,
                                                     mode);
  };
  return matmul(transformer_layers<Size>(nn::dropout(scope<"input">, x, Size::dropout, mode), attend, mode),
                transpose(table));
}

}  // namespace systems
