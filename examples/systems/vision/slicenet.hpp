// Captions an image with separable convolutions and attention (Kaiser, Gomez and Chollet, 2017).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <class Size, auto Padding, int Dilation = 1> constexpr auto slice_step(auto prefix, auto x) {
  return layers::layer_norm(
      prefix, layers::separable_conv1d<Size::width, 3, Padding, dilations<Dilation>>(prefix, nn::relu(x)));
}

template <class Size, auto Padding> constexpr auto slice_module(auto prefix, auto x, auto mode) {
  const auto near = x + slice_step<Size, Padding>(prefix / nth<1>, slice_step<Size, Padding>(prefix / nth<0>, x));
  const auto far = slice_step<Size, Padding, 2>(prefix / nth<3>, slice_step<Size, Padding>(prefix / nth<2>, near));
  return nn::dropout(prefix, x + far, Size::dropout, mode);
}

template <class Size, symbolic Images> constexpr auto slicenet(Images images, auto caption, auto mode) {
  const auto features = layers::separable_conv2d<Size::width, 3, same, strides<2>>(scope<"image">, images);
  const auto source = unroll<Size::depth>(
      scope<"encoder">, nn::add_timing_signal(reshape<dim_of<Images, 0>, -1, Size::width>(features)),
      [=](auto prefix, auto x) { return slice_module<Size, same>(prefix, x, mode); });
  const auto attend = [=](auto prefix, auto x) {
    return nn::dot_product_attention(slice_step<Size, causal>(prefix / scope<"query">, nn::add_timing_signal(x)),
                                     source, source);
  };

  const auto words = shifted_right(embedded<Size>(scope<"targets">, caption));
  const auto mixed = slice_step<Size, causal>(scope<"mixer">, concat<2>(attend(scope<"mixer">, words), words));
  return word_logits<Size>(unroll<Size::depth>(scope<"decoder">, mixed, [=](auto prefix, auto x) {
    return slice_module<Size, causal>(prefix, x, mode) + attend(prefix, x);
  }));
}

}  // namespace systems
