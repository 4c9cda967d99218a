/// @file
/// The determinant of the matrices in the last two axes.
#pragma once

#include <cstdint>
#include <weft/ops/linalg/lu.hpp>
#include <weft/ops/reduction/detail/scaled_real.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft {
namespace detail {

template <class ThreadGroup>
WEFT_DETAIL_IN_KERNELS scaled_real product_of_pivots(const dense_matrix<ThreadGroup>& factors, double sign) {
  scaled_real product(sign);
  for (index_t k = 0; k < factors.rows; ++k) product = product * scaled_real(factors[k][k]);
  return product;
}

// The transposed adjugate.
template <class T> struct cofactors_routine : matrix_routine<cofactors_routine<T>, T> {
  static constexpr const char* name = "cofactors";

  // After the two matrices and the order, a scaled_real for each element and for each row.
  static constexpr index_t scratch_bytes(const routine_item& item) {
    return matrix_routine<cofactors_routine, T>::scratch_bytes(item) +
           index_t{sizeof(scaled_real)} * item.rows * (item.rows + 1);
  }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* cofactors, const T* matrices) {
    if (!from_inverse<ThreadGroup>(item, cofactors, matrices)) from_rook_pivots<ThreadGroup>(item, cofactors, matrices);
  }

  // The determinant times the transposed inverse. Returns false unless the matrix is of moderate magnitude and far from
  // singular, which the product of the largest elements in U and in the inverse shows.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static bool from_inverse(const routine_item& item, T* cofactors, const T* matrices) {
    const index_t n = item.rows;
    const auto factored = cofactors_routine::template factor<ThreadGroup>(item, matrices);
    if (factored.is_singular()) return false;
    const auto factors = cofactors_routine::template scratch_matrix<ThreadGroup>(item, 0);
    const auto inverse = cofactors_routine::template invert_factors<ThreadGroup>(item);
    double largest = 0;
    for (index_t i = 0; i < n; ++i) {
      for (index_t j = i; j < n; ++j) largest = max(largest, std::abs(factors[i][j]));
    }
    const double limit = 0x1p12 * static_cast<double>(n) / largest;
    bool is_safe = largest > 0x1p-100 && largest < 0x1p100;
    for (index_t i = 0; i < n; ++i) {
      for (index_t j = 0; j < n; ++j) is_safe &= std::abs(inverse[i][j]) < limit;
    }
    const scaled_real determinant = product_of_pivots(factors, factored.sign());
    const index_t* const order = cofactors_routine::scratch_order(item);
    for_each_in_group<ThreadGroup>(0, is_safe ? n : 0, [&](index_t j) {
      T* const row = cofactors + (item.number * n + order[j]) * n;
      for (index_t i = 0; i < n; ++i) row[i] = static_cast<T>((determinant * scaled_real(inverse[i][j])).value());
    });
    return is_safe;
  }

  // With P A Q = L D U, the adjugate is +-Q inv(U) adj(D) inv(L) P, and adj(D) has for each pivot the product of the
  // others (Stewart, "On the adjugate matrix", 1998).
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void from_rook_pivots(const routine_item& item, T* cofactors, const T* matrices) {
    const index_t n = item.rows, identity = padded_length(n);
    const dense_matrix<ThreadGroup> a{item.scratch_as<double>(), n, identity + n, 2 * identity};  // [A | I]
    a.set_diagonal_matrix(0);
    a.block(0, n, 0, n).load(matrices + item.number * n * n);
    a.block(0, n, identity, identity + n).set_diagonal_matrix(1);
    index_t* const columns = cofactors_routine::scratch_order(item);
    auto* const solutions = reinterpret_cast<scaled_real*>(columns + n);
    scaled_real* const other_pivots = solutions + n * n;
    elimination<ThreadGroup> factored(a, columns);
    factored.with_rook_pivoting();
    for_each_in_group<ThreadGroup>(0, 1, [&](index_t) {
      scaled_real before(factored.sign()), after(1.0);
      for (index_t k = 0; k < n; ++k) other_pivots[k] = before, before = before * scaled_real(a[k][k]);
      for (index_t k = n - 1; k >= 0; --k)
        other_pivots[k] = other_pivots[k] * after, after = after * scaled_real(a[k][k]);
    });
    for_each_in_group<ThreadGroup>(0, n, [&](index_t k) {
      for (index_t j = k + 1; j < n && a[k][k] != 0; ++j) a[k][j] /= a[k][k];
    });
    for_each_in_group<ThreadGroup>(0, n, [&](index_t i) {
      scaled_real* const solution = solutions + i * n;
      for (index_t k = n - 1; k >= 0; --k) {
        scaled_real sum = other_pivots[k] * scaled_real(a[k][identity + i]);
        for (index_t j = k + 1; j < n; ++j) sum = sum + solution[j] * scaled_real(-a[k][j]);
        solution[k] = sum;
        cofactors[(item.number * n + i) * n + columns[k]] = static_cast<T>(sum.value());
      }
    });
  }

  // The cofactors' sum under the weights g is that of the determinants with one row of x replaced by g's.
  template <int, class X> static constexpr auto gradient(auto g, auto, X x) {
    constexpr int axis = shape_of<X>::rank - 2;
    const auto row = iota_along<shape_of<X>, axis>();
    const auto replaced = insert_axis<axis>(row) == insert_axis<axis + 1>(row);
    const auto replaced_cofactors =
        cofactors_routine::of(weft::where(replaced, insert_axis<axis>(g), insert_axis<axis>(x)));
    return weft::reduce_sum<axis>(weft::where(replaced, zero, replaced_cofactors));
  }
};

// Self::write(results, number, determinant) gives an item's result.
template <class Self, class T> struct pivot_product_routine : matrix_routine<Self, T> {
  static constexpr bool takes_sets(const routine_item& item) { return item.rows <= max_small_rows; }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, T* results, const T* matrices) {
    const double sign = Self::template factor<ThreadGroup>(item, matrices).sign();
    if (ThreadGroup::thread_index() != 0) return;
    Self::write(results, item.number, product_of_pivots(Self::template scratch_matrix<ThreadGroup>(item, 0), sign));
  }

  WEFT_DETAIL_IN_KERNELS static void finish(auto& set, const routine_item& item, T* results) {
    for (int lane = 0; lane < set.lanes; ++lane) {
      scaled_real product(set.sign()[lane]);
      for (int k = 0; k < item.rows; ++k) product = product * scaled_real(set.element(k, k)[lane]);
      Self::write(results, item.number + lane, product);
    }
  }
};

template <class T> struct determinant_routine : pivot_product_routine<determinant_routine<T>, T> {
  static constexpr const char* name = "matrix_determinant";

  WEFT_DETAIL_IN_KERNELS static void write(T* results, index_t number, scaled_real determinant) {
    results[number] = static_cast<T>(determinant.value());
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

// An item's result is the sign, and then the logarithm.
template <class T> struct slogdet_routine : pivot_product_routine<slogdet_routine<T>, T> {
  static constexpr const char* name = "slogdet";
  static constexpr unsigned differentiable = 0;

  WEFT_DETAIL_IN_KERNELS static void write(T* results, index_t number, scaled_real determinant) {
    results[2 * number] = static_cast<T>(determinant.sign());
    results[2 * number + 1] = static_cast<T>(determinant.log_of_magnitude());
  }
};

template <bool Sign> struct slogdet_rule : square_matrix_rule<slogdet_rule<Sign>> {
  WEFT_DETAIL_NAMED("slogdet")
  static constexpr const char* failure = "the matrix is singular, so there is no gradient";

  template <class X> static constexpr auto of(X x) {
    constexpr int axis = shape_of<X>::rank - 2;
    using pairs = spliced<shape_of<X>, axis, axis + 2, shape<2>>;
    const auto both = slogdet_routine<dtype_of<X>>::template of<dtype_of<X>, pairs>(x);
    if constexpr (Sign) {
      return slice_index<axis, 0>(both);
    } else {
      return with_gradient_override<slogdet_rule, 0>(slice_index<axis, 1>(both), x);
    }
  }

  template <hash_t, int, class X> static constexpr auto gradient(auto g, auto y, X x) {
    const auto as_matrices = [](auto per_matrix) {
      return insert_axis<shape_of<X>::rank - 2>(insert_axis<shape_of<X>::rank - 2>(per_matrix));
    };
    const auto singular = as_matrices(weft::is_inf(y) && y < zero);
    return chain(as_matrices(g), transposed(inverse_in_gradient<slogdet_rule>(as_matrices(g), x, singular)));
  }
};

}  // namespace detail

/// Gives determinants, computed in `double`. No partial product overflows or underflows.
/// Derivatives of every order hold at singular matrices too, where the first is the cofactors. Each order after the
/// first costs `n` times the time and memory of the one before.
/// @param x [..., n, n] floating point
/// @return [...]
/// @refuses matrices that are not square, integers, `bool`
WEFT_DETAIL_UNARY(matrix_determinant, determinant_rule)

namespace linalg {

/// The same as weft::matrix_determinant().
/// @param x [..., n, n] floating point
WEFT_DETAIL_UNARY(det, determinant_rule)

/// Gives the sign of each determinant and the logarithm of its absolute value. For a singular matrix they are 0 and
/// minus infinity.
/// @param x [..., n, n] floating point
/// @return the pair (sign, logarithm), each [...]
/// @refuses matrices that are not square, integers, `bool`
/// @throws weft::error in the gradient, if a matrix is singular and the gradient that reaches it is not 0
template <tensor_operand X> constexpr auto slogdet(const X& x) {
  return detail::call_pair<detail::slogdet_rule<true>, detail::slogdet_rule<false>>(x);
}

}  // namespace linalg
}  // namespace weft
