// The bases of routines and rules on the matrices in the last two axes.
#pragma once

#include <weft/ops/linalg/detail/dense_matrix.hpp>
#include <weft/ops/shape/detail/interior_pad.hpp>

namespace weft::detail {

// An item is one matrix.
template <class Self, class T> struct matrix_routine : routine<Self> {
  static constexpr hash_t attribute = static_cast<hash_t>(dtype_code<T>);
  static constexpr unsigned differentiable = 1;

  // Two matrices of doubles.
  static constexpr index_t scratch_bytes(const routine_item& item) {
    return 2 * index_t{sizeof(double)} * item.rows * item.columns;
  }

  template <class Result = T, class Shape = void, class X> static constexpr auto of(X x) {
    constexpr int rank = shape_of<X>::rank;
    constexpr auto items = count_of<shape_of<X>, 0, rank - 2>();
    constexpr auto rows = axis_of<shape_of<X>, rank - 2>();
    constexpr auto columns = axis_of<shape_of<X>, rank - 1>();
    return run_routine<Self, Result, std::conditional_t<std::is_void_v<Shape>, shape_of<X>, Shape>, items, rows,
                       columns>(x);
  }

  // The item's square matrix, with that many columns of the identity after it.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static dense_matrix<ThreadGroup> load(const routine_item& item, const T* matrices,
                                                               index_t identity_columns = 0) {
    const index_t n = item.rows;
    const dense_matrix<ThreadGroup> a(item.scratch_as<double>(), n, n + identity_columns);
    a.fill([&](index_t i, index_t j) { return j < n ? matrices[(item.number * n + i) * n + j] : T(j - n == i); });
    return a;
  }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void store(const routine_item& item, T* matrices, auto element) {
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t i) {
      for (index_t j = 0; j < item.columns; ++j)
        matrices[(item.number * item.rows + i) * item.columns + j] = static_cast<T>(element(i, j));
    });
  }
};

// Checks that the matrices are square. Self::of(x) gives the result.
template <class Self> struct square_matrix_rule : rule {
  static constexpr domain accepts = domain::floating;
  static constexpr const char* failure = "the matrix is not invertible";

  template <class X> static constexpr auto build(X x) {
    using x_shape = shape_of<X>;
    if constexpr (x_shape::rank < 2) {
      return diagnose<Self, diagnostic::rank, x_shape>();
    } else if constexpr (compare_axes(value_of<x_shape>.axes[x_shape::rank - 2],
                                      value_of<x_shape>.axes[x_shape::rank - 1]) == equality::impossible) {
      return diagnose<Self, diagnostic::not_square, x_shape>();
    } else {
      constexpr auto rows = axis_of<x_shape, x_shape::rank - 2>();
      return Self::of(conform<Self, with_axis<x_shape, x_shape::rank - 1, rows>>(x));
    }
  }
};

}  // namespace weft::detail
