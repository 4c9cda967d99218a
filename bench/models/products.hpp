// Single layers that are limited by arithmetic.
#pragma once

#include <tuple>
#include <weft/weft.hpp>

#include "real.hpp"

namespace models {

using namespace weft::literals;
using weft::placeholder;

// Biases are not zero, so that the comparison of results notices them.
inline constexpr auto small_biases = weft::random_uniform_initializer(-0.1_k, 0.1_k);

template <int Units> constexpr auto linear(auto prefix, auto x) {
  return weft::layers::dense<Units>(prefix, x, weft::glorot_uniform_initializer, small_biases);
}

template <int Filters> constexpr auto convolve(auto prefix, auto x) {
  return weft::layers::conv2d<Filters, 3, weft::same>(prefix, x, weft::glorot_uniform_initializer, small_biases);
}

template <auto Rows, int Depth, int Columns> struct matmul {
  static constexpr auto a = placeholder<"a", real, Rows, Depth>;
  static constexpr auto b = placeholder<"b", real, Depth, Columns>;
  static constexpr std::tuple inputs{a, b};
  static constexpr auto result = weft::matmul(a, b);
};

template <auto Batch, int In, int Out> struct dense {
  static constexpr auto x = placeholder<"x", real, Batch, In>;
  static constexpr std::tuple inputs{x};
  static constexpr auto result = weft::nn::relu(linear<Out>(weft::scope<"dense">, x));
};

template <auto Batch, int Heads, int Length, int Depth> struct attention {
  static constexpr auto queries = placeholder<"queries", real, Batch, Heads, Length, Depth>;
  static constexpr auto keys = placeholder<"keys", real, Batch, Heads, Length, Depth>;
  static constexpr auto values = placeholder<"values", real, Batch, Heads, Length, Depth>;
  static constexpr std::tuple inputs{queries, keys, values};
  static constexpr auto result = weft::nn::dot_product_attention(queries, keys, values);
};

template <auto Batch, int Side, int In, int Out> struct conv3x3 {
  static constexpr auto x = placeholder<"x", real, Batch, Side, Side, In>;
  static constexpr std::tuple inputs{x};
  static constexpr auto result = weft::nn::relu(convolve<Out>(weft::scope<"conv">, x));
};

}  // namespace models
