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

constexpr permutation unpermuted(int rank) {
  permutation order = 0;
  for (int axis = 0; axis < rank; ++axis) order |= place_axis(axis, axis);
  return order;
}

constexpr permutation inverse(permutation order, int rank) {
  permutation result = 0;
  for (int axis = 0; axis < rank; ++axis) result |= place_axis(source_axis(order, axis), axis);
  return result;
}

template <permutation Order> struct transpose_op;

template <permutation Order, class X> constexpr auto permute(X x) {
  if constexpr (Order == unpermuted(shape_of<X>::rank)) {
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
    constexpr permutation back = inverse(Order, shape_of<G>::rank);
    return permute<back>(g);
  }
};

constexpr permutation read_permutation(std::initializer_list<index_t> axes, int rank) {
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
      constexpr permutation order = read_permutation({Axes...}, rank);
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
          unpermuted(rank - 2) | place_axis(rank - 2, rank - 1) | place_axis(rank - 1, rank - 2);
      return permute<order>(x);
    }
  }
};

}  // namespace detail

// Axis i of the result is axis Axes[i] of x. With no axes, reverses them all.
template <std::int64_t... Axes, tensor_operand X> constexpr auto transpose(X&& x) {
  return detail::call<detail::transpose_rule<Axes...>>(WEFT_DETAIL_FORWARD(x));
}

// Swaps the last two axes.
template <tensor_operand X> constexpr auto matrix_transpose(X&& x) {
  return detail::call<detail::matrix_transpose_rule>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
