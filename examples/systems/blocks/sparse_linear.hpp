// A linear layer from several inputs to several outputs, with one sparse block of weights for each pair.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// Every Nth cell of the matrix is a weight.
template <int Every, int Rows, int Columns> constexpr auto sparse_block(auto prefix) {
  constexpr auto cells = range<0, Rows * Columns, Every>();
  return sparse_tensor<Rows, Columns>(stack<1>(floordiv(cells, constant<Columns>), cells % constant<Columns>),
                                      get_variable<float, dim_of<decltype(cells), 0>>(prefix));
}

// A tuple with one [batch, width] for each of the Widths.
template <int Every, int... Widths> constexpr auto sparse_tiled_linear(auto prefix, symbolic auto... inputs) {
  return generate<sizeof...(Widths)>([=](auto out) {
    constexpr int width = std::get<out>(std::tuple(Widths...));
    const auto terms = generate<sizeof...(inputs)>([=](auto in) {
      const auto x = std::get<in>(std::tuple(inputs...));
      const auto block =
          sparse_block<Every, width, dim_of<decltype(x), 1>>(prefix / nth<decltype(out)::value> / nth<in>);
      return sparse_tensor_dense_matmul<adjoint_b>(block, x);
    });
    return transpose(add_n(terms)) + get_variable<float, width>(prefix / nth<out> / scope<"bias">, zeros_initializer);
  });
}

}  // namespace systems
