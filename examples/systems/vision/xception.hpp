// Classifies images of any size with separable convolutions (Chollet, 2017).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <int Filters, int Count> constexpr auto separable_steps(auto parent, auto first, auto mode) {
  return unroll<Count>(parent, first, [=](auto prefix, auto x) {
    return layers::batch_normalization(prefix, layers::separable_conv2d<Filters, 3, same>(prefix, nn::relu(x)), mode);
  });
}

template <int Filters> constexpr auto halving_block(auto prefix, auto x, auto mode) {
  return nn::max_pool<3, strides<2>, same>(separable_steps<Filters, 2>(prefix, x, mode)) +
         layers::conv2d<Filters, 1, strides<2>, same>(prefix / scope<"shortcut">, x);
}

// Logits of [batch, 1, 1, 1, classes].
template <class Size> constexpr auto xception(auto images, auto mode) {
  const auto stem = layers::batch_normalization(
      scope<"stem">, layers::conv2d<Size::width, 3, strides<2>, same>(scope<"stem">, images), mode);
  const auto entry = unroll<Size::entry_blocks>(
      stem, [=](auto x, auto i) { return halving_block<(Size::width << (i + 1))>(scope<"entry"> / nth<i>, x, mode); });
  constexpr int widest = Size::width << Size::entry_blocks;
  const auto middle = unroll<Size::middle_blocks>(
      scope<"middle">, entry, [=](auto prefix, auto x) { return x + separable_steps<widest, 3>(prefix, x, mode); });
  const auto last = separable_steps<widest, 1>(scope<"last">, halving_block<widest>(scope<"exit">, middle, mode), mode);
  return expand_dims<1>(layers::dense<Size::classes>(scope<"logits">, reduce_mean<keepdims, 1, 2>(nn::relu(last))));
}

}  // namespace systems
