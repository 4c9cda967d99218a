/// @file
/// The LU factorization of the matrices in the last two axes.
#pragma once

#include <cstdint>
#include <weft/ops/linalg/inverse.hpp>

namespace weft {
namespace detail {

// The result has n + 1 rows: the order into which partial pivoting puts the matrix's rows, and then L and U. A float
// holds the number of any row that fits in memory.
template <class T> struct lu_routine : matrix_routine<lu_routine<T>, T> {
  static constexpr const char* name = "lu";
  static constexpr unsigned differentiable = 0;
  static constexpr bool takes_sets(const routine_item& item) { return item.rows <= max_small_rows; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* results, const T* matrices) {
    T* const result = results + item.number * (item.rows + 1) * item.rows;
    lu_routine::template factor<ThreadGroup>(item, matrices);
    const index_t* const order = lu_routine::scratch_order(item);
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t i) { result[i] = static_cast<T>(order[i]); });
    lu_routine::template scratch_matrix<ThreadGroup>(item, 0).store(result + item.rows);
  }

  WEFT_DETAIL_IN_KERNELS static void finish(auto& set, const routine_item& item, T* results) {
    const index_t stride = (item.rows + 1) * item.rows;
    T* const first = results + item.number * stride;
    for (int i = 0; i < item.rows; ++i) set.scatter(first + i, stride, set.source_of_row(i));
    set.store(first + item.rows, stride);
  }
};

template <class X> constexpr auto order_and_factors(X x) {
  constexpr int axis = shape_of<X>::rank - 2;
  constexpr auto n = axis_of<shape_of<X>, axis>();
  constexpr auto rows = extent_sum<n, 1>();
  return lu_routine<dtype_of<X>>::template of<dtype_of<X>, with_axis<shape_of<X>, axis, rows>>(x);
}

template <class X> constexpr auto pivot_order(X x) {
  return weft::cast<std::int32_t>(slice_index<shape_of<X>::rank - 2, 0>(order_and_factors(x)));
}

// For rows that are already in the order of their pivots.
struct lu_gradient {
  static constexpr const char* name = "lu";

  template <hash_t, int, class Y> static constexpr auto gradient(auto g, Y y, auto) {
    const auto lower = transposed(weft::where(diagonal_offsets<shape_of<Y>>() == zero, one, strict_lower_triangle(y)));
    const auto upper = transposed(upper_triangle(y));
    const auto middle = strict_lower_triangle(matmul_of(lower, strict_lower_triangle(g))) +
                        upper_triangle(matmul_of(upper_triangle(g), upper));
    return matmul_of(inverse_of(lower), matmul_of(middle, inverse_of(upper)));
  }
};

// L and U in one matrix, unchecked.
template <class X> constexpr auto lu_factors(X x) {
  constexpr int axis = shape_of<X>::rank - 2;
  constexpr auto n = axis_of<shape_of<X>, axis>();
  return with_gradient_override<lu_gradient, 0>(slice_axis<axis, 1, n>(order_and_factors(x)),
                                                gather_in_batches(x, pivot_order(x)));
}

constexpr auto pivots_of(auto x) { return matrix_diag_part_rule::build(lu_factors(x)); }

template <bool Factors> struct lu_rule : square_matrix_rule<lu_rule<Factors>> {
  WEFT_DETAIL_NAMED("lu")
  static constexpr auto of(auto x) {
    const auto is_regular = check<lu_rule>(pivots_of(x) != zero, pivots_of(x), pivots_of(x));
    if constexpr (Factors) {
      return with_effects(lu_factors(x), is_regular);
    } else {
      return with_effects(pivot_order(x), is_regular);
    }
  }
};

}  // namespace detail

namespace linalg {

/// Gives the LU factorization, in `double` with partial pivoting.
/// @param x [..., n, n] floating point
/// @return the pair (factors, order). The factors are [..., n, n], with U on and above the diagonal and L, whose
///   diagonal is ones, below it. The order is `int32` [..., n]: row `i` of L U is row `order[i]` of `x`.
/// @refuses matrices that are not square, integers, `bool`
/// @throws weft::error if a matrix is singular
template <tensor_operand X> constexpr auto lu(const X& x) {
  return detail::call_pair<detail::lu_rule<true>, detail::lu_rule<false>>(x);
}

}  // namespace linalg
}  // namespace weft
