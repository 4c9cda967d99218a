// Losses never broadcast: labels of shape [n, 1] against predictions of shape [n] are a mistake.
#pragma once

#include <weft/nn/activations.hpp>
#include <weft/nn/softmax.hpp>
#include <weft/ops/indexing/gather.hpp>

namespace weft {
namespace detail {

template <class Self> struct paired_loss : rule {
  static constexpr domain accepts = domain::floating;
  static constexpr int least_rank = 0;

  template <class Labels, class X> static constexpr auto build(Labels labels, X x) {
    if constexpr (!equally_shaped<Labels, X>) {
      return diagnose<Self, diagnostic::unequal_shapes, shape_of<Labels>, shape_of<X>>();
    } else if constexpr (shape_of<X>::rank < Self::least_rank) {
      return diagnose<Self, diagnostic::axis, shape_of<X>>();
    } else {
      return Self::of(conform<Self, shape_of<X>>(labels), x);
    }
  }
};

struct softmax_cross_entropy_rule : paired_loss<softmax_cross_entropy_rule> {
  WEFT_DETAIL_NAMED("softmax_cross_entropy_with_logits")
  static constexpr int least_rank = 1;

  // A class with the label 0 adds nothing, even if its logit is minus infinity.
  static constexpr auto of(auto labels, auto logits) {
    return -weft::reduce_sum<-1>(chain(labels, nn::log_softmax(logits)));
  }
};

struct sigmoid_cross_entropy_rule : paired_loss<sigmoid_cross_entropy_rule> {
  WEFT_DETAIL_NAMED("sigmoid_cross_entropy_with_logits")

  static constexpr auto of(auto labels, auto logits) {
    const auto loss = weft::maximum(logits, zero) - logits * labels + weft::log1p(weft::exp(-weft::abs(logits)));
    return with_own_gradient<sigmoid_cross_entropy_rule, 0>(loss, labels, logits);
  }

  template <hash_t, int I> static constexpr auto gradient(auto g, auto, auto labels, auto logits) {
    if constexpr (I == 0) {
      return chain(g, -logits);
    } else {
      // sigmoid(logits) - labels, which would cancel where both are near 1.
      const auto positive = logits > zero;
      const auto lesser = weft::sigmoid(weft::where(positive, -logits, logits));
      return chain(g, weft::where(positive, one - labels - lesser, lesser - labels));
    }
  }
};

struct mean_squared_error_rule : paired_loss<mean_squared_error_rule> {
  WEFT_DETAIL_NAMED("mean_squared_error")
  static constexpr auto of(auto labels, auto predictions) {
    return weft::reduce_mean(weft::squared_difference(predictions, labels));
  }
};

struct sparse_cross_entropy_rule : rule {
  WEFT_DETAIL_NAMED("sparse_softmax_cross_entropy_with_logits")
  static constexpr domain accepts = domain::floating;
  static constexpr int auxiliary = 0;
  static constexpr const char* failure = "label {} is outside [0, {})";

  template <class X> using rows_of = subshape<shape_of<X>, 0, max(shape_of<X>::rank - 1, 0)>;

  template <class X> static constexpr auto of(auto labels, X logits) {
    constexpr int last = shape_of<X>::rank - 1;
    constexpr auto classes = axis_of<shape_of<X>, last>();
    const auto z = shifted_logits<1 << last>(logits);
    const auto chosen = reduce_kept<sum_reducer, 1 << last>(weft::where(is_position<classes>(labels), z, zero));
    const auto loss = remove_axis<last>(weft::log(sum_of_exponentials<1 << last>(z)) - chosen);
    return with_effects(with_own_gradient<sparse_cross_entropy_rule, 0>(loss, labels, logits),
                        check_indices<sparse_cross_entropy_rule, classes>(labels));
  }

  template <class Labels, class X> static constexpr auto build(Labels labels, X logits) {
    if constexpr (shape_of<X>::rank == 0 || !common_of<shape_of<Labels>, rows_of<X>>::possible) {
      WEFT_DETAIL_DIAGNOSE(
          "sparse_softmax_cross_entropy_with_logits: the labels must have the shape of the logits without their last "
          "axis",
          shape_of<Labels>, shape_of<X>);
    } else {
      return of(conform<sparse_cross_entropy_rule, rows_of<X>>(labels), logits);
    }
  }

  template <hash_t, int, class X> static constexpr auto gradient(auto g, auto, auto labels, X logits) {
    constexpr int last = shape_of<X>::rank - 1;
    constexpr auto classes = axis_of<shape_of<X>, last>();
    return chain(insert_axis<last>(g), nn::softmax(logits) - weft::cast<dtype_of<X>>(is_position<classes>(labels)));
  }
};

}  // namespace detail

namespace nn {

// Each takes (labels, logits), and gives a loss for each row, or for the sigmoid each element.
WEFT_DETAIL_BINARY(softmax_cross_entropy_with_logits, softmax_cross_entropy_rule)
WEFT_DETAIL_BINARY(sparse_softmax_cross_entropy_with_logits, sparse_cross_entropy_rule)
WEFT_DETAIL_BINARY(sigmoid_cross_entropy_with_logits, sigmoid_cross_entropy_rule)

}  // namespace nn

namespace losses {

// Takes (labels, predictions), and gives a scalar.
WEFT_DETAIL_BINARY(mean_squared_error, mean_squared_error_rule)

}  // namespace losses
}  // namespace weft
