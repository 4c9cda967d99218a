// The bases of routines and rules on the matrices in the last two axes.
#pragma once

#include <weft/ops/linalg/detail/elimination.hpp>
#include <weft/ops/linalg/detail/small_matrices.hpp>
#include <weft/ops/shape/detail/interior_pad.hpp>

namespace weft::detail {

// An item is one matrix. If Self takes sets, it gives `finish(small_matrices, first item, results)`.
template <class Self, class T> struct matrix_routine : routine<Self> {
  static constexpr hash_t attribute = static_cast<hash_t>(dtype_code<T>);
  static constexpr unsigned differentiable = 1;

  // Two matrices, and an order of their rows.
  static constexpr index_t scratch_bytes(const routine_item& item) {
    return item.rows * (2 * padded_length(item.columns) * index_t{sizeof(double)} + index_t{sizeof(index_t)});
  }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run_set(routine_item item, T* results, const T* matrices) {
    small_matrices<typename ThreadGroup::doubles> set(matrices + item.number * item.rows * item.rows,
                                                      static_cast<int>(item.rows));
    if (set.factor()) return Self::finish(set, item, results);
    for (int lane = 0; lane < set.lanes; ++lane, ++item.number)
      Self::template run<ThreadGroup>(item, results, matrices);
  }

  template <class Result = T, class Shape = void, class X> static constexpr auto of(X x) {
    constexpr int rank = shape_of<X>::rank;
    constexpr auto items = count_of<shape_of<X>, 0, rank - 2>();
    constexpr auto rows = axis_of<shape_of<X>, rank - 2>();
    constexpr auto columns = axis_of<shape_of<X>, rank - 1>();
    return run_routine<Self, Result, std::conditional_t<std::is_void_v<Shape>, shape_of<X>, Shape>, items, rows,
                       columns>(x);
  }

  // The first or the second of those matrices.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static dense_matrix<ThreadGroup> scratch_matrix(const routine_item& item, index_t which) {
    double* const memory = item.scratch_as<double>() + which * item.rows * padded_length(item.columns);
    return dense_matrix<ThreadGroup>::at(memory, item.rows, item.columns);
  }

  WEFT_DETAIL_IN_KERNELS static index_t* scratch_order(const routine_item& item) {
    return reinterpret_cast<index_t*>(item.scratch_as<double>() + 2 * item.rows * padded_length(item.columns));
  }

  // Leaves the LU factors of the item's square matrix in the first matrix, and their order of rows.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static elimination<ThreadGroup> factor(const routine_item& item, const T* matrices) {
    const auto a = scratch_matrix<ThreadGroup>(item, 0);
    a.load(matrices + item.number * item.rows * item.rows);
    elimination<ThreadGroup> factored(a, scratch_order(item));
    factored.with_partial_pivoting();
    return factored;
  }

  // After `factor`, gives the inverse of L U in the second matrix. Its column j is column order[j] of the inverse.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static dense_matrix<ThreadGroup> invert_factors(const routine_item& item) {
    const auto factors = scratch_matrix<ThreadGroup>(item, 0), inverse = scratch_matrix<ThreadGroup>(item, 1);
    inverse.set_diagonal_matrix(1);
    factors.solve(triangle::unit_lower_and_lower, inverse);
    factors.solve(triangle::upper, inverse);
    return inverse;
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
