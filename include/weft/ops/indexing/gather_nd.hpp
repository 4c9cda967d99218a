/// @file
/// Gathers by coordinates, within batches, and from a run-time beginning. Each is one gather on merged axes.
#pragma once

#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/reduction/reduce.hpp>
#include <weft/ops/shape/slice.hpp>
#include <weft/ops/state/assign.hpp>

namespace weft {
namespace detail {

// Each element's row-major position.
template <class Shape> constexpr auto positions_in() { return make<iota_op, std::int64_t, Shape>(); }

// The shapes in gather_nd and scatter_nd. The last axis of Indices holds coordinates in the first `depth` axes of
// Table.
template <class Table, class Indices> struct nd_indexing {
  static constexpr int last_axis = Indices::rank - 1;
  static constexpr bool is_valid = last_axis >= 0 && is_static(value_of<Indices>.axes[max(last_axis, 0)]) &&
                                   bound_of(value_of<Indices>.axes[max(last_axis, 0)]) <= Table::rank;
  static constexpr int depth = is_valid ? static_cast<int>(bound_of(value_of<Indices>.axes[last_axis])) : 0;
  using positions_shape = subshape<Indices, 0, max(last_axis, 0)>;  // one element for each list of coordinates
  using rows_shape = spliced<Table, 0, depth, positions_shape>;     // of what is gathered or scattered

  // The row-major position that the first Count coordinates give, with a check of each.
  template <class Rule, int Count = depth> static constexpr auto position(auto indices) {
    if constexpr (Count == 0) {
      return zeros_of<std::int64_t, positions_shape>();
    } else {
      constexpr auto limit = axis_of<Table, Count - 1>();
      const auto coordinate = weft::cast<std::int64_t>(slice_index<last_axis, Count - 1>(indices));
      const auto checked = with_effects(coordinate, check_indices<Rule, limit>(coordinate));
      if constexpr (Count == 1) {
        return checked;
      } else {
        return position<Rule, Count - 1>(indices) * extent_as<std::int64_t, limit>() + checked;
      }
    }
  }
};

// Whether Part is the first axes of Whole.
template <class Part, class Whole> constexpr bool is_prefix() {
  if constexpr (Part::rank > Whole::rank) {
    return false;
  } else {
    return common_of<Part, subshape<Whole, 0, Part::rank>>::possible;
  }
}

// `part`, with the run-time extents of the first axes of X.
template <class Rule, class X, class Ids> constexpr auto as_prefix_of(X, Ids part) {
  return conform<Rule, subshape<shape_of<X>, 0, shape_of<Ids>::rank>>(part);
}

// For rules whose second operand is indices.
struct indexing_rule : rule {
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "index {} is outside [0, {})";
};

struct gather_nd_rule : indexing_rule {
  WEFT_DETAIL_NAMED("gather_nd")
  template <class X, class Indices> static constexpr auto build(X x, Indices indices) {
    using indexing = nd_indexing<shape_of<X>, shape_of<Indices>>;
    if constexpr (!indexing::is_valid) {
      return diagnose<gather_nd_rule, diagnostic::coordinates, shape_of<X>, shape_of<Indices>>();
    } else {
      return gather_op<0>::build(merge_axes<0, indexing::depth>(x),
                                 indexing::template position<gather_nd_rule>(indices));
    }
  }
};

// batch_gather, unchecked: the axes of the indices before their last are the first axes of x.
template <class X, class Indices> constexpr auto gather_in_batches(X x, Indices indices) {
  constexpr int axis = shape_of<Indices>::rank - 1;
  constexpr auto length = axis_of<shape_of<X>, axis>();
  const auto first = positions_in<with_axis<shape_of<Indices>, axis, 1>>() * extent_as<std::int64_t, length>();
  return gather_op<0>::build(merge_axes<0, axis + 1>(x), first + weft::cast<std::int64_t>(indices));
}

struct batch_gather_rule : indexing_rule {
  WEFT_DETAIL_NAMED("batch_gather")
  template <class X, class Indices> static constexpr auto build(X x, Indices indices) {
    constexpr int axis = shape_of<Indices>::rank - 1;
    if constexpr (axis < 0 || axis >= shape_of<X>::rank) {
      return diagnose<batch_gather_rule, diagnostic::rank, shape_of<X>, shape_of<Indices>>();
    } else if constexpr (!common_of<subshape<shape_of<X>, 0, axis>, subshape<shape_of<Indices>, 0, axis>>::possible) {
      WEFT_DETAIL_DIAGNOSE(
          "batch_gather: the axes of the indices before their last must be the first axes of the table", shape_of<X>,
          shape_of<Indices>);
    } else {
      constexpr auto limit = axis_of<shape_of<X>, axis>();
      const auto conformed =
          conform<batch_gather_rule, spliced<shape_of<Indices>, 0, axis, subshape<shape_of<X>, 0, axis>>>(indices);
      return with_effects(gather_in_batches(x, conformed), check_indices<batch_gather_rule, limit>(conformed));
    }
  }
};

template <index_t Axis, auto Length> struct dynamic_slice_rule : indexing_rule {
  WEFT_DETAIL_NAMED("dynamic_slice")
  template <class X, class Begin> static constexpr auto build(X x, Begin begin) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return diagnose<dynamic_slice_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (shape_of<Begin>::rank != 0) {
      WEFT_DETAIL_DIAGNOSE("dynamic_slice: the beginning must be a scalar", shape_of<Begin>);
    } else {
      constexpr auto limit = axis_of<shape_of<X>, axis>();
      const auto indices = weft::range<Length, std::int64_t>() + weft::cast<std::int64_t>(begin);
      return with_effects(gather_op<axis>::build(x, indices), check_indices<dynamic_slice_rule, limit>(indices));
    }
  }
};

}  // namespace detail

/// Looks up slices of a table by their coordinates in its first `k` axes.
/// @param table [d1, ..., dk, b...]
/// @param indices [i..., k] integers
/// @return [i..., b...]
/// @refuses a `k` that is a run-time extent, or above the rank of the table
/// @throws weft::error if a coordinate is outside its axis
template <operand Table, operand Indices>
  requires tensor_operand<Table> || tensor_operand<Indices>
constexpr auto gather_nd(Table&& table, Indices&& indices) {
  return detail::call<detail::gather_nd_rule>(WEFT_DETAIL_FORWARD(table), WEFT_DETAIL_FORWARD(indices));
}

/// For each position in the leading axes, which both operands share, gathers along the next axis of the table.
/// @param table [a..., n, b...]
/// @param indices [a..., m] integers
/// @return [a..., m, b...]
/// @refuses scalar indices, unequal leading axes
/// @throws weft::error if an index is outside [0, n)
template <operand Table, operand Indices>
  requires tensor_operand<Table> || tensor_operand<Indices>
constexpr auto batch_gather(Table&& table, Indices&& indices) {
  return detail::call<detail::batch_gather_rule>(WEFT_DETAIL_FORWARD(table), WEFT_DETAIL_FORWARD(indices));
}

/// Takes a slice whose beginning is a tensor: Python's `x[begin:begin + Length]`, but never clamped.
/// @tparam Axis the axis
/// @tparam Length the static or run-time extent that it gets
/// @param x a rank of 1 or more
/// @param begin an integer scalar
/// @refuses an axis out of range, a beginning that is no scalar
/// @throws weft::error if an element of the slice is outside the axis
template <std::int64_t Axis, extent_argument auto Length, tensor_operand X, operand Begin>
constexpr auto dynamic_slice(X&& x, Begin&& begin) {
  return detail::call<detail::dynamic_slice_rule<Axis, Length>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(begin));
}

}  // namespace weft
