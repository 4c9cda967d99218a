// Whole models. Those with a loss are timed on one step of Adam.
#pragma once

#include <cstdint>
#include <tuple>
#include <weft/weft.hpp>

#include "products.hpp"

namespace models {

using weft::scope;

template <int Hidden, int Classes> constexpr auto classification_loss(auto features, auto labels) {
  const auto logits = linear<Classes>(scope<"output">, weft::nn::relu(linear<Hidden>(scope<"hidden">, features)));
  return weft::reduce_mean(weft::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
}

template <auto Batch, int In, int Hidden, int Out> struct regressor {
  static constexpr auto x = placeholder<"x", real, Batch, In>;
  static constexpr auto y = placeholder<"y", real, Batch, Out>;
  static constexpr auto first = weft::tanh(linear<Hidden>(scope<"first">, x));
  static constexpr auto second = weft::tanh(linear<Hidden>(scope<"second">, first));
  static constexpr std::tuple inputs{x, y};
  static constexpr auto loss = weft::losses::mean_squared_error(y, linear<Out>(scope<"output">, second));
};

template <auto Batch, int In, int Hidden, int Classes> struct classifier {
  static constexpr auto x = placeholder<"x", real, Batch, In>;
  static constexpr auto labels = placeholder<"labels", std::int32_t, Batch>;
  static constexpr std::tuple inputs{x, labels};
  static constexpr auto loss = classification_loss<Hidden, Classes>(x, labels);
};

template <auto Batch, int Side> struct cnn {
  static constexpr auto x = placeholder<"x", real, Batch, Side, Side, 1>;
  static constexpr auto labels = placeholder<"labels", std::int32_t, Batch>;
  static constexpr auto first = weft::nn::relu(weft::nn::max_pool<2>(convolve<32>(scope<"first">, x)));
  static constexpr auto second = weft::nn::relu(weft::nn::max_pool<2>(convolve<64>(scope<"second">, first)));
  static constexpr std::tuple inputs{x, labels};
  static constexpr auto loss = classification_loss<128, 10>(weft::layers::flatten(second), labels);
};

// Time is the first axis.
template <auto Batch, int Steps, int In, int Units> struct lstm {
  static constexpr auto x = placeholder<"x", real, Steps, Batch, In>;
  static constexpr auto y = placeholder<"y", real, Steps, Batch, Units>;
  static constexpr auto outputs =
      weft::nn::dynamic_rnn(weft::layers::lstm_cell<Units>(scope<"cell">, 0_k), weft::transpose<1, 0, 2>(x)).first;
  static constexpr std::tuple inputs{x, y};
  static constexpr auto loss = weft::losses::mean_squared_error(y, weft::transpose<1, 0, 2>(outputs));
};

template <auto Batch, int Length, int Width, int Heads, int Layers> struct encoder {
  static constexpr auto layer = [](auto prefix, auto x) {
    const auto joint =
        weft::reshape<Batch, Length, 3, Heads, Width / Heads>(linear<3 * Width>(prefix / scope<"qkv">, x));
    const auto [queries, keys, values] = weft::unstack<2>(joint);
    const auto swap = [](auto part) { return weft::transpose<0, 2, 1, 3>(part); };
    const auto mixed = swap(weft::nn::dot_product_attention(swap(queries), swap(keys), swap(values)));
    const auto attended = x + linear<Width>(prefix / scope<"out">, weft::reshape<Batch, Length, Width>(mixed));
    const auto h = weft::layers::layer_norm(prefix / scope<"first_norm">, attended, 1e-5_k);
    const auto wide = weft::nn::gelu(linear<4 * Width>(prefix / scope<"up">, h));
    return weft::layers::layer_norm(prefix / scope<"second_norm">, h + linear<Width>(prefix / scope<"down">, wide),
                                    1e-5_k);
  };
  static constexpr auto x = placeholder<"x", real, Batch, Length, Width>;
  static constexpr std::tuple inputs{x};
  static constexpr auto result = weft::unroll<Layers>(scope<"layer">, x, layer);
};

template <auto Batch, int Length, int Width, int Heads, int Layers> struct trained_encoder {
  using forward = encoder<Batch, Length, Width, Heads, Layers>;
  static constexpr auto y = placeholder<"y", real, Batch, Length, Width>;
  static constexpr std::tuple inputs{forward::x, y};
  static constexpr auto loss = weft::losses::mean_squared_error(y, forward::result);
};

}  // namespace models
