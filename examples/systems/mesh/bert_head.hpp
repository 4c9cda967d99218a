// BERT's loss for masked words, over named dimensions.
#pragma once

#include "layers.hpp"

namespace systems::mesh {

// Names has the dimensions batch, length, masked, model, embedding and vocabulary.
template <class Names, placed_tensor X>
constexpr auto masked_word_loss(X encoded, auto positions, auto labels, auto importance) {
  using layout = typename X::layout;
  using embedding = typename Names::embedding;
  using vocabulary = typename Names::vocabulary;
  const auto picked = einsum<typename Names::length>(one_hot<typename Names::length>(positions), encoded);
  const auto hidden =
      mesh::apply([](auto y) { return nn::gelu(y); }, dense<typename Names::model, embedding>(scope<"dense">, picked));
  const auto logits = einsum<embedding>(layer_norm<embedding>(scope<"norm">, hidden),
                                        weights<layout, vocabulary, embedding>(scope<"words">)) +
                      weights<layout, vocabulary>(scope<"bias">, zeros_initializer);
  const auto total = [](auto x) { return sum<typename Names::batch, typename Names::masked>(x); };
  return mesh::apply([](auto loss, auto weight) { return loss / (weight + 1e-5_k); },
                     total(cross_entropy<vocabulary>(labels, logits, 1e-4_k) * importance), total(importance));
}

}  // namespace systems::mesh
