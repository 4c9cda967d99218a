// The smallest classifier for MNIST's format.
#pragma once

#include <weft/data.hpp>

#include "../vocabulary.hpp"

namespace systems::softmax_regression {

inline constexpr int batch = 200, steps = 101;
inline constexpr auto images = placeholder<"images", std::uint8_t, batch, 28, 28>;
inline constexpr auto labels = placeholder<"labels", std::uint8_t, batch>;
inline constexpr auto logits =
    layers::dense<10>(scope<"output">, layers::flatten(cast<float>(images) / 255_k), zeros_initializer);
inline constexpr auto loss = reduce_mean(nn::sparse_softmax_cross_entropy_with_logits(labels, logits));

// On a dataset of (image, label). It gives the last batch's loss.
float fit(session<>& model, const auto& examples) {
  constexpr auto step = train::sgd(0.1_k).minimize(loss);
  model.run(global_variables_initializer(step));
  float latest = 0;
  for (const auto& [x, y] : examples.repeat(steps).template batch<batch>(data::drop_remainder).take(steps))
    latest = std::get<0>(model.run(fetch(loss, step), images = x, labels = y));
  return latest;
}

}  // namespace systems::softmax_regression
