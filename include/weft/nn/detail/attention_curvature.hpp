// The gradients of attention's gradients. They are composed of products and a softmax, so they hold all scores, and can
// be differentiated again. See attention_routines.hpp for the operands.
#pragma once

#include <weft/nn/detail/attention_masks.hpp>
#include <weft/nn/softmax.hpp>
#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/shape/detail/interior_pad.hpp>
#include <weft/ops/state/detail/random_bits.hpp>

namespace weft::detail {

// The first operand of the element type T, or `otherwise`.
template <class T> constexpr auto operand_of_type(auto otherwise) { return otherwise; }
template <class T, class First> constexpr auto operand_of_type(auto otherwise, First first, auto... rest) {
  if constexpr (std::is_same_v<dtype_of<First>, T>) {
    return first;
  } else {
    return operand_of_type<T>(otherwise, rest...);
  }
}

template <bool Causal, class Q, class K, class V, class G, class... Optional> struct composed_attention {
  using scores = spliced<shape_of<Q>, 4, 5, subshape<shape_of<K>, 3, 4>>;

  static constexpr auto by_transpose(auto a, auto b) { return weft::matmul(a, weft::matrix_transpose(b)); }
  static constexpr auto transposed_by(auto a, auto b) { return weft::matmul(weft::matrix_transpose(a), b); }
  static constexpr auto row_sums(auto x) { return reduce_keepdims<sum_reducer, 16>(x); }

  static constexpr auto scaled(auto x) {
    constexpr auto depth = axis_of<shape_of<Q>, 4>();
    return x * weft::rsqrt(extent_as<dtype_of<Q>, depth>());
  }

  static constexpr auto probabilities() {
    const auto keep = operand_of_type<bool>(typed<bool>(one), Optional{}...);
    if constexpr (Causal) {
      return nn::masked_softmax(scaled(by_transpose(Q{}, K{})), keep && causal_mask_of(subshape<scores, 3, 5>{}));
    } else {
      return nn::masked_softmax(scaled(by_transpose(Q{}, K{})), keep);
    }
  }

  static constexpr auto dropped(auto x) {
    if constexpr ((std::is_same_v<dtype_of<Optional>, std::int64_t> || ...)) {
      const auto positions = make<iota_op, std::int64_t, subshape<scores, 1, 5>>();
      const auto bits = random_bits_op::build(operand_of_type<std::int64_t>(zero, Optional{}...), positions);
      return weft::where(unit_fraction<float>(bits) >= operand_of_type<float>(zero, Optional{}...), x, zero);
    } else {
      return x;
    }
  }

  static constexpr auto probability_gradients() { return dropped(by_transpose(G{}, V{})); }
  static constexpr auto centered(auto x) { return x - row_sums(x * probabilities()); }
  static constexpr auto through_softmax(auto x) { return probabilities() * centered(x); }

  // What `u`, the gradient of the queries' or the keys' gradient, gives to the gradient of the scores' gradient.
  template <int Result> static constexpr auto on_score_gradients(auto u) {
    if constexpr (Result == 0) {
      return scaled(by_transpose(u, K{}));
    } else {
      return scaled(by_transpose(Q{}, u));
    }
  }

  template <int Result> static constexpr auto on_scores(auto u) {
    if constexpr (Result == 2) {
      return through_softmax(dropped(by_transpose(G{}, u)));
    } else {
      const auto w = on_score_gradients<Result>(u);
      return through_softmax(w * centered(probability_gradients()) -
                             row_sums(w * probabilities()) * probability_gradients());
    }
  }

  // Result and I count the queries, the keys, the values and then the output's gradient.
  template <int Result, int I> static constexpr auto pull_back(auto u) {
    if constexpr (I == 0 && Result == 1) {
      return scaled(weft::matmul(on_scores<1>(u), K{}) + weft::matmul(through_softmax(probability_gradients()), u));
    } else if constexpr (I == 0) {
      return scaled(weft::matmul(on_scores<Result>(u), K{}));
    } else if constexpr (I == 1 && Result == 0) {
      return scaled(transposed_by(on_scores<0>(u), Q{}) + transposed_by(through_softmax(probability_gradients()), u));
    } else if constexpr (I == 1) {
      return scaled(transposed_by(on_scores<Result>(u), Q{}));
    } else if constexpr (I == 2 && Result == 2) {
      return weft::zeros_like(V{});
    } else if constexpr (I == 2) {
      return transposed_by(dropped(through_softmax(on_score_gradients<Result>(u))), G{});
    } else if constexpr (Result == 2) {
      return weft::matmul(dropped(probabilities()), u);
    } else {
      return weft::matmul(dropped(through_softmax(on_score_gradients<Result>(u))), V{});
    }
  }
};

template <bool Causal, int Result, int I, class Q, class K, class V, class G, class... Optional>
constexpr auto attention_curvature(auto u, Q, K k, V v, G, Optional...) {
  using composed = composed_attention<Causal, Q, decltype(widen(k)), decltype(widen(v)), G, Optional...>;
  if constexpr (Result == 0) {
    // The parts of the queries' gradient are only ever summed, so all have the same gradient.
    const auto of_sum = reshape_to<shape_of<Q>>(slice_axis<2, 0, 1>(u));
    return narrow<std::conditional_t<I == 1 || I == 2, dtype_of<K>, void>>(composed::template pull_back<0, I>(of_sum));
  } else {
    return narrow<std::conditional_t<I == 1 || I == 2, dtype_of<K>, void>>(composed::template pull_back<Result, I>(u));
  }
}

}  // namespace weft::detail
