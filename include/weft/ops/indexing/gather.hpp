/// @file
/// Indexing of one axis by a tensor of indices.
#pragma once

#include <cstdint>
#include <weft/ops/control/detail/check.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

template <int Axis> struct scatter_sum_op;

// Adds each of the rows, at its index along Axis, to zeros of the shape Table. Unchecked: an index outside the axis is
// skipped.
template <class Table, int Axis = 0, class X> constexpr auto scatter_sum_rows(auto indices, X rows) {
  return narrow<dtype_of<X>>(make<scatter_sum_op<Axis>, widened<dtype_of<X>>, Table>(indices, widen(rows)));
}

// An index outside the axis gives 0 here and is skipped in a scatter. Public operations add the check.
template <int Axis> struct gather_op {
  static constexpr operation describe() {
    return {.kind = op_kind::gather,
            .name = "gather",
            .tag = mix(hash_text("gather"), Axis),
            .differentiable = 1,
            .axis = Axis};
  }
  template <class Table, class Indices> static constexpr auto build(Table table, Indices indices) {
    return make<gather_op, dtype_of<Table>, spliced<shape_of<Table>, Axis, Axis + 1, shape_of<Indices>>>(table,
                                                                                                         indices);
  }
  template <int, class Table> static constexpr auto gradient(auto g, auto, Table, auto indices) {
    return scatter_sum_rows<shape_of<Table>, Axis>(indices, g);
  }
};

template <int Axis> struct scatter_sum_op {
  static constexpr operation describe() {
    return {.kind = op_kind::scatter_sum,
            .name = "scatter_sum",
            .tag = mix(hash_text("scatter_sum"), Axis),
            .options = option::additive,
            .differentiable = 2,
            .axis = Axis,
            .to_apply = &described<add_op>::info};
  }
  template <int> static constexpr auto gradient(auto g, auto, auto indices, auto) {
    return gather_op<Axis>::build(g, indices);
  }
};

template <index_t Axis> struct gather_rule : rule {
  WEFT_DETAIL_NAMED("gather")
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "index {} is outside [0, {})";

  template <class Table> static constexpr auto build(Table table, auto indices) {
    constexpr int axis = normalize_axis(Axis, shape_of<Table>::rank);
    if constexpr (axis == none) {
      return diagnose<gather_rule, diagnostic::axis, shape_of<Table>>();
    } else {
      constexpr auto limit = axis_of<shape_of<Table>, axis>();
      return with_effects(gather_op<axis>::build(table, indices), check_indices<gather_rule, limit>(indices));
    }
  }
};

// Whether each position on a new last axis, of extent Depth, equals the index.
template <auto Depth, class Indices> constexpr auto one_hot_mask(Indices indices) {
  using wide = std::common_type_t<dtype_of<Indices>, index_type<Depth>>;
  return insert_axis<shape_of<Indices>::rank>(cast_op<wide>::build(indices)) == weft::range<Depth, wide>();
}

template <auto Depth, class T> struct one_hot_rule : rule {
  WEFT_DETAIL_NAMED("one_hot")
  static constexpr domain accepts = domain::integer;
  static constexpr auto build(auto indices) { return cast_op<T>::build(one_hot_mask<Depth>(indices)); }
};

}  // namespace detail

/// Looks up slices of a table along one axis. The gradient of a repeated index is summed.
/// @tparam Axis the axis that is indexed
/// @param table [a..., n, b...], with `n` at `Axis`
/// @param indices [i...] integers
/// @return [a..., i..., b...]
/// @refuses an axis out of range, indices that are no integers
/// @throws weft::error if an index is outside [0, n), as -1 is
template <std::int64_t Axis = 0, tensor_operand Table, operand Indices>
constexpr auto gather(Table&& table, Indices&& indices) {
  return detail::call<detail::gather_rule<Axis>>(WEFT_DETAIL_FORWARD(table), WEFT_DETAIL_FORWARD(indices));
}

/// Gives 1 at each index of a new last axis, and 0 elsewhere. An index outside [0, Depth) gives a row of zeros.
/// @tparam Depth the static or run-time extent of that axis
/// @tparam T the result's element type
/// @param indices [...] integers
/// @return [..., Depth]
template <extent_argument auto Depth, element T = float, tensor_operand Indices>
constexpr auto one_hot(Indices&& indices) {
  return detail::call<detail::one_hot_rule<Depth, T>>(WEFT_DETAIL_FORWARD(indices));
}

}  // namespace weft
