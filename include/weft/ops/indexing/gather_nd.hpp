// Indexing by coordinates, by batch, and by a run-time beginning. All of it is a gather or a scatter on merged axes.
#pragma once

#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/reduction/reduce.hpp>
#include <weft/ops/shape/slice.hpp>
#include <weft/ops/state/assign.hpp>

namespace weft {
namespace detail {

template <class Shape> constexpr auto positions_in() { return make<iota_op, std::int64_t, Shape>(); }

// Coordinates in the first axes of a Table, one list along the last axis of the indices.
template <class Table, class Indices> struct coordinates {
  static constexpr int last = Indices::rank - 1;
  static constexpr bool usable = last >= 0 && is_static(value_of<Indices>.axes[max(last, 0)]) &&
                                 bound_of(value_of<Indices>.axes[max(last, 0)]) <= Table::rank;
  static constexpr int depth = usable ? static_cast<int>(bound_of(value_of<Indices>.axes[last])) : 0;
  using places = subshape<Indices, 0, max(last, 0)>;
  using rows = spliced<Table, 0, depth, places>;

  template <class Rule, int Done = depth> static constexpr auto position(auto indices) {
    if constexpr (Done == 0) {
      return zeros_of<std::int64_t, places>();
    } else {
      constexpr auto limit = axis_of<Table, Done - 1>();
      const auto own = weft::cast<std::int64_t>(take_index<last, Done - 1>(indices));
      const auto checked = with_effects(own, check_indices<Rule, limit>(own));
      if constexpr (Done == 1) {
        return checked;
      } else {
        return position<Rule, Done - 1>(indices) * extent_as<std::int64_t, limit>() + checked;
      }
    }
  }
};

struct indexing_rule : rule {
  static constexpr int auxiliary = 1;
  static constexpr const char* failure = "index {} is outside [0, {})";
};

struct gather_nd_rule : indexing_rule {
  WEFT_DETAIL_NAMED("gather_nd")
  template <class X, class I> static constexpr auto build(X x, I indices) {
    using at = coordinates<shape_of<X>, shape_of<I>>;
    if constexpr (!at::usable) {
      return diagnose<gather_nd_rule, diagnostic::coordinates, shape_of<X>, shape_of<I>>();
    } else {
      return gather_op<0>::build(merge_axes<0, at::depth>(x), at::template position<gather_nd_rule>(indices));
    }
  }
};

// Rows in place of those of zeros. Of repeated indices the last stays.
struct scatter_rows_op {
  static constexpr operation describe() {
    return {.kind = op_kind::scatter_sum, .name = "scatter_rows", .differentiable = 2};
  }
  template <int> static constexpr auto gradient(auto g, auto, auto indices, auto) {
    return gather_op<0>::build(g, indices);
  }
};

// Self::combine(target, merged shape of the target, positions, rows) gives the result.
template <class Self> struct scatter_by_coordinates : indexing_rule {
  static constexpr bool widens = false;

  template <class X, class I, class U> static constexpr auto build(X x, I indices, U updates) {
    using at = coordinates<shape_of<X>, shape_of<I>>;
    if constexpr (Self::writes && !is_variable_node<X>()) {
      return diagnose<Self, diagnostic::needs_variable, X>();
    } else if constexpr (!at::usable) {
      return diagnose<Self, diagnostic::coordinates, shape_of<X>, shape_of<I>>();
    } else if constexpr (!assign_rule::fits<typename at::rows, U>) {
      return diagnose<Self, diagnostic::unequal_shapes, typename at::rows, shape_of<U>>();
    } else {
      using merged = shape_of<decltype(merge_axes<0, at::depth>(x))>;
      const auto rows = spread_to<typename at::rows>(conform<Self, typename at::rows>(updates));
      return Self::template combine<merged>(x, at::template position<Self>(indices), rows);
    }
  }
};

struct scatter_nd_rule : scatter_by_coordinates<scatter_nd_rule> {
  WEFT_DETAIL_NAMED("scatter_nd")
  static constexpr domain accepts = domain::numeric;
  static constexpr bool writes = false;
  template <class Merged, class X> static constexpr auto combine(X, auto positions, auto rows) {
    return reshape_to<shape_of<X>>(sum_rows<Merged>(positions, rows));
  }
};

template <class Shape> struct scatter_into_zeros : scatter_nd_rule {
  static constexpr int auxiliary = 0;
  template <class U> static constexpr auto build(auto indices, U updates) {
    return scatter_nd_rule::build(zeros_of<dtype_of<U>, Shape>(), indices, updates);
  }
};

struct tensor_scatter_add_rule : scatter_by_coordinates<tensor_scatter_add_rule> {
  WEFT_DETAIL_NAMED("tensor_scatter_add")
  static constexpr domain accepts = domain::numeric;
  static constexpr bool writes = false;
  template <class Merged> static constexpr auto combine(auto x, auto positions, auto rows) {
    return x + scatter_nd_rule::combine<Merged>(x, positions, rows);
  }
};

struct tensor_scatter_update_rule : scatter_by_coordinates<tensor_scatter_update_rule> {
  WEFT_DETAIL_NAMED("tensor_scatter_update")
  static constexpr bool writes = false;
  template <class Merged, class X, class P> static constexpr auto combine(X x, P positions, auto rows) {
    using marks = collapsed<Merged, (1 << Merged::rank) - 2, true>;
    const auto marked =
        make<scatter_rows_op, bool, subshape<Merged, 0, 1>>(positions, spread_to<shape_of<P>>(typed<bool>(one)));
    const auto placed = make<scatter_rows_op, dtype_of<X>, Merged>(positions, rows);
    return reshape_to<shape_of<X>>(where_op::build(reshape_to<marks>(marked), placed, reshape_to<Merged>(x)));
  }
};

template <class Self, class Combine> struct writes_rows : scatter_by_coordinates<Self> {
  static constexpr domain accepts = std::is_void_v<Combine> ? domain::any : domain::numeric;
  static constexpr bool writes = true;

  struct primitive {
    using combine = Combine;
    static constexpr op_kind kind = op_kind::scatter;
    static constexpr const char* name = Self::name;
  };

  template <class Merged, class V> static constexpr auto combine(V variable, auto positions, auto rows) {
    return reshape_to<shape_of<V>>(
        make<write_op<primitive, declaration_of<V>>, dtype_of<V>, Merged>(input_of<0>(variable), positions, rows));
  }
};

struct scatter_nd_update_rule : writes_rows<scatter_nd_update_rule, void> {
  WEFT_DETAIL_NAMED("scatter_nd_update")
};

struct scatter_nd_add_rule : writes_rows<scatter_nd_add_rule, add_op> {
  WEFT_DETAIL_NAMED("scatter_nd_add")
};

template <auto... Arguments> struct assign_slice_rule : rule {
  WEFT_DETAIL_NAMED("assign_slice")
  template <class V, class X> static constexpr auto build(V variable, X value) {
    using positions = decltype(strided_slice_rule<Arguments...>::build(positions_in<shape_of<V>>()));
    if constexpr (any_invalid<positions>) {
      return invalid{};
    } else if constexpr (!is_variable_node<V>()) {
      return diagnose<assign_slice_rule, diagnostic::needs_variable, V>();
    } else if constexpr (!assign_rule::fits<shape_of<positions>, X>) {
      return diagnose<assign_slice_rule, diagnostic::unequal_shapes, shape_of<positions>, shape_of<X>>();
    } else {
      constexpr auto count = count_of<shape_of<V>>();
      const auto rows = spread_to<shape_of<positions>>(conform<assign_slice_rule, shape_of<positions>>(value));
      return scatter_nd_update_rule::combine<shape<count>>(variable, positions{}, rows);
    }
  }
};

// Unchecked. The axes of the indices before their last are the first axes of x.
template <class X, class I> constexpr auto gather_in_batches(X x, I indices) {
  constexpr int axis = shape_of<I>::rank - 1;
  constexpr auto length = axis_of<shape_of<X>, axis>();
  const auto first = positions_in<with_axis<shape_of<I>, axis, 1>>() * extent_as<std::int64_t, length>();
  return gather_op<0>::build(merge_axes<0, axis + 1>(x), first + weft::cast<std::int64_t>(indices));
}

struct batch_gather_rule : indexing_rule {
  WEFT_DETAIL_NAMED("batch_gather")
  template <class X, class I> static constexpr auto build(X x, I indices) {
    constexpr int axis = shape_of<I>::rank - 1;
    if constexpr (axis < 0 || axis >= shape_of<X>::rank) {
      return diagnose<batch_gather_rule, diagnostic::rank, shape_of<X>, shape_of<I>>();
    } else if constexpr (!common_of<subshape<shape_of<X>, 0, axis>, subshape<shape_of<I>, 0, axis>>::possible) {
      WEFT_DETAIL_DIAGNOSE(
          "batch_gather: the axes of the indices before their last must be the first axes of the table", shape_of<X>,
          shape_of<I>);
    } else {
      constexpr auto limit = axis_of<shape_of<X>, axis>();
      const auto own =
          conform<batch_gather_rule, spliced<shape_of<I>, 0, axis, subshape<shape_of<X>, 0, axis>>>(indices);
      return with_effects(gather_in_batches(x, own), check_indices<batch_gather_rule, limit>(own));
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

// The last axis of the indices holds coordinates in the first axes of the table.
WEFT_DETAIL_BINARY(gather_nd, gather_nd_rule)

// For each position in the first axes, which both share, a gather along the next axis of the table.
WEFT_DETAIL_BINARY(batch_gather, batch_gather_rule)

// Zeros of the given shape, plus the updates at their coordinates.
template <extent_argument auto... Extents, tensor_operand I, tensor_operand U>
constexpr auto scatter_nd(I&& indices, U&& updates) {
  return detail::call<detail::scatter_into_zeros<decltype(detail::declared_shape<Extents...>())>>(
      WEFT_DETAIL_FORWARD(indices), WEFT_DETAIL_FORWARD(updates));
}

// Each takes (target, coordinates, updates). The first two give a changed copy; the others write a variable.
WEFT_DETAIL_TERNARY(tensor_scatter_add, tensor_scatter_add_rule)
WEFT_DETAIL_TERNARY(tensor_scatter_update, tensor_scatter_update_rule)
WEFT_DETAIL_TERNARY(scatter_nd_add, scatter_nd_add_rule)
WEFT_DETAIL_TERNARY(scatter_nd_update, scatter_nd_update_rule)

// Writes the part of a variable that strided_slice would read.
template <detail::slice_argument auto... Arguments, symbolic V, operand X>
constexpr auto assign_slice(V variable, X&& value) {
  return detail::call<detail::assign_slice_rule<Arguments...>>(variable, WEFT_DETAIL_FORWARD(value));
}

// Length elements along Axis, from a beginning that is a tensor.
template <std::int64_t Axis, extent_argument auto Length, tensor_operand X, operand Begin>
constexpr auto dynamic_slice(X&& x, Begin&& begin) {
  return detail::call<detail::dynamic_slice_rule<Axis, Length>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(begin));
}

}  // namespace weft
