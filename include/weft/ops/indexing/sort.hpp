/// @file
/// Sorting, and the largest elements.
#pragma once

#include <cstdint>
#include <limits>
#include <weft/graph/options.hpp>
#include <weft/ops/indexing/detail/argsort.hpp>
#include <weft/ops/indexing/gather_nd.hpp>

namespace weft {
namespace detail {

inline constexpr index_t max_sorted_length = std::numeric_limits<std::int32_t>::max();

// If only the run can tell, sorted_prefix has it check.
constexpr bool has_int32_positions(const extent& axis) { return unnamed(axis).factor <= max_sorted_length; }

// The first Count of the sorted last axis: the elements if Values is true, and else their positions.
template <class Rule, auto Count, bool Descending, bool Values, class X> constexpr auto sorted_prefix(X x) {
  constexpr int last = shape_of<X>::rank - 1;
  constexpr auto rows = count_of<shape_of<X>, 0, last>();
  constexpr auto length = axis_of<shape_of<X>, last>();
  constexpr auto admitted = derive<symbol_kind::minimum, length, max_sorted_length>();
  const auto checked = conform<Rule, with_axis<shape_of<X>, last, admitted>>(x);
  const auto positions = run_routine<argsort_routine<dtype_of<X>, Descending>, std::int32_t,
                                     with_axis<shape_of<X>, last, Count>, rows, length, Count>(checked);
  if constexpr (Values) {
    return gather_in_batches(x, positions);
  } else {
    return positions;
  }
}

template <index_t K, bool Values> struct top_k_rule : rule {
  WEFT_DETAIL_NAMED("top_k")
  static constexpr domain accepts = domain::numeric;

  template <class X> static constexpr auto build(X x) {
    constexpr int last = shape_of<X>::rank - 1;
    if constexpr (last < 0) {
      return diagnose<top_k_rule, diagnostic::rank, shape_of<X>>();
    } else if constexpr (K < 0 || K > bound_of(value_of<shape_of<X>>.axes[last]) ||
                         !has_int32_positions(value_of<shape_of<X>>.axes[last])) {
      WEFT_DETAIL_DIAGNOSE("top_k: the last axis needs at least k elements, and fewer than 2^31", shape_of<X>, axes<K>);
    } else {
      constexpr auto count = product<K>;
      return sorted_prefix<top_k_rule, count, true, Values>(at_least<top_k_rule, last, K>(x));
    }
  }
};

template <index_t Axis, bool Descending, bool Values> struct sort_rule : rule {
  WEFT_DETAIL_NAMED("sort")
  static constexpr domain accepts = domain::numeric;

  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank;
    constexpr int axis = normalize_axis(Axis, rank);
    if constexpr (axis == none) {
      return diagnose<sort_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (!has_int32_positions(value_of<shape_of<X>>.axes[axis])) {
      WEFT_DETAIL_DIAGNOSE("sort: the axis needs fewer than 2^31 elements", shape_of<X>);
    } else {
      constexpr auto length = axis_of<shape_of<X>, axis>();
      constexpr permutation order = axis_last(axis, rank);
      constexpr permutation undo = inverse_permutation(order, rank);
      return permute<undo>(sorted_prefix<sort_rule, length, Descending, Values>(permute<order>(x)));
    }
  }
};

}  // namespace detail

/// Finds the largest elements along the last axis, largest first. Of equal ones the lower index is first, and NaN is
/// the largest.
/// @tparam K how many
/// @param x [..., n] numbers
/// @return the pair (values, `int32` indices), each [..., K]
/// @refuses a scalar, `K` outside [0, n], `n` of 2^31 or more, `bool`
/// @throws weft::error if a run-time `n` is below `K`
template <std::int64_t K, tensor_operand X> constexpr auto top_k(const X& x) {
  return detail::call_pair<detail::top_k_rule<K, true>, detail::top_k_rule<K, false>>(x);
}

/// Sorts along an axis. Equal elements keep their order, and NaN is the largest.
/// @tparam Axis the axis
/// @tparam Reverse `reversed` for descending order
/// @param x numbers
/// @refuses an axis out of range or of 2^31 elements or more, `bool`
template <std::int64_t Axis = -1, std::same_as<detail::reverse_flag> auto... Reverse, tensor_operand X>
constexpr auto sort(X&& x) {
  return detail::call<detail::sort_rule<Axis, (sizeof...(Reverse) > 0), true>>(WEFT_DETAIL_FORWARD(x));
}

/// Gives the indices that would sort along an axis. Equal elements keep their order, and NaN is the largest.
/// @tparam Axis the axis
/// @tparam Reverse `reversed` for descending order
/// @param x numbers
/// @return `int32`, in the shape of `x`
/// @refuses an axis out of range or of 2^31 elements or more, `bool`
template <std::int64_t Axis = -1, std::same_as<detail::reverse_flag> auto... Reverse, tensor_operand X>
constexpr auto argsort(X&& x) {
  return detail::call<detail::sort_rule<Axis, (sizeof...(Reverse) > 0), false>>(WEFT_DETAIL_FORWARD(x));
}

namespace nn {
using weft::top_k;
}

}  // namespace weft
