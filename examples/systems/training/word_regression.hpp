// A small model with an embedding, and two ways to train it with Adam.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// Predicts a number from a bag of words, [batch, length].
template <int Words, int Width> constexpr auto word_regression_loss(auto prefix, auto ids, auto targets) {
  const auto bag = reduce_mean<1>(layers::embedding<Words, Width>(prefix / scope<"words">, ids));
  return losses::mean_squared_error(targets, squeeze<1>(layers::dense<1>(prefix / scope<"output">, tanh(bag))));
}

// Acts as if Batches batches were one, with the memory of one.
template <int Batches> constexpr auto accumulating_step(auto loss, auto rate) {
  return train::multistep_adam<Batches>(rate).minimize(loss);
}

// The embedding's gradient is only its rows that were used. Adam still decays and moves the others.
constexpr auto sparse_step(auto loss, auto rate) {
  return train::adam(rate).apply_gradients(train::compute_gradients(loss));
}

}  // namespace systems
