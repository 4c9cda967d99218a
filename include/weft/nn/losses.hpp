/// @file
/// Losses. They never broadcast, so labels of shape [n, 1] against predictions of shape [n] do not compile.
#pragma once

#include <weft/nn/activations.hpp>
#include <weft/nn/softmax.hpp>
#include <weft/ops/indexing/gather.hpp>

namespace weft {
namespace detail {

// The shape rule of a loss whose labels have the shape of its other operand.
template <class Derived> struct paired_loss : rule {
  static constexpr domain accepts = domain::floating;
  static constexpr int min_rank = 0;

  template <class Labels, class X> static constexpr auto build(Labels labels, X x) {
    if constexpr (!equally_shaped<Labels, X>) {
      return diagnose<Derived, diagnostic::unequal_shapes, shape_of<Labels>, shape_of<X>>();
    } else if constexpr (shape_of<X>::rank < Derived::min_rank) {
      return diagnose<Derived, diagnostic::axis, shape_of<X>>();
    } else {
      return Derived::loss(conform<Derived, shape_of<X>>(labels), x);
    }
  }
};

struct softmax_cross_entropy_rule : paired_loss<softmax_cross_entropy_rule> {
  WEFT_DETAIL_NAMED("softmax_cross_entropy_with_logits")
  static constexpr int min_rank = 1;

  // A class with the label 0 adds nothing, even if its logit is minus infinity.
  static constexpr auto loss(auto labels, auto logits) {
    return -weft::reduce_sum<-1>(chain(labels, nn::log_softmax(logits)));
  }
};

struct sigmoid_cross_entropy_rule : paired_loss<sigmoid_cross_entropy_rule> {
  WEFT_DETAIL_NAMED("sigmoid_cross_entropy_with_logits")

  static constexpr auto loss(auto labels, auto logits) {
    const auto value = weft::maximum(logits, zero) - logits * labels + weft::log1p(weft::exp(-weft::abs(logits)));
    return with_gradient_override<sigmoid_cross_entropy_rule, 0>(value, labels, logits);
  }

  template <hash_t, int I> static constexpr auto gradient(auto g, auto, auto labels, auto logits) {
    if constexpr (I == 0) {
      return chain(g, -logits);
    } else {
      // sigmoid(logits) - labels, which would cancel where both are near 1.
      const auto positive = logits > zero;
      const auto smaller_probability = weft::sigmoid(weft::where(positive, -logits, logits));
      return chain(g, weft::where(positive, one - labels - smaller_probability, smaller_probability - labels));
    }
  }
};

struct mean_squared_error_rule : paired_loss<mean_squared_error_rule> {
  WEFT_DETAIL_NAMED("mean_squared_error")
  static constexpr auto loss(auto labels, auto predictions) {
    return weft::reduce_mean(weft::squared_difference(predictions, labels));
  }
};

struct sparse_cross_entropy_rule : rule {
  WEFT_DETAIL_NAMED("sparse_softmax_cross_entropy_with_logits")
  static constexpr domain accepts = domain::floating;
  static constexpr int auxiliary = 0;
  static constexpr const char* failure = "label {} is outside [0, {})";

  template <class X> using label_shape = subshape<shape_of<X>, 0, max(shape_of<X>::rank - 1, 0)>;

  template <class X> static constexpr auto loss(auto labels, X logits) {
    constexpr int last = shape_of<X>::rank - 1;
    constexpr auto classes = axis_of<shape_of<X>, last>();
    const auto z = shifted_logits<1 << last>(logits);
    const auto label_logit =
        reduce_keepdims<sum_reducer, 1 << last>(weft::where(one_hot_mask<classes>(labels), z, zero));
    const auto value = remove_axis<last>(weft::log(sum_of_exponentials<1 << last>(z)) - label_logit);
    return with_effects(with_gradient_override<sparse_cross_entropy_rule, 0>(value, labels, logits),
                        check_indices<sparse_cross_entropy_rule, classes>(labels));
  }

  template <class Labels, class X> static constexpr auto build(Labels labels, X logits) {
    if constexpr (shape_of<X>::rank == 0 || !common_of<shape_of<Labels>, label_shape<X>>::possible) {
      WEFT_DETAIL_DIAGNOSE(
          "sparse_softmax_cross_entropy_with_logits: the labels must have the shape of the logits without their last "
          "axis",
          shape_of<Labels>, shape_of<X>);
    } else {
      return loss(conform<sparse_cross_entropy_rule, label_shape<X>>(labels), logits);
    }
  }

  template <hash_t, int, class X> static constexpr auto gradient(auto g, auto, auto labels, X logits) {
    constexpr int last = shape_of<X>::rank - 1;
    constexpr auto classes = axis_of<shape_of<X>, last>();
    return chain(insert_axis<last>(g), nn::softmax(logits) - weft::cast<dtype_of<X>>(one_hot_mask<classes>(labels)));
  }
};

}  // namespace detail

namespace nn {

/// `-sum(labels * log_softmax(logits))` over the last axis. A class with the label 0 adds nothing, even if its logit is
/// minus infinity.
/// @param labels [..., classes]: probabilities
/// @param logits [..., classes]
/// @return [...]
/// @refuses integers, scalars, unequal shapes
/// @throws weft::error if run-time extents differ
template <operand Labels, operand Logits>
  requires tensor_operand<Labels> || tensor_operand<Logits>
constexpr auto softmax_cross_entropy_with_logits(Labels&& labels, Logits&& logits) {
  return detail::call<detail::softmax_cross_entropy_rule>(WEFT_DETAIL_FORWARD(labels), WEFT_DETAIL_FORWARD(logits));
}

/// `-log_softmax(logits)` at each row's label.
/// @param labels [...]: integers in [0, classes)
/// @param logits [..., classes]
/// @return [...]
/// @refuses real labels, integer logits, labels whose shape is not that of the logits without their last axis
/// @throws weft::error if a label is outside [0, classes), or run-time extents differ
template <operand Labels, operand Logits>
  requires tensor_operand<Labels> || tensor_operand<Logits>
constexpr auto sparse_softmax_cross_entropy_with_logits(Labels&& labels, Logits&& logits) {
  return detail::call<detail::sparse_cross_entropy_rule>(WEFT_DETAIL_FORWARD(labels), WEFT_DETAIL_FORWARD(logits));
}

/// `-labels * log(sigmoid(logits)) - (1 - labels) * log(1 - sigmoid(logits))` for each element, without overflow.
/// @param labels probabilities
/// @param logits the shape of `labels`
/// @return the same shape
/// @refuses integers, unequal shapes
/// @throws weft::error if run-time extents differ
template <operand Labels, operand Logits>
  requires tensor_operand<Labels> || tensor_operand<Logits>
constexpr auto sigmoid_cross_entropy_with_logits(Labels&& labels, Logits&& logits) {
  return detail::call<detail::sigmoid_cross_entropy_rule>(WEFT_DETAIL_FORWARD(labels), WEFT_DETAIL_FORWARD(logits));
}

}  // namespace nn

namespace losses {

/// The mean of `(predictions - labels)^2` over all elements.
/// @param labels,predictions real, of one shape
/// @return a scalar
/// @refuses integers, unequal shapes
/// @throws weft::error if run-time extents differ
template <operand Labels, operand Predictions>
  requires tensor_operand<Labels> || tensor_operand<Predictions>
constexpr auto mean_squared_error(Labels&& labels, Predictions&& predictions) {
  return detail::call<detail::mean_squared_error_rule>(WEFT_DETAIL_FORWARD(labels), WEFT_DETAIL_FORWARD(predictions));
}

}  // namespace losses
}  // namespace weft
