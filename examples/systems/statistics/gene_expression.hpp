// Predicts read counts along a stretch of DNA (Kelley and others, 2018).
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <class Size, int Dilation = 1> constexpr auto gene_convolution(auto prefix, auto x, auto mode) {
  const auto y = layers::conv1d<Size::width, 3, same, dilations<Dilation>>(prefix, x);
  return nn::dropout(prefix, nn::relu(layers::layer_norm(prefix, y)), Size::dropout, mode);
}

// From [batch, length, 1, 1] to the logarithms of the rates, [batch, length / 32, 1, Size::outputs].
template <class Size> constexpr auto gene_expression(auto bases, auto mode) {
  const auto pooled = unroll<4>(embedded<Size>(scope<"bases">, bases), [=](auto x, auto i) {
    return nn::max_pool<(i < 3 ? 2 : 4), same>(gene_convolution<Size>(scope<"pooled"> / nth<i>, x, mode));
  });
  const auto dense = unroll<Size::dilations>(pooled, [=](auto x, auto i) {
    return concat<2>(x, gene_convolution<Size, (2 << i)>(scope<"dilated"> / nth<i>, x, mode));
  });
  const auto hidden = nn::relu(layers::dense<Size::width>(scope<"hidden">, dense));
  return expand_dims<2>(layers::dense<Size::outputs>(scope<"rates">, hidden));
}

constexpr auto poisson_loss(auto counts, auto log_rates) { return reduce_mean(exp(log_rates) - counts * log_rates); }

}  // namespace systems
