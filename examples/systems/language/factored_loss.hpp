// Cross-entropy with smoothed labels, for logits that are the product of [tokens, width] and [words, width]. It works
// in 16 chunks, one after the other, so that the whole product never exists.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

inline constexpr int loss_chunks = 16;

// [loss_chunks, rows of each, ...], filled up with zeros.
template <auto... Rest, symbolic X> constexpr auto in_chunks(X x) {
  constexpr int each = (dim_of<X, 0> + loss_chunks - 1) / loss_chunks;
  return reshape<loss_chunks, each, Rest...>(pad_to<0, loss_chunks * each>(x));
}

template <int Words> constexpr auto smoothed(auto labels, auto confidence) {
  return where(one_hot<Words, bool>(labels), confidence, (1_k - confidence) / constant<Words - 1.0>);
}

// A loss for each token. A loop holds one chunk's logits at a time, and the gradient computes them again.
template <symbolic Table, symbolic Labels, symbolic Confidence>
constexpr auto factored_cross_entropy(auto states, Table table, Labels labels, Confidence) {
  constexpr int tokens = dim_of<Labels, 0>, width = dim_of<Table, 1>;
  constexpr auto targets = [](auto ids) { return smoothed<dim_of<Table, 0>>(ids, Confidence{}); };
  const auto forward = [=](auto x, auto words, auto ids) {
    const auto of_chunk = [=](auto chunk) {
      return nn::softmax_cross_entropy_with_logits(targets(chunk.second), matmul(chunk.first, transpose(words)));
    };
    return strided_slice<until<tokens>>(reshape<-1>(map_fn(of_chunk, std::pair(in_chunks<width>(x), in_chunks(ids)))));
  };
  const auto backward = [=](auto g, auto, auto x, auto words, auto ids) {
    const auto add_chunk = [=](auto table_slope, auto chunk) {
      const auto [rows, wanted, weights] = chunk;
      const auto error = (nn::softmax(matmul(rows, transpose(words))) - targets(wanted)) * weights;
      return std::pair(table_slope + matmul(transpose(error), rows), matmul(error, words));
    };
    const auto [table_slope, slopes] = scan_with_output(
        add_chunk, std::tuple(in_chunks<width>(x), in_chunks(ids), in_chunks<1>(g)), zeros_like(words));
    return std::tuple(strided_slice<until<tokens>>(reshape<-1, width>(slopes)), table_slope, zeros_like(ids));
  };
  return custom_gradient(forward, backward)(states, table, labels);
}

}  // namespace systems
