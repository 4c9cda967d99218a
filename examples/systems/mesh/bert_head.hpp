// BERT's head for masked words over named dimensions, and the optimizer that Mesh TensorFlow trains it with.
#pragma once

#include <weft/mesh.hpp>

#include "../vocabulary.hpp"

namespace systems {

// Names has the dimensions batch, length, masked, model, embedding and vocabulary.
template <class Names, mesh::tensor_operand X> constexpr auto mesh_masked_word_logits(X encoded, auto positions) {
  using layout = mesh::layout_of<X>;
  const auto picked = mesh::gather<Names::length>(encoded, positions);
  const auto hidden = mesh::gelu(mesh::layers::dense<Names::model, Names::embedding>(scope<"dense">, picked));
  const auto words = mesh::get_variable<layout, float, Names::vocabulary, Names::embedding>(scope<"words">);
  return mesh::einsum(mesh::layers::layer_norm<Names::embedding>(scope<"norm">, hidden), words) +
         mesh::get_variable<layout, float, Names::vocabulary>(scope<"bias">, zeros_initializer);
}

template <class Names> constexpr auto mesh_masked_word_loss(auto logits, auto labels, auto importance) {
  const auto each = mesh::softmax_cross_entropy_with_logits<Names::vocabulary>(labels, logits, 1e-4_k);
  return mesh::export_tensor(mesh::reduce_sum(each * importance) / (mesh::reduce_sum(importance) + 1e-5_k));
}

// Its slot holds the rate too. Each rank updates its own slices, which are plain variables.
constexpr auto mesh_momentum_step(auto loss, auto rate, auto momentum) {
  const auto update = [=](auto pair) {
    const auto [slope, weights] = pair;
    const auto slot = get_variable_like(scope_of(weights) / scope<"velocity">, weights, zeros_initializer, untrainable);
    return assign_sub(weights, assign(slot, momentum * slot + rate * slope));
  };
  return std::apply([=](auto... pairs) { return group(update(pairs)...); }, train::compute_gradients(loss));
}

}  // namespace systems
