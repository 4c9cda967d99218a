// The neural shuffle-exchange network (Freivalds and others, 2019), for [batch, length, width]. The length is a power
// of 2.
#pragma once

#include <bit>

#include "../vocabulary.hpp"

namespace systems {

// Each pair of neighbours either exchanges half its features, or takes new values.
template <symbolic X> constexpr auto switch_units(auto prefix, X x) {
  constexpr int width = dim_of<X, 2>;
  const auto linear = [=]<int Units>(auto name, auto y, auto bias) {
    return layers::dense<Units>(prefix / name, y, variance_scaling_initializer<fan_avg, uniform>(1_k),
                                constant_initializer(bias));
  };
  const auto pairs = reshape<dim_of<X, 0>, -1, 2 * width>(x);
  const auto candidates = generate<2>([=](auto i) {
    const auto reset = sigmoid(linear.template operator()<2 * width>(scope<"reset"> / nth<i>, pairs, 0.5_k));
    return linear.template operator()<width>(scope<"candidate"> / nth<i>, reset * pairs, 0_k);
  });
  const auto gate = sigmoid(linear.template operator()<2 * width>(scope<"gate">, pairs, 0.5_k));
  const auto [a, b, c, d] = split<2, 4>(pairs);
  return reshape_like(gate * concat<2>(a, d, c, b) + (1_k - gate) * tanh(concat<2>(candidates)), x);
}

// Position i takes from the position whose bits are those of i, rotated left.
template <int Bits, int By> constexpr auto shuffled(auto x) {
  constexpr auto i = range<(1 << Bits)>();
  const auto rotated =
      bitwise::bitwise_or(bitwise::left_shift(i, constant<By>), bitwise::right_shift(i, constant<Bits - By>));
  return gather<1>(x, bitwise::bitwise_and(rotated, constant<(1 << Bits) - 1>));
}

// A Beneš network, which can route any position to any other. The layers of each half share their weights.
template <symbolic X>
  requires(std::has_single_bit(unsigned{dim_of<X, 1>}))
constexpr auto shuffle_exchange(auto prefix, X x) {
  constexpr int bits = std::countr_zero(unsigned{dim_of<X, 1>});
  const auto out =
      unroll<bits - 1>(x, [=](auto y, auto) { return shuffled<bits, 1>(switch_units(prefix / scope<"out">, y)); });
  const auto back = unroll<bits - 1>(
      out, [=](auto y, auto) { return shuffled<bits, bits - 1>(switch_units(prefix / scope<"back">, y)); });
  return switch_units(prefix / scope<"last">, back);
}

}  // namespace systems
