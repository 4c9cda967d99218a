/// @file
/// The inverse of the matrices in the last two axes.
#pragma once

#include <cmath>
#include <weft/ops/control/detail/check.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/linalg/detail/matrix_algebra.hpp>
#include <weft/ops/linalg/detail/matrix_routine.hpp>

namespace weft {
namespace detail {

// Infinities, if the matrix is singular.
template <class T> struct inverse_routine : matrix_routine<inverse_routine<T>, T> {
  static constexpr const char* name = "matrix_inverse";
  static constexpr bool takes_sets(const routine_item& item) { return item.rows <= panel_width; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* inverses, const T* matrices) {
    const index_t n = item.rows;
    T* const result = inverses + item.number * n * n;
    if (inverse_routine::template factor<ThreadGroup>(item, matrices).is_singular())
      return for_each_in_group<ThreadGroup>(0, n * n, [&](index_t i) { result[i] = static_cast<T>(HUGE_VAL); });
    const auto inverse = inverse_routine::template invert_factors<ThreadGroup>(item);
    const index_t* const order = inverse_routine::scratch_order(item);
    for_each_in_group<ThreadGroup>(0, n, [&](index_t i) {
      for (index_t j = 0; j < n; ++j) result[i * n + order[j]] = static_cast<T>(inverse[i][j]);
    });
  }

  WEFT_DETAIL_IN_KERNELS static void finish(auto& set, const routine_item& item, T* inverses) {
    set.invert();
    set.store(inverses + item.number * item.rows * item.rows, item.rows * item.rows);
  }

  template <int> static constexpr auto gradient(auto g, auto y, auto) {
    return -matmul_of(transposed(y), matmul_of(g, transposed(y)));
  }
};

template <class X> constexpr auto inverse_of(X x) { return inverse_routine<dtype_of<X>>::of(x); }

// The inverse in a gradient. A matrix that lacks one throws, unless its g is 0, as in a branch that was not selected.
template <class Rule, class X> constexpr auto inverse_in_gradient(auto g, X x, auto singular) {
  const auto identity = weft::cast<dtype_of<X>>(diagonal_offsets<shape_of<X>>() == zero);
  return checked_in_gradient<Rule>(inverse_of(weft::where(singular, identity, x)), !singular || g == zero);
}

struct inverse_rule : square_matrix_rule<inverse_rule> {
  WEFT_DETAIL_NAMED("matrix_inverse")
  static constexpr auto of(auto x) {
    const auto y = inverse_of(x);
    return with_effects(y, check<inverse_rule>(!weft::is_inf(y), y, y));
  }
};

}  // namespace detail

/// Inverts matrices, in `double` with partial pivoting.
/// @param x [..., n, n] floating point
/// @return [..., n, n]
/// @refuses matrices that are not square, integers, `bool`
/// @throws weft::error if a matrix is singular, or its inverse is too large for the element type
WEFT_DETAIL_UNARY(matrix_inverse, inverse_rule)

namespace linalg {

/// The same as weft::matrix_inverse().
/// @param x [..., n, n] floating point
WEFT_DETAIL_UNARY(inv, inverse_rule)

}  // namespace linalg
}  // namespace weft
