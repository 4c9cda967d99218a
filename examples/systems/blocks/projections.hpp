// Linear maps in the forms that models use.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// From [batch, length, width] to [batch, length, heads, depth].
template <int Heads, int Depth, symbolic X> constexpr auto dense_per_head(auto prefix, X x) {
  const auto kernel = get_variable<float, dim_of<X, 2>, Heads * Depth>(prefix / scope<"kernel">);
  const auto bias = get_variable<float, Heads * Depth>(prefix / scope<"bias">, zeros_initializer);
  return einsum<"blw,whd->blhd">(x, reshape<-1, Heads, Depth>(kernel)) + reshape<Heads, Depth>(bias);
}

template <int Units, symbolic X> constexpr auto affine(auto prefix, X x) {
  return tensordot<1>(x, get_variable<float, dim_of<X, -1>, Units>(prefix / scope<"kernel">)) +
         get_variable<float, Units>(prefix / scope<"bias">, zeros_initializer);
}

template <int Units, symbolic X> constexpr auto batch_tiled_linear(auto prefix, X x) {
  return matmul(x, tile<dim_of<X, 0>, 1, 1>(get_variable<float, 1, dim_of<X, 2>, Units>(prefix / scope<"kernel">)));
}

template <int Units> constexpr auto orthogonal_linear(auto prefix, auto x) {
  return layers::dense<Units>(prefix, x, orthogonal_initializer(1_k), no_bias);
}

// The controller of a neural stack (Grefenstette and others, 2015): (push strengths, pop strengths, values, output).
template <int Heads, int Width> constexpr auto stack_controls(auto prefix, auto state) {
  const auto strengths = [=](auto name) {
    return reshape<-1, Heads, 1, 1>(sigmoid(affine<Heads>(prefix / name, state)));
  };
  return std::tuple(strengths(scope<"push">), strengths(scope<"pop">),
                    reshape<-1, Heads, Width>(tanh(affine<Heads * Width>(prefix / scope<"value">, state))),
                    tanh(affine<Width>(prefix / scope<"output">, state)));
}

}  // namespace systems
