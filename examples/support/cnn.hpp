// A convolutional network with batch normalization and dropout, for 28 by 28 images of ten classes.
#pragma once

#include <cstdint>
#include <weft/weft.hpp>

namespace cnn {

using namespace weft::literals;
using weft::scope;
namespace layers = weft::layers;
namespace nn = weft::nn;

// [model]
template <int Filters> constexpr auto block(auto prefix, auto x, auto mode) {
  const auto features = layers::conv2d<Filters, 3, weft::same>(prefix / scope<"conv">, x);
  return nn::max_pool<2>(nn::relu(layers::batch_normalization(prefix / scope<"norm">, features, mode)));
}

// Equal scopes share their weights, so both modes are one model.
constexpr auto logits(auto images, auto mode) {
  const auto pixels = weft::expand_dims<3>(weft::cast<float>(images) / 255_k);
  const auto features = block<64>(scope<"second">, block<32>(scope<"first">, pixels, mode), mode);
  const auto hidden = nn::relu(layers::dense<128>(scope<"hidden">, layers::flatten(features)));
  return layers::dense<10>(scope<"output">, layers::dropout(scope<"dropout">, hidden, 0.25_k, mode));
}
// [model]

constexpr auto loss(auto images, auto labels) {
  return weft::reduce_mean(nn::sparse_softmax_cross_entropy_with_logits(labels, logits(images, weft::training)));
}

constexpr auto right_answers(auto images, auto labels) {
  const auto is_right = weft::argmax<1>(logits(images, weft::inference)) == weft::cast<std::int64_t>(labels);
  return weft::reduce_sum(weft::cast<std::int32_t>(is_right));
}

}  // namespace cnn
