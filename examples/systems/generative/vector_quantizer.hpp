// The bottleneck of a VQ autoencoder (van den Oord and others, 2017), whose codes follow moving averages.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

template <int Codes, int Depth> struct vector_quantizer {
  static constexpr auto codebook =
      variable<"quantizer/codebook", float, Codes, Depth>(uniform_unit_scaling_initializer(1_k), untrainable);
  static constexpr auto sums = variable<"quantizer/sums", float, Codes, Depth>(codebook, untrainable);
  static constexpr auto counts = variable<"quantizer/counts", float, Codes>(ones_initializer, untrainable);

  // For [..., Depth].
  static constexpr auto nearest(auto x) {
    return argmax<-1>(2_k * matmul(x, transpose(codebook)) - reduce_sum<1>(square(codebook)));
  }

  // The gradient passes straight through.
  static constexpr auto quantized(auto x) { return x + stop_gradient(gather(codebook, nearest(x)) - x); }

  // [update]
  static constexpr auto update(auto x, auto decay) {
    const auto rows = reshape<-1, Depth>(x);
    const auto chosen = one_hot<Codes>(reshape<-1>(nearest(x)));
    const auto count = train::assign_moving_average<false>(counts, reduce_sum<0>(chosen), decay);
    const auto sum = train::assign_moving_average<false>(sums, matmul(transpose(chosen), rows), decay);
    const auto smoothed = (count + 1e-5_k) / (reduce_sum(count) + constant<Codes> * 1e-5_k) * reduce_sum(count);
    return assign(codebook, sum / expand_dims<1>(smoothed));
  }

  // How far x is from its codes as they were. Whatever runs this loss also moves them.
  static constexpr auto commitment_loss(auto x, auto decay) {
    const auto distance = reduce_mean(squared_difference(x, stop_gradient(gather(codebook, nearest(x)))));
    return control_dependencies(update(x, decay))(before(distance));
  }
  // [update]
};

}  // namespace systems
