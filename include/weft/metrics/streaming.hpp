/// @file
/// Streaming means and errors, and what all streaming metrics share.
#pragma once

#include <utility>
#include <weft/graph/scope.hpp>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/variable.hpp>

/// @page streaming_metrics Streaming metrics
///
/// A function in `weft::metrics` returns the `std::pair` (value, update) of `float` scalars. `value` is the metric over
/// the batches so far. `update` is an effect that adds the current batch, and its value includes that batch.
///
/// The totals are float64 `weft::local` variables under the metric's scope. `weft::local_variables_initializer`
/// initializes and resets them. An element whose weight is 0 never counts, even if it is NaN. Labels never broadcast
/// against predictions.

namespace weft {
namespace detail {

// The pair (value, update). The update adds each term to the total <prefix>/<its name>, and finish(totals...) gives the
// value.
template <class Scope, class Finish, class... Names, class... Terms>
constexpr auto streaming(Scope prefix, Finish finish, std::pair<Names, Terms>...) {
  if constexpr (any_invalid<Terms...>) {
    return std::pair<invalid, invalid>{};
  } else {
    const auto total = [&]<class Term>(auto name, Term) {
      return declare<double>(typename decltype(prefix / name)::text_type{}, shape_of<Term>{}, zeros_initializer, local);
    };
    return std::make_pair(weft::cast<float>(finish(total(Names{}, Terms{})...)),
                          weft::cast<float>(finish(weft::assign_add(total(Names{}, Terms{}), Terms{})...)));
  }
}

struct ratio_or_zero {
  constexpr auto operator()(auto part, auto whole) const { return weft::where(whole == zero, zero, part / whole); }
};

// The weights as doubles, in the shape of the values.
template <class Name, class X, class W> constexpr auto weights_for(X, W weights) {
  if constexpr (any_invalid<X, W>) {
    return invalid{};
  } else if constexpr (shape_of<W>::rank != 0 && (shape_of<W>::rank != shape_of<X>::rank ||
                                                  !broadcasts_to(value_of<shape_of<W>>, value_of<shape_of<X>>))) {
    return diagnose<Name, diagnostic::weights, shape_of<X>, shape_of<W>>();
  } else {
    return call<broadcast_rule<shape_of<X>>>(weft::cast<double>(weights));
  }
}

// `chain` is 0 wherever the weight is, even for NaN.
constexpr auto weighted_total(auto weights, auto values) {
  return weft::reduce_sum(chain(weights, weft::cast<double>(values)));
}

template <class Name> constexpr auto streaming_mean(auto prefix, auto values, auto weights) {
  const auto element_weights = weights_for<Name>(values, weights);
  return streaming(prefix, ratio_or_zero{}, std::make_pair(scope<"total">, weighted_total(element_weights, values)),
                   std::make_pair(scope<"count">, weft::reduce_sum(element_weights)));
}

// The labels, checked to have the shape of the predictions.
template <class Name, class Labels, class X> constexpr auto labels_for(Labels labels, X) {
  if constexpr (any_invalid<Labels, X>) {
    return invalid{};
  } else if constexpr (!equally_shaped<Labels, X>) {
    return diagnose<Name, diagnostic::unequal_shapes, shape_of<Labels>, shape_of<X>>();
  } else {
    return conform<Name, shape_of<X>>(as_node(labels));
  }
}

#define WEFT_DETAIL_METRIC_NAME(function)    \
  struct function##_metric : rule {          \
    WEFT_DETAIL_NAMED("metrics::" #function) \
  };

WEFT_DETAIL_METRIC_NAME(mean)
WEFT_DETAIL_METRIC_NAME(accuracy)
WEFT_DETAIL_METRIC_NAME(error)

}  // namespace detail

namespace metrics {

/// The weighted mean of all elements, or 0 while none has counted.
/// @param prefix the scope of its totals
/// @param values any shape
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the values
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses other weights
template <scope_argument Scope, symbolic X, symbolic W = detail::one_literal>
constexpr auto mean(Scope prefix, X values, W weights = {}) {
  return detail::streaming_mean<detail::mean_metric>(prefix, values, weights);
}

/// The share of predictions that equal their labels.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape. Their element types may differ.
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto accuracy(Scope prefix, Labels labels, X predictions, W weights = {}) {
  using name = detail::accuracy_metric;
  using T = std::conditional_t<std::integral<dtype_of<X>> && std::integral<dtype_of<Labels>>, std::int64_t, double>;
  return detail::streaming_mean<name>(
      prefix, weft::cast<T>(detail::labels_for<name>(labels, predictions)) == weft::cast<T>(predictions), weights);
}

/// The mean of `|labels - predictions|`.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto mean_absolute_error(Scope prefix, Labels labels, X predictions, W weights = {}) {
  using name = detail::error_metric;
  return detail::streaming_mean<name>(
      prefix,
      weft::abs(weft::cast<double>(detail::labels_for<name>(labels, predictions)) - weft::cast<double>(predictions)),
      weights);
}

/// The mean of `(labels - predictions)^2`.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto mean_squared_error(Scope prefix, Labels labels, X predictions, W weights = {}) {
  using name = detail::error_metric;
  return detail::streaming_mean<name>(
      prefix,
      weft::squared_difference(weft::cast<double>(detail::labels_for<name>(labels, predictions)),
                               weft::cast<double>(predictions)),
      weights);
}

/// The square root of `mean_squared_error`.
/// @param prefix the scope of its totals
/// @param labels,predictions of one shape
/// @param weights a scalar, or a tensor of the same rank that broadcasts to the predictions
/// @return the pair (value, update) of a @ref streaming_metrics "streaming metric"
/// @refuses unequal shapes, weights that do not fit
template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal>
constexpr auto root_mean_squared_error(Scope prefix, Labels labels, X predictions, W weights = {}) {
  const auto [value, update] = metrics::mean_squared_error(prefix, labels, predictions, weights);
  return std::make_pair(weft::sqrt(value), weft::sqrt(update));
}

}  // namespace metrics
}  // namespace weft
