// Weight normalization (Salimans and Kingma, 2016). The initializer must be fed a first batch.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <int Filters, symbolic X> constexpr auto normalized_convolution(auto prefix, X sequences) {
  const auto convolve = [](auto x, auto kernel) { return nn::conv1d<same>(x, kernel); };
  return layers::weight_norm<3, dim_of<X, 2>, Filters>(prefix, sequences, convolve, from_data);
}

// For padded sequences: the gain and the bias start from the positions that `keep` marks.
template <int Units, symbolic X> constexpr auto normalized_dense(auto prefix, X x, auto keep) {
  const auto v = get_variable<float, dim_of<X, 2>, Units>(prefix / scope<"v">, random_normal_initializer(0_k, 0.05_k));
  const auto plain = matmul(x, v / norm<keepdims, 0>(v));
  const auto weights = expand_dims<2>(cast<float>(keep));
  const auto masked_mean = [=](auto y) { return reduce_sum<0, 1>(y * weights) / reduce_sum(weights); };
  const auto mean = check_numerics<"the first batch needs a kept position">(masked_mean(plain));
  const auto scale = rsqrt(masked_mean(square(plain - mean)) + 1e-10_k);
  return plain * get_variable<float, Units>(prefix / scope<"g">, scale) +
         get_variable<float, Units>(prefix / scope<"bias">, -mean * scale);
}

}  // namespace systems
