/// @file
/// Streaming metrics of sequences of ids, which lie along the last axis.
#pragma once

#include <weft/metrics/streaming.hpp>
#include <weft/nn/losses.hpp>
#include <weft/ops/reduction/edit_distance.hpp>

namespace weft {
namespace detail {

struct rouge_rule : alignment_rule<rouge_rule, true> {
  WEFT_DETAIL_NAMED("metrics::rouge_l")
  static constexpr auto finish(auto common, auto) { return weft::cast<double>(common); }
};

// Negative ids are absent.
constexpr auto sequence_length_of(auto x) {
  return weft::reduce_sum<-1>(weft::cast<double>(weft::cast<std::int64_t>(x) >= zero));
}

constexpr auto without_zeros(auto ids) { return weft::where(ids == zero, -one, weft::cast<std::int64_t>(ids)); }

}  // namespace detail

namespace metrics {

/// The total edit distance divided by the total length of the targets, once every 0 is dropped from both.
/// @param prefix the scope of its totals
/// @param targets ids, [..., n]
/// @param predictions ids, [..., m]
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
template <scope_argument Scope, symbolic Targets, symbolic X>
constexpr auto sequence_edit_distance(Scope prefix, Targets targets, X predictions) {
  const auto truth = detail::without_zeros(targets);
  const auto edits = weft::cast<double>(weft::edit_distance<false>(detail::without_zeros(predictions), truth));
  return detail::streaming(prefix, detail::ratio_or_zero{}, std::make_pair(scope<"total">, weft::reduce_sum(edits)),
                           std::make_pair(scope<"count">, weft::reduce_sum(detail::sequence_length_of(truth))));
}

/// ROUGE-L: the mean F-score of the longest common subsequence. Zeros count; negative ids are absent.
/// @param prefix the scope of its totals
/// @param references ids, [..., n]
/// @param outputs ids, [..., m]
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
template <scope_argument Scope, symbolic References, symbolic X>
constexpr auto rouge_l(Scope prefix, References references, X outputs) {
  const auto common =
      detail::call<detail::rouge_rule>(weft::cast<std::int64_t>(outputs), weft::cast<std::int64_t>(references));
  using counted = std::conditional_t<detail::any_invalid<decltype(common)>, detail::invalid, References>;
  const auto recall = detail::ratio_or_zero{}(common, detail::sequence_length_of(counted{}));
  const auto precision = detail::ratio_or_zero{}(common, detail::sequence_length_of(outputs));
  const auto weight = weft::square(precision / (recall + constant<1e-12>));
  return metrics::mean(prefix,
                       (weight + detail::one) * recall * precision / (recall + weight * precision + constant<1e-12>));
}

/// The mean log-probability of the targets, weighted by a mask.
/// @param prefix the scope of its totals
/// @param targets ids, [...]
/// @param logits [..., classes]
/// @param targets_mask the weights, [...]
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses a call without the mask
/// @throws weft::error from the update, if a target is not a class
template <scope_argument Scope, symbolic Targets, symbolic X, symbolic... Mask>
  requires(sizeof...(Mask) <= 1)
constexpr auto masked_neg_log_perplexity(Scope prefix, Targets targets, X logits, Mask... targets_mask) {
  if constexpr (sizeof...(Mask) == 0) {
    WEFT_DETAIL_REPORT("metrics::masked_neg_log_perplexity: needs targets_mask, after the logits", Targets)
    return std::pair<detail::invalid, detail::invalid>{};
  } else {
    return metrics::mean(prefix, -nn::sparse_softmax_cross_entropy_with_logits(targets, logits), targets_mask...);
  }
}

}  // namespace metrics
}  // namespace weft
