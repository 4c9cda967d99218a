/// @file
/// The LU factorization of the matrices in the last two axes.
#pragma once

#include <cstdint>
#include <weft/ops/linalg/inverse.hpp>

namespace weft {
namespace detail {

template <class T> struct pivots_routine : matrix_routine<pivots_routine<T>, T> {
  static constexpr const char* name = "lu_permutation";
  static constexpr unsigned differentiable = 0;

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int32_t* orders, const T* matrices) {
    std::int32_t* const order = orders + item.number * item.rows;
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t i) { order[i] = static_cast<std::int32_t>(i); });
    pivots_routine::template load<ThreadGroup>(item, matrices)
        .eliminate(pivoting::partial, [&](index_t i, index_t j, index_t) { swap_values(order[i], order[j]); });
  }
};

// For rows that are already in the order of their pivots.
template <class T> struct lu_routine : matrix_routine<lu_routine<T>, T> {
  static constexpr const char* name = "lu";

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* factors, const T* matrices) {
    const auto a = lu_routine::template load<ThreadGroup>(item, matrices);
    a.eliminate(pivoting::diagonal, [](index_t, index_t, index_t) {});
    lu_routine::template store<ThreadGroup>(item, factors, [&](index_t i, index_t j) { return a[i][j]; });
  }

  template <int, class Y> static constexpr auto gradient(auto g, Y y, auto) {
    const auto lower = transposed(weft::where(diagonal_offsets<shape_of<Y>>() == zero, one, strict_lower_triangle(y)));
    const auto upper = transposed(upper_triangle(y));
    const auto middle = strict_lower_triangle(matmul_of(lower, strict_lower_triangle(g))) +
                        upper_triangle(matmul_of(upper_triangle(g), upper));
    return matmul_of(inverse_of(lower), matmul_of(middle, inverse_of(upper)));
  }
};

// The order into which partial pivoting puts the rows.
template <class X> constexpr auto pivot_order(X x) {
  return pivots_routine<dtype_of<X>>::template of<std::int32_t, subshape<shape_of<X>, 0, shape_of<X>::rank - 1>>(x);
}

// L and U in one matrix, unchecked.
template <class X> constexpr auto lu_factors(X x) {
  return lu_routine<dtype_of<X>>::of(gather_in_batches(x, pivot_order(x)));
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
