/// @file
/// Operations that permute axes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <weft/ops/shape/reshape.hpp>

namespace weft {
namespace detail {

template <class Shape, permutation Order> struct permuted_source {
  static constexpr shape_value value = [] {
    shape_value result;
    for (int axis = 0; axis < Shape::rank; ++axis) result.push(value_of<Shape>.axes[source_axis(Order, axis)]);
    return result;
  }();
};

constexpr permutation identity_permutation(int rank) {
  permutation order = 0;
  for (int axis = 0; axis < rank; ++axis) order |= place_axis(axis, axis);
  return order;
}

constexpr permutation inverse_permutation(permutation order, int rank) {
  permutation result = 0;
  for (int axis = 0; axis < rank; ++axis) result |= place_axis(source_axis(order, axis), axis);
  return result;
}

// The given axes first, and the others after them in their order.
constexpr permutation axes_first(std::initializer_list<int> first_axes, int rank) {
  permutation order = 0;
  int placed = 0;
  int mask = 0;
  for (const int axis : first_axes) order |= place_axis(placed++, axis), mask += 1 << axis;
  for (int axis = 0; axis < rank; ++axis) order |= in_mask(mask, axis) ? 0 : place_axis(placed++, axis);
  return order;
}

// One axis last, and the others before it in their order.
constexpr permutation axis_last(int last_axis, int rank) {
  permutation order = place_axis(rank - 1, last_axis);
  for (int axis = 0; axis + 1 < rank; ++axis) order |= place_axis(axis, axis < last_axis ? axis : axis + 1);
  return order;
}

template <permutation Order> struct transpose_op;

// Unchecked. Axis i of the result is source_axis(Order, i) of x.
template <permutation Order, class X> constexpr auto permute(X x) {
  if constexpr (Order == identity_permutation(shape_of<X>::rank)) {
    return x;
  } else {
    return make<transpose_op<Order>, dtype_of<X>, spelled_shape<permuted_source<shape_of<X>, Order>>>(x);
  }
}

template <permutation Order> struct transpose_op {
  static constexpr operation describe() {
    return {.kind = op_kind::transpose,
            .name = "transpose",
            .tag = mix(hash_text("transpose"), Order),
            .differentiable = 1,
            .permutation = Order};
  }
  template <int, class G> static constexpr auto gradient(G g, auto, auto) {
    constexpr permutation undo = inverse_permutation(Order, shape_of<G>::rank);
    return permute<undo>(g);
  }
};

// With no axes, reverses them all.
constexpr permutation parse_permutation(std::initializer_list<index_t> axes, int rank) {
  permutation order = 0;
  for (int axis = 0; axis < rank; ++axis) {
    order |= place_axis(axis, axes.size() == 0 ? rank - 1 - axis : normalize_axis(axes.begin()[axis], rank));
  }
  return order;
}

template <index_t... Axes> struct transpose_rule : rule {
  WEFT_DETAIL_NAMED("transpose")
  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank;
    if constexpr (sizeof...(Axes) != 0 && (sizeof...(Axes) != rank || axis_mask({Axes...}, rank) == none)) {
      WEFT_DETAIL_DIAGNOSE("transpose: the axes must list every axis once", shape_of<X>, axes<Axes...>);
    } else {
      constexpr permutation order = parse_permutation({Axes...}, rank);
      return permute<order>(x);
    }
  }
};

struct matrix_transpose_rule : rule {
  WEFT_DETAIL_NAMED("matrix_transpose")
  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank;
    if constexpr (rank < 2) {
      WEFT_DETAIL_DIAGNOSE("matrix_transpose: needs rank 2 or more", shape_of<X>);
    } else {
      constexpr permutation order =
          identity_permutation(rank - 2) | place_axis(rank - 2, rank - 1) | place_axis(rank - 1, rank - 2);
      return permute<order>(x);
    }
  }
};

}  // namespace detail

/// Permutes the axes.
/// @tparam Axes axis `i` of the result is axis `Axes[i]` of `x`. With none, reverses them all.
/// @param x any shape
/// @refuses a list that does not have every axis once
template <std::int64_t... Axes, tensor_operand X> constexpr auto transpose(X&& x) {
  return detail::call<detail::transpose_rule<Axes...>>(WEFT_DETAIL_FORWARD(x));
}

/// Swaps the last two axes. As an operand of matmul() it costs no pass of its own.
/// @param x [..., m, n]
/// @return [..., n, m]
/// @refuses a rank below 2
template <tensor_operand X> constexpr auto matrix_transpose(X&& x) {
  return detail::call<detail::matrix_transpose_rule>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
