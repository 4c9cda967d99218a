// Streaming metrics of yes-or-no decisions. Anything that is not 0 is a yes.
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

template <class Labels, class X, class W> struct confusion {
  using truth = decltype(weft::cast<bool>(labels_for<confusion_metric>(Labels{}, X{})));
  using weights = decltype(weights_for<confusion_metric>(truth{}, W{}));

  template <bool Truth, bool Predicted> static constexpr auto total() {
    constexpr literal<std::int64_t, Truth> label{};
    constexpr literal<std::int64_t, Predicted> prediction{};
    return weighted_total(weights{}, truth{} == label && weft::cast<bool>(X{}) == prediction);
  }

  template <bool Truth, bool Predicted> static constexpr auto count(auto own) {
    return streaming(own, [](auto sum) { return sum; }, std::make_pair(scope<"count">, total<Truth, Predicted>()));
  }

  // The true positives as a share of themselves and one kind of mistake.
  template <bool Truth> static constexpr auto share(auto own, auto mistakes) {
    return streaming(
        own, [](auto right, auto wrong) { return ratio_or_zero{}(right, right + wrong); },
        std::make_pair(scope<"true_positives">, total<true, true>()), std::make_pair(mistakes, total<Truth, !Truth>()));
  }
};

template <class Labels, class X, class W> constexpr confusion<Labels, X, W> confusion_of(Labels, X, W) { return {}; }

// Trapezoids under the ROC curve, with TensorFlow's epsilons. The first threshold lets every prediction pass.
struct roc_area {
  constexpr auto operator()(auto positives, auto negatives) const {
    const auto recall = (positives + constant<1e-6>) / (weft::strided_slice<0>(positives) + constant<1e-6>);
    const auto fallout = negatives / (weft::strided_slice<0>(negatives) + constant<1e-6>);
    const auto widths = weft::strided_slice<until<-1>>(fallout) - weft::strided_slice<from<1>>(fallout);
    return weft::reduce_sum(widths * (weft::strided_slice<until<-1>>(recall) + weft::strided_slice<from<1>>(recall))) *
           constant<0.5>;
  }
};

template <int Thresholds, class X> constexpr auto streaming_auc(auto own, auto labels, X predictions, auto weights) {
  using truth = decltype(weft::cast<bool>(labels_for<auc_metric>(labels, predictions)));
  using each = decltype(weights_for<auc_metric>(truth{}, weights));
  if constexpr (any_invalid<each>) {
    return std::pair<invalid, invalid>{};
  } else {
    constexpr literal<std::int64_t, Thresholds - 1> last{};
    const auto place = weft::range<Thresholds>();
    const auto inner = weft::cast<float>(weft::cast<double>(place) / last);
    const auto thresholds =
        weft::where(place == zero, constant<-1e-7>, weft::where(place == last, constant<1 + 1e-7>, inner));
    const auto score = weft::reshape<-1, 1>(weft::cast<float>(predictions));
    const auto passes =
        with_effects(score, check<auc_metric>(score >= zero && score <= one, score, score)) > thresholds;
    const auto passed = [&](auto members) {
      return weft::reduce_sum<0>(weft::where(passes, weft::reshape<-1, 1>(weft::where(members, each{}, zero)), zero));
    };
    return streaming(own, roc_area{}, std::make_pair(scope<"true_positives">, passed(truth{})),
                     std::make_pair(scope<"false_positives">, passed(!truth{})));
  }
}

template <class X> constexpr auto one_hot_choice(X logits) {
  constexpr auto classes = axis_of<shape_of<X>, max(shape_of<X>::rank - 1, 0)>();
  return weft::one_hot<classes, bool>(weft::argmax<-1>(logits));
}

}  // namespace detail

namespace metrics {

WEFT_DETAIL_PAIRED_METRIC(true_positives) {
  return detail::confusion_of(labels, predictions, weights).template count<true, true>(own);
}
WEFT_DETAIL_PAIRED_METRIC(false_positives) {
  return detail::confusion_of(labels, predictions, weights).template count<false, true>(own);
}
WEFT_DETAIL_PAIRED_METRIC(true_negatives) {
  return detail::confusion_of(labels, predictions, weights).template count<false, false>(own);
}
WEFT_DETAIL_PAIRED_METRIC(false_negatives) {
  return detail::confusion_of(labels, predictions, weights).template count<true, false>(own);
}
WEFT_DETAIL_PAIRED_METRIC(precision) {
  return detail::confusion_of(labels, predictions, weights).template share<false>(own, scope<"false_positives">);
}
WEFT_DETAIL_PAIRED_METRIC(recall) {
  return detail::confusion_of(labels, predictions, weights).template share<true>(own, scope<"false_negatives">);
}

// The area under the ROC curve, for predictions in [0, 1].
template <int Thresholds = 200, scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
  requires(Thresholds > 1)
constexpr auto auc(Scope own, Labels labels, X predictions, W weights = {}) {
  return detail::streaming_auc<Thresholds>(own, labels, predictions, weights);
}

// These take one-hot labels and logits, with the classes last. The prediction is the largest logit's class.
WEFT_DETAIL_PAIRED_METRIC(sigmoid_accuracy_one_hot) {
  return metrics::accuracy(own, weft::argmax<-1>(detail::labels_for<detail::accuracy_metric>(labels, predictions)),
                           weft::argmax<-1>(predictions), weights);
}

WEFT_DETAIL_PAIRED_METRIC(sigmoid_precision_one_hot) {
  return metrics::precision(own, labels, detail::one_hot_choice(predictions), weights);
}
WEFT_DETAIL_PAIRED_METRIC(sigmoid_recall_one_hot) {
  return metrics::recall(own, labels, detail::one_hot_choice(predictions), weights);
}

WEFT_DETAIL_PAIRED_METRIC(sigmoid_cross_entropy_one_hot) {
  return metrics::mean(own, nn::sigmoid_cross_entropy_with_logits(weft::cast<dtype_of<X>>(labels), predictions),
                       weights);
}

// `auc` of labels against the class, 0 or 1, that two logits choose.
WEFT_DETAIL_PAIRED_METRIC(roc_auc) { return metrics::auc(own, labels, weft::argmax<-1>(predictions), weights); }

// The mean of min(hits / K, 1), where hits counts a row's labels, [..., labels], that are not 0 and equal its
// prediction, [...].
template <int K, scope_argument Scope, symbolic Labels, symbolic X>
  requires(K > 0)
constexpr auto multilabel_match(Scope own, Labels labels, X predictions) {
  const auto wide = weft::cast<std::int64_t>(labels);
  const auto hits = weft::count_nonzero<-1>(wide == weft::expand_dims<-1>(weft::cast<std::int64_t>(predictions)) &&
                                            wide != detail::zero);
  return metrics::mean(own, weft::minimum(hits / constant<K>, detail::one));
}

}  // namespace metrics
}  // namespace weft
