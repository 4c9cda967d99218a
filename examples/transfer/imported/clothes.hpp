// Imported from ONNX. weft::io::restore(session, "clothes.safetensors") loads the weights.
#pragma once

#include <weft/weft.hpp>

namespace clothes {

using namespace weft::literals;
using weft::scope;
namespace layers = weft::layers;
namespace nn = weft::nn;

inline constexpr auto batch = weft::dim<"batch", weft::up_to<100>>;
inline constexpr auto image = weft::placeholder<"image", float, batch, 1, 28, 28>;

inline constexpr auto block = [](auto prefix, auto x) {
  const auto conv = layers::conv2d<16, 3, weft::padding<1>>(prefix / scope<"conv">, x);  // [batch, 7, 7, 16]
  return x + nn::relu(conv);
};

inline constexpr auto image_reshaped = weft::reshape<batch, 28, 28, 1>(image);  // [batch, 28, 28, 1]
inline constexpr auto stem =                                                    // [batch, 14, 14, 16]
    layers::conv2d<16, 5, weft::strides<2>, weft::padding<2>>(scope<"clothes/stem">, image_reshaped);
inline constexpr auto pool = nn::max_pool<2>(nn::relu(stem));                          // [batch, 7, 7, 16]
inline constexpr auto blocks = weft::repeat<3>(scope<"clothes/blocks">, pool, block);  // [batch, 7, 7, 16]
inline constexpr auto blocks_reshaped = weft::reshape<batch, 784>(weft::transpose<0, 3, 1, 2>(blocks));  // [batch, 784]
inline constexpr auto logits = layers::dense<5>(scope<"clothes/head">, blocks_reshaped);                 // [batch, 5]

inline constexpr auto inputs = std::tuple(image);
inline constexpr auto outputs = std::tuple(logits);

}  // namespace clothes
