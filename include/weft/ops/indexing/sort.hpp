#pragma once

#include <weft/graph/detail/routine.hpp>
#include <weft/graph/options.hpp>
#include <weft/ops/shape/sequences.hpp>

namespace weft {
namespace detail {

// The positions of the first `columns` elements of each row in sorted order. Ties keep their order; NaN is the largest.
template <class T, bool Descending> struct ranking_routine : routine<ranking_routine<T, Descending>> {
  static constexpr const char* name = "sort";
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), Descending});

  static constexpr index_t scratch_bytes(const routine_item& item) { return 4 * item.rows; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int32_t* ranks, const T* all) {
    const T* const row = all + item.number * item.rows;
    auto* const order = item.scratch_as<std::int32_t>();
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t i) { order[i] = static_cast<std::int32_t>(i); });
    const auto below = [](T a, T b) { return a < b || (a == a && b != b); };
    const auto earlier = [&](std::int32_t i, std::int32_t j) {
      if (below(row[i], row[j])) return !Descending;
      return below(row[j], row[i]) ? Descending : i < j;
    };
    const index_t kept = min(item.columns, item.rows);
    ThreadGroup::sort(order, kept, item.rows, earlier);
    for_each_in_group<ThreadGroup>(0, kept, [&](index_t i) { ranks[item.number * item.columns + i] = order[i]; });
  }
};

template <auto Count, bool Descending, bool Values, class X> constexpr auto ranked(X x) {
  constexpr int last = shape_of<X>::rank - 1;
  constexpr auto rows = count_of<shape_of<X>, 0, last>();
  constexpr auto length = axis_of<shape_of<X>, last>();
  const auto positions = run_routine<ranking_routine<dtype_of<X>, Descending>, std::int32_t,
                                     with_axis<shape_of<X>, last, Count>, rows, length, Count>(x);
  if constexpr (Values) {
    return gather_in_batches(x, positions);
  } else {
    return positions;
  }
}

constexpr bool has_int32_positions(const extent& axis) {
  return bound_of(axis) <= std::numeric_limits<std::int32_t>::max();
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
      return ranked<count, true, Values>(at_least<top_k_rule, last, K>(x));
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
      constexpr permutation order = gather_axes_last(axis, rank);
      constexpr permutation back = inverse(order, rank);
      return permute<back>(ranked<length, Descending, Values>(permute<order>(x)));
    }
  }

  static constexpr permutation gather_axes_last(int moved, int rank) {
    permutation order = place_axis(rank - 1, moved);
    for (int axis = 0; axis + 1 < rank; ++axis) order |= place_axis(axis, axis < moved ? axis : axis + 1);
    return order;
  }
};

}  // namespace detail

// (values, int32 indices) of the K largest along the last axis, largest first. Of equal ones the lower index is first.
template <std::int64_t K, tensor_operand X> constexpr auto top_k(const X& x) {
  return detail::call_pair<detail::top_k_rule<K, true>, detail::top_k_rule<K, false>>(x);
}

// Stable and ascending, or descending if `reversed`.
template <std::int64_t Axis = -1, std::same_as<detail::reverse_flag> auto... Reverse, tensor_operand X>
constexpr auto sort(X&& x) {
  return detail::call<detail::sort_rule<Axis, (sizeof...(Reverse) > 0), true>>(WEFT_DETAIL_FORWARD(x));
}

template <std::int64_t Axis = -1, std::same_as<detail::reverse_flag> auto... Reverse, tensor_operand X>
constexpr auto argsort(X&& x) {
  return detail::call<detail::sort_rule<Axis, (sizeof...(Reverse) > 0), false>>(WEFT_DETAIL_FORWARD(x));
}

namespace nn {
using weft::top_k;
}

}  // namespace weft
