// Streaming metrics. Each keeps float64 totals in local variables under its scope, and is the pair (value, update): the
// value so far, and the value after adding a batch, which is an effect. Both are float scalars.
#pragma once

#include <utility>
#include <weft/graph/scope.hpp>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft {
namespace detail {

// Adds each of the terms to <scope>/<its name>. finish(totals...) gives the value.
template <class Scope, class Finish, class... Names, class... Terms>
constexpr auto streaming(Scope own, Finish finish, std::pair<Names, Terms>...) {
  if constexpr (any_invalid<Terms...>) {
    return std::pair<invalid, invalid>{};
  } else {
    const auto total = [&]<class Term>(auto name, Term) {
      return declare<double>(typename decltype(own / name)::text_type{}, shape_of<Term>{}, zeros_initializer, local);
    };
    return std::make_pair(weft::cast<float>(finish(total(Names{}, Terms{})...)),
                          weft::cast<float>(finish(weft::assign_add(total(Names{}, Terms{}), Terms{})...)));
  }
}

struct ratio_or_zero {
  constexpr auto operator()(auto part, auto all) const { return weft::where(all == zero, zero, part / all); }
};

// The weights as doubles in the shape of the values. An element whose weight is 0 never counts, even if it is NaN.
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

constexpr auto weighted_total(auto weights, auto values) {
  return weft::reduce_sum(chain(weights, weft::cast<double>(values)));
}

template <class Name> constexpr auto streaming_mean(auto own, auto values, auto weights) {
  const auto each = weights_for<Name>(values, weights);
  return streaming(own, ratio_or_zero{}, std::make_pair(scope<"total">, weighted_total(each, values)),
                   std::make_pair(scope<"count">, weft::reduce_sum(each)));
}

// Metrics never broadcast labels against predictions.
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

// Weights are a scalar, or have the rank of the values and broadcast to them. With none counted, the mean is 0.
template <scope_argument Scope, symbolic X, symbolic W = detail::one_literal>
constexpr auto mean(Scope own, X values, W weights = {}) {
  return detail::streaming_mean<detail::mean_metric>(own, values, weights);
}

#define WEFT_DETAIL_PAIRED_METRIC(function)                                                      \
  template <scope_argument Scope, symbolic Labels, symbolic X, symbolic W = detail::one_literal> \
  constexpr auto function(Scope own, Labels labels, X predictions, W weights = {})

// The labels and predictions may have different integer types.
WEFT_DETAIL_PAIRED_METRIC(accuracy) {
  using name = detail::accuracy_metric;
  using T = std::conditional_t<std::integral<dtype_of<X>> && std::integral<dtype_of<Labels>>, std::int64_t, double>;
  return detail::streaming_mean<name>(
      own, weft::cast<T>(detail::labels_for<name>(labels, predictions)) == weft::cast<T>(predictions), weights);
}

WEFT_DETAIL_PAIRED_METRIC(mean_absolute_error) {
  using name = detail::error_metric;
  return detail::streaming_mean<name>(
      own,
      weft::abs(weft::cast<double>(detail::labels_for<name>(labels, predictions)) - weft::cast<double>(predictions)),
      weights);
}

WEFT_DETAIL_PAIRED_METRIC(mean_squared_error) {
  using name = detail::error_metric;
  return detail::streaming_mean<name>(
      own,
      weft::squared_difference(weft::cast<double>(detail::labels_for<name>(labels, predictions)),
                               weft::cast<double>(predictions)),
      weights);
}

WEFT_DETAIL_PAIRED_METRIC(root_mean_squared_error) {
  const auto [value, update] = metrics::mean_squared_error(own, labels, predictions, weights);
  return std::make_pair(weft::sqrt(value), weft::sqrt(update));
}

}  // namespace metrics
}  // namespace weft
