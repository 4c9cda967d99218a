// The determinant. It is a polynomial, so its derivatives of every order hold at singular matrices too.
#pragma once

#include <weft/ops/linalg/detail/matrix_routine.hpp>
#include <weft/ops/reduction/detail/wide_numbers.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail {

// The transposed adjugate. With P A Q = L D U, the adjugate is +-Q inv(U) adj(D) inv(L) P, and adj(D) has for each
// pivot the product of the others (Stewart, "On the adjugate matrix", 1998).
template <class T> struct cofactors_routine : matrix_routine<cofactors_routine<T>, T> {
  static constexpr const char* name = "cofactors";

  static constexpr index_t scratch_bytes(const routine_item& item) { return (32 * item.rows + 24) * item.rows; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* cofactors, const T* all) {
    const index_t n = item.rows;
    const auto a = cofactors_routine::template load<ThreadGroup>(item, all, n);
    auto* const solutions = reinterpret_cast<scaled_real*>(a[n]);
    scaled_real* const others = solutions + n * n;
    auto* const columns = reinterpret_cast<index_t*>(others + n);
    for_each_in_group<ThreadGroup>(0, n, [&](index_t j) { columns[j] = j; });
    double sign = 1;
    a.eliminate(pivoting::rook, [&](index_t k, index_t row, index_t column) {
      if ((row == k) != (column == k)) sign = -sign;
      swap_values(columns[k], columns[column]);
    });
    for_each_in_group<ThreadGroup>(0, 1, [&](index_t) {
      scaled_real before(sign), after(1);
      for (index_t k = 0; k < n; ++k) others[k] = before, before = before * scaled_real(a[k][k]);
      for (index_t k = n - 1; k >= 0; --k) others[k] = others[k] * after, after = after * scaled_real(a[k][k]);
    });
    for_each_in_group<ThreadGroup>(0, n, [&](index_t k) {
      for (index_t j = k + 1; j < n && a[k][k] != 0; ++j) a[k][j] /= a[k][k];
    });
    for_each_in_group<ThreadGroup>(0, n, [&](index_t i) {
      scaled_real* const own = solutions + i * n;
      for (index_t k = n - 1; k >= 0; --k) {
        scaled_real sum = others[k] * scaled_real(a[k][n + i]);
        for (index_t j = k + 1; j < n; ++j) sum = sum + own[j] * scaled_real(-a[k][j]);
        own[k] = sum;
        cofactors[(item.number * n + i) * n + columns[k]] = static_cast<T>(sum.value());
      }
    });
  }

  // The cofactors' sum under the weights g is that of the determinants with one row of x replaced by g's.
  template <int, class X> static constexpr auto gradient(auto g, auto, X x) {
    constexpr int axis = shape_of<X>::rank - 2;
    const auto row = positions_along<shape_of<X>, axis>();
    const auto replaced = insert_axis<axis>(row) == insert_axis<axis + 1>(row);
    const auto each = cofactors_routine::of(weft::where(replaced, insert_axis<axis>(g), insert_axis<axis>(x)));
    return weft::reduce_sum<axis>(weft::where(replaced, zero, each));
  }
};

template <class T> struct determinant_routine : matrix_routine<determinant_routine<T>, T> {
  static constexpr const char* name = "matrix_determinant";

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* determinants, const T* all) {
    const auto a = determinant_routine::template load<ThreadGroup>(item, all);
    double sign = 1;
    a.eliminate(pivoting::rows, [&](index_t k, index_t row, index_t) { sign = row == k ? sign : -sign; });
    if (ThreadGroup::thread_index() != 0) return;
    scaled_real product(sign);
    for (index_t k = 0; k < item.rows; ++k) product = product * scaled_real(a[k][k]);
    determinants[item.number] = static_cast<T>(product.value());
  }

  template <int, class X> static constexpr auto gradient(auto g, auto, X x) {
    constexpr int axis = shape_of<X>::rank - 2;
    return chain(insert_axis<axis>(insert_axis<axis>(g)), cofactors_routine<T>::of(x));
  }
};

struct determinant_rule : square_matrix_rule<determinant_rule> {
  WEFT_DETAIL_NAMED("matrix_determinant")

  // In double, so that a float's gradient may bring back cofactors that no float could hold.
  template <class X> static constexpr auto of(X x) {
    using batch = subshape<shape_of<X>, 0, shape_of<X>::rank - 2>;
    return weft::cast<dtype_of<X>>(determinant_routine<double>::of<double, batch>(weft::cast<double>(x)));
  }
};

}  // namespace weft::detail
