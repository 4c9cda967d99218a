// Captions an image with separable convolutions and attention (Kaiser, Gomez and Chollet, 2017).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <class Size, auto Padding, int Dilation = 1> constexpr auto slice_step(auto own, auto x) {
  return layers::layer_norm(own,
                            layers::separable_conv1d<Size::width, 3, Padding, dilations<Dilation>>(own, nn::relu(x)));
}

template <class Size, auto Padding> constexpr auto slice_module(auto own, auto x, auto mode) {
  const auto near = x + slice_step<Size, Padding>(own / nth<1>, slice_step<Size, Padding>(own / nth<0>, x));
  const auto far = slice_step<Size, Padding, 2>(own / nth<3>, slice_step<Size, Padding>(own / nth<2>, near));
  return nn::dropout(own, x + far, Size::dropout, mode);
}

template <class Size, symbolic Images> constexpr auto slicenet(Images images, auto caption, auto mode) {
  const auto features = layers::separable_conv2d<Size::width, 3, same, strides<2>>(scope<"image">, images);
  const auto source = unroll<Size::depth>(scope<"encoder">,
                                          nn::add_timing_signal(reshape<dim_of<Images, 0>, -1, Size::width>(features)),
                                          [=](auto own, auto x) { return slice_module<Size, same>(own, x, mode); });
  const auto attend = [=](auto own, auto x) {
    return nn::dot_product_attention(slice_step<Size, causal>(own / scope<"query">, nn::add_timing_signal(x)), source,
                                     source);
  };

  const auto words = shifted_right(embedded<Size>(scope<"targets">, caption));
  const auto mixed = slice_step<Size, causal>(scope<"mixer">, concat<2>(attend(scope<"mixer">, words), words));
  return word_logits<Size>(unroll<Size::depth>(scope<"decoder">, mixed, [=](auto own, auto x) {
    return slice_module<Size, causal>(own, x, mode) + attend(own, x);
  }));
}

}  // namespace systems
