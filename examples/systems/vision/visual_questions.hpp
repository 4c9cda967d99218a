// What a question attends to: places in an image (Kazemi and Elqursh, 2017), and facts in a knowledge base.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// From features of [batch, places, depth] and a question of [batch, width] to [batch, Glimpses * depth].
template <int Hidden, int Glimpses> constexpr auto glimpses(auto prefix, auto features, auto question) {
  const auto joint = layers::dense<Hidden>(prefix / scope<"image">, features) +
                     expand_dims<1>(layers::dense<Hidden>(prefix / scope<"question">, question));
  const auto weights = nn::softmax<1>(layers::dense<Glimpses>(prefix / scope<"glimpses">, nn::relu(joint)));
  return layers::flatten(matmul(matrix_transpose(weights), features));
}

// `triples` holds the words of each fact: [batch, facts, length], padded with 0. The encoder sees the facts as one
// large batch. The result is (the facts' logits, their weighted mean).
template <int Words, symbolic Triples, symbolic Question>
constexpr auto relevant_facts(auto prefix, Triples triples, Question question) {
  constexpr auto batch = dim_of<Triples, 0>;
  constexpr auto facts = dim_of<Triples, 1>;
  constexpr int width = dim_of<Question, 1>;
  const auto ids = reshape<product<batch, facts>, -1>(triples);
  const auto is_word = expand_dims<2>(cast<float>(ids != 0_k));
  const auto words =
      tanh(layers::dense<width>(prefix / scope<"encoder">, layers::embedding<Words, width>(prefix, ids)));
  const auto encoded =
      reshape<batch, facts, width>(reduce_sum<1>(words * is_word) / maximum(reduce_sum<1>(is_word), 1_k));
  const auto logits = matmul(encoded, expand_dims<2>(question));
  return std::pair(squeeze<2>(logits), squeeze<1>(matmul(matrix_transpose(nn::softmax<1>(logits)), encoded)));
}

}  // namespace systems
