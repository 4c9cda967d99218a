// The bookkeeping of beam search, and sampling.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// 0, ..., 0, 1, ..., 1, and so on: each of Count coordinates Times times.
template <auto Count, int Times> constexpr auto repeated_coordinates() {
  return floordiv(range<product<Count, Times>>(), constant<Times>);
}

// [Batch, Beams], in which row i is all i.
template <auto Batch, int Beams> constexpr auto batch_coordinates() {
  return reshape<Batch, Beams>(repeated_coordinates<Batch, Beams>());
}

// Extends sequences of [batch, beams, length] by their best next tokens. The result is (sequences, scores).
template <symbolic Logits> constexpr auto beam_step(auto sequences, auto scores, Logits logits) {
  constexpr auto batch = dim_of<Logits, 0>;
  constexpr int beams = dim_of<Logits, 1>, words = dim_of<Logits, 2>;
  const auto [best, choices] = top_k<beams>(layers::flatten(expand_dims<2>(scores) + nn::log_softmax(logits)));
  const auto parents = stack<2>(batch_coordinates<batch, beams>(), floordiv(choices, constant<words>));
  return std::pair(concat<2>(gather_nd(sequences, parents), expand_dims<2>(choices % constant<words>)), best);
}

// One id for each row of logits. At the temperature 0 it is the most likely.
constexpr auto sampled(auto logits, auto temperature) {
  return cond(temperature == 0_k, argmax<1>(logits),
              squeeze<1>(random::multinomial<"next token", 1>(logits / temperature)));
}

}  // namespace systems
