// Autoencoders within autoencoders, for [batch, length, width]. Each level halves the length.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// In training, each inner level is bypassed with the probability `bypass`, so the outer ones learn to work alone.
template <int Levels, symbolic X> constexpr auto stacked_autoencoder(auto prefix, X x, [[maybe_unused]] auto bypass) {
  constexpr int width = dim_of<X, 2>;
  const auto decode = [=](auto y) {
    return layers::conv1d_transpose<width, 4, strides<2>, same>(prefix / scope<"up">, y);
  };
  const auto code = tanh(layers::conv1d<width, 4, strides<2>, same>(prefix / scope<"down">, x));
  if constexpr (Levels == 1) {
    return decode(code);
  } else {
    const auto skips = random::uniform_like(prefix, bypass) < bypass;
    return decode(where(skips, code, stacked_autoencoder<Levels - 1>(prefix / scope<"inner">, code, bypass)));
  }
}

}  // namespace systems
