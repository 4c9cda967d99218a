// Inverses and factorizations of the matrices in the last two axes.
#pragma once

#include <cmath>
#include <limits>
#include <weft/ops/elementwise/integer.hpp>
#include <weft/ops/linalg/detail/determinant.hpp>
#include <weft/ops/linalg/detail/matrix_routine.hpp>
#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/reduction/statistics.hpp>
#include <weft/ops/shape/diagonal.hpp>

namespace weft {
namespace detail {

constexpr auto times(auto a, auto b) { return matmul_rule::build(a, b); }
constexpr auto transposed(auto x) { return matrix_transpose_rule::build(x); }
constexpr auto upper_part(auto x) { return band_part_rule<0, -1>::build(x); }
template <class X> constexpr auto part_below_diagonal(X x) {
  return weft::where(above_diagonal<shape_of<X>>() < zero, x, zero);
}

// Infinities, if the matrix is singular.
template <class T> struct inverse_routine : matrix_routine<inverse_routine<T>, T> {
  static constexpr const char* name = "matrix_inverse";

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* inverses, const T* all) {
    const auto a = inverse_routine::template load<ThreadGroup>(item, all, item.rows);
    a.eliminate(pivoting::rows, [](index_t, index_t, index_t) {});
    const bool solved = a.substitute();
    inverse_routine::template store<ThreadGroup>(
        item, inverses, [&](index_t i, index_t j) { return solved ? a[i][item.rows + j] : HUGE_VAL; });
  }

  template <int> static constexpr auto gradient(auto g, auto y, auto) {
    return -times(transposed(y), times(g, transposed(y)));
  }
};

template <class X> constexpr auto inverse_of(X x) { return inverse_routine<dtype_of<X>>::of(x); }

// The inverse in a gradient. A matrix that lacks one throws, unless its g is 0, as in a branch that was not selected.
template <class Rule, class X> constexpr auto inverse_in_gradient(auto g, X x, auto singular) {
  const auto identity = weft::cast<dtype_of<X>>(above_diagonal<shape_of<X>>() == zero);
  return checked_in_gradient<Rule>(inverse_of(weft::where(singular, identity, x)), !singular || g == zero);
}

template <class T> struct pivots_routine : matrix_routine<pivots_routine<T>, T> {
  static constexpr const char* name = "lu_permutation";
  static constexpr unsigned differentiable = 0;

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int32_t* orders, const T* all) {
    std::int32_t* const order = orders + item.number * item.rows;
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t i) { order[i] = static_cast<std::int32_t>(i); });
    pivots_routine::template load<ThreadGroup>(item, all).eliminate(
        pivoting::rows, [&](index_t i, index_t j, index_t) { swap_values(order[i], order[j]); });
  }
};

// For rows that are already in the order of their pivots.
template <class T> struct lu_routine : matrix_routine<lu_routine<T>, T> {
  static constexpr const char* name = "lu";

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* factors, const T* all) {
    const auto a = lu_routine::template load<ThreadGroup>(item, all);
    a.eliminate(pivoting::fixed, [](index_t, index_t, index_t) {});
    lu_routine::template store<ThreadGroup>(item, factors, [&](index_t i, index_t j) { return a[i][j]; });
  }

  template <int, class Y> static constexpr auto gradient(auto g, Y y, auto) {
    const auto lower = transposed(weft::where(above_diagonal<shape_of<Y>>() == zero, one, part_below_diagonal(y)));
    const auto upper = transposed(upper_part(y));
    const auto middle =
        part_below_diagonal(times(lower, part_below_diagonal(g))) + upper_part(times(upper_part(g), upper));
    return times(inverse_of(lower), times(middle, inverse_of(upper)));
  }
};

// Q of a matrix with at least as many rows as columns.
template <class T> struct orthonormal_routine : matrix_routine<orthonormal_routine<T>, T> {
  static constexpr const char* name = "qr";
  static constexpr const char* failure = "the columns are linearly dependent, so there is no gradient";

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* bases, const T* all) {
    const dense_matrix<ThreadGroup> columns(item.scratch_as<double>(), item.columns, item.rows);
    const dense_matrix<ThreadGroup> basis(columns[item.columns], item.columns, item.rows);
    columns.fill([&](index_t j, index_t i) { return all[(item.number * item.rows + i) * item.columns + j]; });
    columns.orthonormalize(basis);
    orthonormal_routine::template store<ThreadGroup>(item, bases, [&](index_t i, index_t j) { return basis[j][i]; });
  }

  // Whether a column, within its rounding errors, adds nothing to those before it.
  template <class R> static constexpr auto is_deficient(R r) {
    constexpr auto columns = axis_of<shape_of<R>, shape_of<R>::rank - 1>();
    constexpr std::uint64_t epsilon = to_bits(std::numeric_limits<T>::epsilon());
    const auto error =
        weft::norm<keepdims, -2>(r) * constant_with_bits<T, epsilon>() * weft::sqrt(extent_as<T, columns>()) * two;
    return weft::reduce_any<keepdims, -2, -1>(above_diagonal<shape_of<R>>() == zero && weft::abs(r) <= error);
  }

  template <int> static constexpr auto gradient(auto g, auto q, auto x) {
    const auto m = times(transposed(g), q);
    const auto mirrored = band_part_rule<-1, 0>::build(m) + transposed(part_below_diagonal(m));
    const auto r = upper_part(times(transposed(q), x));
    return times(g - times(q, mirrored), transposed(inverse_in_gradient<orthonormal_routine>(g, r, is_deficient(r))));
  }
};

struct inverse_rule : square_matrix_rule<inverse_rule> {
  WEFT_DETAIL_NAMED("matrix_inverse")
  static constexpr auto of(auto x) {
    const auto y = inverse_of(x);
    return with_effects(y, check<inverse_rule>(!weft::is_inf(y), y, y));
  }
};

template <class X> constexpr auto pivot_order(X x) {
  return pivots_routine<dtype_of<X>>::template of<std::int32_t, subshape<shape_of<X>, 0, shape_of<X>::rank - 1>>(x);
}

template <class X> constexpr auto lu_factors(X x) {
  return lu_routine<dtype_of<X>>::of(gather_in_batches(x, pivot_order(x)));
}

constexpr auto pivots_of(auto x) { return matrix_diag_part_rule::build(lu_factors(x)); }

template <class X> constexpr auto sign_of_order(X x) {
  constexpr int rank = shape_of<X>::rank;
  const auto order = pivot_order(x);
  const auto inverted =
      insert_axis<rank - 1>(order) > insert_axis<rank - 2>(order) && above_diagonal<shape_of<X>>() > zero;
  return weft::cast<dtype_of<X>>(one - weft::reduce_sum<-2, -1>(weft::cast<std::int64_t>(inverted)) % two * two);
}

template <bool Factors> struct lu_rule : square_matrix_rule<lu_rule<Factors>> {
  WEFT_DETAIL_NAMED("lu")
  static constexpr auto of(auto x) {
    const auto regular = check<lu_rule>(pivots_of(x) != zero, pivots_of(x), pivots_of(x));
    if constexpr (Factors) {
      return with_effects(lu_factors(x), regular);
    } else {
      return with_effects(pivot_order(x), regular);
    }
  }
};

template <bool Sign> struct slogdet_rule : square_matrix_rule<slogdet_rule<Sign>> {
  WEFT_DETAIL_NAMED("slogdet")
  static constexpr const char* failure = "the matrix is singular, so there is no gradient";

  static constexpr auto of(auto x) {
    if constexpr (Sign) {
      return weft::reduce_prod<-1>(weft::sign(pivots_of(x))) * sign_of_order(x);
    } else {
      return with_own_gradient<slogdet_rule, 0>(weft::reduce_sum<-1>(weft::log(weft::abs(pivots_of(x)))), x);
    }
  }

  template <hash_t, int, class X> static constexpr auto gradient(auto g, auto y, X x) {
    const auto for_matrices = [](auto each) {
      return insert_axis<shape_of<X>::rank - 2>(insert_axis<shape_of<X>::rank - 2>(each));
    };
    const auto singular = for_matrices(weft::is_inf(y) && y < zero);
    return chain(for_matrices(g), transposed(inverse_in_gradient<slogdet_rule>(for_matrices(g), x, singular)));
  }
};

template <bool Basis> struct qr_rule : rule {
  WEFT_DETAIL_NAMED("qr")
  static constexpr domain accepts = domain::floating;

  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank;
    if constexpr (rank < 2) {
      return diagnose<qr_rule, diagnostic::rank, shape_of<X>>();
    } else {
      constexpr auto rows = axis_of<shape_of<X>, rank - 2>();
      constexpr auto columns = axis_of<shape_of<X>, rank - 1>();
      constexpr auto least = extent_least<rows, columns>();
      const auto q = orthonormal_routine<dtype_of<X>>::of(slice_axis<rank - 1, 0, least>(x));
      if constexpr (Basis) {
        return q;
      } else {
        return upper_part(times(transposed(q), x));
      }
    }
  }
};

}  // namespace detail

// Throws if a matrix is singular, or its inverse too large for the element type.
WEFT_DETAIL_UNARY(matrix_inverse, inverse_rule)
WEFT_DETAIL_UNARY(matrix_determinant, determinant_rule)

// (Q, R), the reduced factorization.
template <tensor_operand X> constexpr auto qr(const X& x) {
  return detail::call_pair<detail::qr_rule<true>, detail::qr_rule<false>>(x);
}

namespace linalg {

using weft::qr;
WEFT_DETAIL_UNARY(inv, inverse_rule)
WEFT_DETAIL_UNARY(det, determinant_rule)

// (L below the diagonal and U on and above it, the int32 order of the rows of x that L U has). Throws if x is singular.
template <tensor_operand X> constexpr auto lu(const X& x) {
  return detail::call_pair<detail::lu_rule<true>, detail::lu_rule<false>>(x);
}

// (sign, logarithm of the size) of the determinant.
template <tensor_operand X> constexpr auto slogdet(const X& x) {
  return detail::call_pair<detail::slogdet_rule<true>, detail::slogdet_rule<false>>(x);
}

}  // namespace linalg
}  // namespace weft
