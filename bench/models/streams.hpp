// Workloads that are limited by memory. A model has `inputs`, and a `result`, a `loss` or an `update`.
#pragma once

#include <tuple>
#include <weft/weft.hpp>

#include "real.hpp"

namespace models {

using namespace weft::literals;
using weft::placeholder;

template <auto Rows, int Columns> struct gelu_chain {
  static constexpr auto x = placeholder<"x", real, Rows, Columns>;
  static constexpr auto gate = placeholder<"gate", real, Rows, Columns>;
  static constexpr auto bias = weft::variable<"bias", real, Columns>(weft::random_normal_initializer());
  static constexpr std::tuple inputs{x, gate};
  static constexpr auto result = weft::nn::gelu_tanh(x + bias) * gate + x;
};

template <auto Rows, int Columns> struct layer_norm {
  static constexpr auto x = placeholder<"x", real, Rows, Columns>;
  static constexpr std::tuple inputs{x};
  static constexpr auto result = weft::layers::layer_norm(weft::scope<"norm">, x, 1e-5_k);
};

template <auto Rows, int Columns> struct softmax {
  static constexpr auto x = placeholder<"x", real, Rows, Columns>;
  static constexpr std::tuple inputs{x};
  static constexpr auto result = weft::nn::softmax(x);
};

template <int Size> struct adam_update {
  static constexpr auto gradient = placeholder<"gradient", real, Size>;
  static constexpr auto weights = weft::variable<"weights", real, Size>(weft::random_normal_initializer());
  static constexpr std::tuple inputs{gradient};
  static constexpr auto update =
      weft::train::adam(0.001_k).apply_gradients(std::make_tuple(std::pair{gradient, weights}));
};

template <auto Batch, int Side, int Channels> struct space_to_depth {
  static constexpr auto x = placeholder<"x", real, Batch, Side, Side, Channels>;
  static constexpr auto cells = weft::reshape<Batch, Side / 2, 2, Side / 2, 2, Channels>(x);
  static constexpr std::tuple inputs{x};
  static constexpr auto result =
      weft::reshape<Batch, Side / 2, Side / 2, 4 * Channels>(weft::transpose<0, 1, 3, 2, 4, 5>(cells)) * 0.5_k + 1_k;
};

template <int Height, int Width> struct parallel_stack {
  static constexpr std::tuple inputs{
      placeholder<"a", real, Height, Width, 3>, placeholder<"b", real, Height, Width, 3>,
      placeholder<"c", real, Height, Width, 3>, placeholder<"d", real, Height, Width, 3>,
      placeholder<"e", real, Height, Width, 3>, placeholder<"f", real, Height, Width, 3>,
      placeholder<"g", real, Height, Width, 3>, placeholder<"h", real, Height, Width, 3>};
  static constexpr auto result = std::apply(
      [](auto... image) { return weft::parallel_stack(weft::clip_by_value(image * 2_k + 1_k, 0_k, 255_k)...); },
      inputs);
};

template <auto Groups, int Rows, int Columns> struct outer_moments {
  static constexpr auto x = placeholder<"x", real, Groups, Rows, Columns>;
  static constexpr std::tuple inputs{x};
  static constexpr auto result = weft::reduce_mean<1>(weft::square(x)) + weft::reduce_max<1>(x);
};

}  // namespace models
