/// @file
/// The QR factorization of the matrices in the last two axes.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>
#include <weft/ops/elementwise/floor_division.hpp>
#include <weft/ops/linalg/detail/cholesky_qr.hpp>
#include <weft/ops/linalg/detail/householder.hpp>
#include <weft/ops/linalg/inverse.hpp>
#include <weft/ops/reduction/statistics.hpp>

namespace weft {
namespace detail {

// Q of a matrix with at least as many rows as columns.
template <class T> struct orthonormal_routine : matrix_routine<orthonormal_routine<T>, T> {
  static constexpr const char* name = "qr";
  static constexpr const char* failure = "the columns are linearly dependent, so there is no gradient";

  static constexpr index_t scratch_bytes(const routine_item& item) {
    return (2 * item.rows * padded_length(item.columns) + householder_workspace(item.columns)) *
           index_t{sizeof(double)};
  }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* bases, const T* matrices) {
    const index_t first = item.number * item.rows * item.columns;
    if constexpr (std::is_same_v<T, float>) {
      if (cholesky_qr<ThreadGroup>::suits(item.rows, item.columns) &&
          cholesky_qr<ThreadGroup>(matrices + first, item.rows, item.columns, item.scratch_as<double>())
              .orthonormalize(bases + first))
        return;
      ThreadGroup::barrier();
    }
    const auto a = orthonormal_routine::template scratch_matrix<ThreadGroup>(item, 0);
    const auto basis = orthonormal_routine::template scratch_matrix<ThreadGroup>(item, 1);
    const householder<ThreadGroup> reflections(a, basis[item.rows]);
    a.load(matrices + first);
    if constexpr (std::is_same_v<T, double>) reflections.moderate_columns();
    reflections.orthonormalize(basis);
    basis.store(bases + first);
  }

  // Whether a column, within its rounding errors, adds nothing to those before it.
  template <class R> static constexpr auto is_deficient(R r) {
    constexpr auto columns = axis_of<shape_of<R>, shape_of<R>::rank - 1>();
    constexpr std::uint64_t epsilon = to_bits(std::numeric_limits<T>::epsilon());
    const auto error =
        weft::norm<keepdims, -2>(r) * constant_with_bits<T, epsilon>() * weft::sqrt(extent_as<T, columns>()) * two;
    return weft::reduce_any<keepdims, -2, -1>(diagonal_offsets<shape_of<R>>() == zero && weft::abs(r) <= error);
  }

  template <int> static constexpr auto gradient(auto g, auto q, auto x) {
    const auto m = matmul_of(transposed(g), q);
    const auto mirrored = band_part_rule<-1, 0>::build(m) + transposed(strict_lower_triangle(m));
    const auto r = upper_triangle(matmul_of(transposed(q), x));
    return matmul_of(g - matmul_of(q, mirrored),
                     transposed(inverse_in_gradient<orthonormal_routine>(g, r, is_deficient(r))));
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
      constexpr auto q_columns = extent_min<rows, columns>();
      const auto q = orthonormal_routine<dtype_of<X>>::of(slice_axis<rank - 1, 0, q_columns>(x));
      if constexpr (Basis) {
        return q;
      } else {
        return upper_triangle(matmul_of(transposed(q), x));
      }
    }
  }
};

}  // namespace detail

/// Gives the reduced QR factorization of Householder's reflections, with LAPACK's signs. Q is computed in `double`. It
/// is also `linalg::qr`.
/// @param x [..., m, n] floating point
/// @return the pair (Q, R). With `p = min(m, n)`, Q is [..., m, p] with orthonormal columns, and R is [..., p, n] and
///   upper triangular.
/// @refuses a rank below 2, integers, `bool`
/// @throws weft::error in the gradient, if the first `p` columns are linearly dependent and the gradient that reaches Q
///   is not 0
template <tensor_operand X> constexpr auto qr(const X& x) {
  return detail::call_pair<detail::qr_rule<true>, detail::qr_rule<false>>(x);
}

namespace linalg {

using weft::qr;

}  // namespace linalg
}  // namespace weft
