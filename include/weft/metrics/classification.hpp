/// @file
/// Streaming metrics of classifiers.
#pragma once

#include <weft/metrics/streaming.hpp>
#include <weft/nn/losses.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_METRIC_NAME(confusion)

struct auc_metric : rule {
  WEFT_DETAIL_NAMED("metrics::auc")
  static constexpr const char* failure = "the prediction {} is outside [0, 1]";
};

// The cells of a binary confusion matrix.
template <class Labels, class X, class W> struct confusion {
  using truth = decltype(weft::cast<bool>(labels_for<confusion_metric>(Labels{}, X{})));
  using weights = decltype(weights_for<confusion_metric>(truth{}, W{}));

  template <bool Truth, bool Predicted> static constexpr auto total() {
    constexpr literal<std::int64_t, Truth> label{};
    constexpr literal<std::int64_t, Predicted> prediction{};
    return weighted_total(weights{}, truth{} == label && weft::cast<bool>(X{}) == prediction);
  }

  template <bool Truth, bool Predicted> static constexpr auto count(auto prefix) {
    return streaming(prefix, [](auto sum) { return sum; }, std::make_pair(scope<"count">, total<Truth, Predicted>()));
  }

  // The true positives as a share of themselves and one kind of error: false negatives if Truth, and else false
  // positives.
  template <bool Truth> static constexpr auto share(auto prefix, auto errors_name) {
    return streaming(
        prefix, [](auto right, auto wrong) { return ratio_or_zero{}(right, right + wrong); },
        std::make_pair(scope<"true_positives">, total<true, true>()),
        std::make_pair(errors_name, total<Truth, !Truth>()));
  }
};

template <class Labels, class X, class W> constexpr confusion<Labels, X, W> confusion_of(Labels, X, W) { return {}; }

// Trapezoids under the ROC curve, with TensorFlow's epsilons. The first threshold lets every prediction pass.
struct roc_area {
  constexpr auto operator()(auto positives, auto negatives) const {
    const auto recall = (positives + constant<1e-6>) / (weft::strided_slice<0>(positives) + constant<1e-6>);
    const auto false_positive_rate = negatives / (weft::strided_slice<0>(negatives) + constant<1e-6>);
    const auto widths =
        weft::strided_slice<until<-1>>(false_positive_rate) - weft::strided_slice<from<1>>(false_positive_rate);
    return weft::reduce_sum(widths * (weft::strided_slice<until<-1>>(recall) + weft::strided_slice<from<1>>(recall))) *
           constant<0.5>;
  }
};

template <int Thresholds, class X> constexpr auto streaming_auc(auto prefix, auto labels, X predictions, auto weights) {
  using truth = decltype(weft::cast<bool>(labels_for<auc_metric>(labels, predictions)));
  using element_weights = decltype(weights_for<auc_metric>(truth{}, weights));
  if constexpr (any_invalid<element_weights>) {
    return std::pair<invalid, invalid>{};
  } else {
    constexpr literal<std::int64_t, Thresholds - 1> last{};
    const auto position = weft::range<Thresholds>();
    const auto inner = weft::cast<float>(weft::cast<double>(position) / last);
    const auto thresholds =
        weft::where(position == zero, constant<-1e-7>, weft::where(position == last, constant<1 + 1e-7>, inner));
    const auto score = weft::reshape<-1, 1>(weft::cast<float>(predictions));
    const auto passes =
        with_effects(score, check<auc_metric>(score >= zero && score <= one, score, score)) > thresholds;
    const auto passed = [&](auto in_class) {
      return weft::reduce_sum<0>(
          weft::where(passes, weft::reshape<-1, 1>(weft::where(in_class, element_weights{}, zero)), zero));
    };
    return streaming(prefix, roc_area{}, std::make_pair(scope<"true_positives">, passed(truth{})),
                     std::make_pair(scope<"false_positives">, passed(!truth{})));
  }
}

template <class X> constexpr auto one_hot_choice(X logits) {
  constexpr auto classes = axis_of<shape_of<X>, max(shape_of<X>::rank - 1, 0)>();
  return weft::one_hot<classes, bool>(weft::argmax<-1>(logits));
}

}  // namespace detail

namespace metrics {

/// The total weight of positive predictions whose label is positive.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape. Anything but 0 is positive.
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto true_positives(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return detail::confusion_of(labels, predictions, weights).template count<true, true>(prefix);
}

/// The total weight of positive predictions whose label is negative.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape. Anything but 0 is positive.
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto false_positives(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return detail::confusion_of(labels, predictions, weights).template count<false, true>(prefix);
}

/// The total weight of negative predictions whose label is negative.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape. Anything but 0 is positive.
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto true_negatives(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return detail::confusion_of(labels, predictions, weights).template count<false, false>(prefix);
}

/// The total weight of negative predictions whose label is positive.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape. Anything but 0 is positive.
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto false_negatives(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return detail::confusion_of(labels, predictions, weights).template count<true, false>(prefix);
}

/// The share of positive predictions whose label is positive, or 0 while there are none.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape. Anything but 0 is positive.
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto precision(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return detail::confusion_of(labels, predictions, weights).template share<false>(prefix, scope<"false_positives">);
}

/// The share of positive labels whose prediction is positive, or 0 while there are none.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape. Anything but 0 is positive.
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto recall(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return detail::confusion_of(labels, predictions, weights).template share<true>(prefix, scope<"false_negatives">);
}

/// The area under the ROC curve, by the trapezoidal rule.
/// @tparam Thresholds how many points of the curve are kept, evenly spaced over [0, 1]
/// @param prefix the scope of its totals
/// @param labels any shape. Anything but 0 is positive.
/// @param predictions scores in [0, 1], of the same shape
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
/// @throws weft::error from the update, if a prediction is outside [0, 1]
template <int Thresholds = 200, scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
  requires(Thresholds > 1)
constexpr auto auc(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return detail::streaming_auc<Thresholds>(prefix, labels, predictions, weights);
}

/// The share of rows whose largest logit is that of the label's class.
/// @param prefix the scope of its totals
/// @param labels one-hot, [..., classes]
/// @param predictions logits, [..., classes]
/// @param weights a scalar, or a tensor of the same rank that broadcasts to [...]
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto sigmoid_accuracy_one_hot(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return metrics::accuracy(prefix, weft::argmax<-1>(detail::labels_for<detail::accuracy_metric>(labels, predictions)),
                           weft::argmax<-1>(predictions), weights);
}

/// `precision` of one-hot labels against the one-hot class of the largest logit.
/// @param prefix the scope of its totals
/// @param labels one-hot, [..., classes]
/// @param predictions logits, [..., classes]
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto sigmoid_precision_one_hot(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return metrics::precision(prefix, labels, detail::one_hot_choice(predictions), weights);
}

/// `recall` of one-hot labels against the one-hot class of the largest logit.
/// @param prefix the scope of its totals
/// @param labels one-hot, [..., classes]
/// @param predictions logits, [..., classes]
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto sigmoid_recall_one_hot(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return metrics::recall(prefix, labels, detail::one_hot_choice(predictions), weights);
}

/// The mean of `nn::sigmoid_cross_entropy_with_logits` over all elements.
/// @param prefix the scope of its totals
/// @param labels one-hot, [..., classes]
/// @param predictions logits, [..., classes]
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto sigmoid_cross_entropy_one_hot(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return metrics::mean(prefix, nn::sigmoid_cross_entropy_with_logits(weft::cast<dtype_of<X>>(labels), predictions),
                       weights);
}

/// `auc` of labels against the class, 0 or 1, that two logits choose.
/// @param prefix the scope of its totals
/// @param labels [...]. Anything but 0 is positive.
/// @param predictions logits, [..., 2]
/// @param weights a scalar, or a tensor of the same rank that broadcasts to [...]
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto roc_auc(Scope prefix, Labels labels, X predictions, W weights = {}) {
  return metrics::auc(prefix, labels, weft::argmax<-1>(predictions), weights);
}

/// The mean of `min(hits / K, 1)`, where `hits` counts a row's labels that equal its prediction and are not 0.
/// @tparam K the hits that earn a full score
/// @param prefix the scope of its totals
/// @param labels ids, [..., labels]
/// @param predictions ids, [...]
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
template <int K, scope_argument Scope, symbolic Labels, symbolic X>
  requires(K > 0)
constexpr auto multilabel_match(Scope prefix, Labels labels, X predictions) {
  const auto ids = weft::cast<std::int64_t>(labels);
  const auto hits = weft::count_nonzero<-1>(ids == weft::expand_dims<-1>(weft::cast<std::int64_t>(predictions)) &&
                                            ids != detail::zero);
  return metrics::mean(prefix, weft::minimum(hits / constant<K>, detail::one));
}

}  // namespace metrics
}  // namespace weft
