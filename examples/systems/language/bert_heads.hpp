// What BERT and ALBERT put on their encoder's output, which is [batch, length, width].
#pragma once

#include "../vocabulary.hpp"

namespace systems {

inline constexpr auto bert_initializer = truncated_normal_initializer(0_k, 0.02_k);

// (loss, log-probabilities) of the words at some positions. `table` is the encoder's own embedding table.
template <symbolic Table>
constexpr auto masked_token_head(auto prefix, auto encoded, Table table, auto positions, auto labels, auto weights) {
  const auto picked = batch_gather(encoded, positions);
  const auto hidden = nn::gelu(layers::dense<dim_of<Table, 1>>(prefix / scope<"dense">, picked, bert_initializer));
  const auto bias = get_variable<float, dim_of<Table, 0>>(prefix / scope<"bias">, zeros_initializer);
  const auto log_probs =
      nn::log_softmax(matmul(layers::layer_norm(prefix / scope<"norm">, hidden), transpose(table)) + bias);
  const auto each = -reduce_sum<-1>(log_probs * one_hot<dim_of<Table, 0>>(labels));
  return std::pair(reduce_sum(weights * each) / (reduce_sum(weights) + 1e-5_k), log_probs);
}

template <symbolic X> constexpr auto two_scores(auto prefix, X x) {
  const auto weights = get_variable<float, 2, dim_of<X, -1>>(prefix / scope<"weights">, bert_initializer);
  return nn::bias_add(matmul(x, transpose(weights)), get_variable<float, 2>(prefix / scope<"bias">, zeros_initializer));
}

// (loss, log-probabilities) of whether two sentences were swapped.
template <symbolic X> constexpr auto sentence_order_head(auto prefix, X encoded, auto labels, auto mode) {
  const auto first = strided_slice<whole, 0>(encoded);
  const auto pooled = tanh(layers::dense<dim_of<X, 2>>(prefix / scope<"pooler">, first, bert_initializer));
  const auto log_probs = nn::log_softmax(two_scores(prefix, nn::dropout(prefix, pooled, 0.1_k, mode)));
  return std::pair(reduce_mean(-reduce_sum<1>(one_hot<2>(labels) * log_probs)), log_probs);
}

// The logits of where an answer starts and ends, each [batch, length].
constexpr auto span_head(auto prefix, auto encoded) {
  return unstack<0>(transpose<2, 0, 1>(two_scores(prefix, encoded)));
}

}  // namespace systems
