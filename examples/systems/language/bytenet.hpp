// Translation by dilated convolutions (Kalchbrenner and others, 2016).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <class Size, auto Padding> constexpr auto dilated_blocks(auto parent, auto first, auto mode) {
  return unroll<Size::blocks>(parent, first, [=](auto prefix, auto x) {
    const auto branch = unroll<Size::dilations>(layers::layer_norm(prefix / scope<"norm">, x), [=](auto y, auto i) {
      const auto wider = layers::conv1d<Size::width, 3, Padding, dilations<(1 << i)>>(prefix / nth<i>, nn::relu(y));
      return layers::layer_norm(prefix / nth<i>, wider);
    });
    return x + nn::dropout(prefix, branch, Size::dropout, mode);
  });
}

// A translation may be longer than its source. So the input is lengthened by half, and then both sides are padded to
// one multiple of 50, which is at most Size::longest.
template <class Size> constexpr auto bytenet(auto inputs, auto targets, auto mode) {
  constexpr auto length = dim<"padded length", up_to<Size::longest>>;
  const auto length_of = [](auto ids) { return strided_slice<1>(extents(ids)); };
  const auto needed = maximum(length_of(inputs) + floordiv(length_of(inputs), 2_k), length_of(targets));
  const auto padded = [=](auto x) {
    return take<1, length>(pad_to<1, Size::longest>(x), floordiv(needed + 49_k, 50_k) * 50_k);
  };

  const auto encoded =
      dilated_blocks<Size, same>(scope<"encoder">, padded(embedded<Size>(scope<"inputs">, inputs)), mode);
  const auto both = concat<2>(encoded, shifted_right(padded(embedded<Size>(scope<"targets">, targets))));
  const auto start = layers::conv1d<Size::width, 3, causal>(scope<"start">, both);
  return word_logits<Size>(dilated_blocks<Size, causal>(scope<"decoder">, start, mode));
}

}  // namespace systems
