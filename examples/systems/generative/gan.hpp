// A convolutional generative adversarial network (Radford and others, 2016) for grey images in [0, 1].
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <class Size> struct gan {
  static constexpr auto small = truncated_normal_initializer(0_k, 0.02_k);

  static constexpr auto activated(auto prefix, auto x, auto mode) {
    return nn::leaky_relu(layers::batch_normalization(prefix, x, mode, 0.9_k));
  }

  // From [batch, depth] to [batch, Size::side, Size::side, 1].
  static constexpr auto generated(auto noise, auto mode) {
    constexpr auto prefix = scope<"generator">;
    constexpr int side = Size::side / 4, channels = 2 * Size::channels;
    const auto a = activated(prefix / nth<0>, layers::dense<Size::hidden>(prefix / nth<0>, noise, small), mode);
    const auto b = activated(prefix / nth<1>, layers::dense<side * side * channels>(prefix / nth<1>, a, small), mode);
    const auto c = layers::conv2d_transpose<Size::channels, 4, strides<2>, same>(
        prefix / nth<2>, reshape<-1, side, side, channels>(b), small);
    return sigmoid(
        layers::conv2d_transpose<1, 4, strides<2>, same>(prefix / nth<3>, activated(prefix / nth<2>, c, mode), small));
  }

  // The logit of an image being real. Each call has the same scopes, and so the same weights.
  static constexpr auto judged(auto images) {
    constexpr auto prefix = scope<"discriminator">;
    const auto a = nn::leaky_relu(layers::conv2d<Size::channels, 4, strides<2>, same>(prefix / nth<0>, images, small));
    const auto b = activated(
        prefix / nth<1>, layers::conv2d<2 * Size::channels, 4, strides<2>, same>(prefix / nth<1>, a, small), training);
    const auto c =
        activated(prefix / nth<2>, layers::dense<Size::hidden>(prefix / nth<2>, layers::flatten(b), small), training);
    return layers::dense<1>(prefix / nth<3>, c, small);
  }

  // (the discriminator's loss, the generator's)
  static constexpr auto losses(auto images, auto noise) {
    const auto fake = judged(generated(noise, training));
    return std::pair(reduce_mean(nn::softplus(-judged(images))) + reduce_mean(nn::softplus(fake)),
                     reduce_mean(nn::softplus(-fake)));
  }

  // Both players move at once, each against the other as it was.
  static constexpr auto step(auto optimizer, auto images, auto noise) {
    const auto [judge, forger] = losses(images, noise);
    return group(optimizer.minimize(judge, trainable_variables(scope<"discriminator">, judge)),
                 optimizer.minimize(forger, trainable_variables(scope<"generator">, forger)));
  }
};

}  // namespace systems
