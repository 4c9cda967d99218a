// Gaussian elimination of several small matrices at once, one in each lane of a register, without branches.
#pragma once

#include <utility>
#include <weft/ops/linalg/detail/dense_matrix.hpp>

namespace weft::detail {

inline constexpr int max_small_rows = 12;

// It rounds exactly as `elimination` does, so a batch's size changes no result.
template <class Doubles> class small_matrices {
  using vector = typename Doubles::vector;

 public:
  static constexpr int lanes = Doubles::lanes;

  // From `lanes` row-major matrices of n rows.
  template <class T> WEFT_DETAIL_IN_KERNELS small_matrices(const T* from, int n) : n_(n) {
    for (int i = 0; i < n; ++i) {
      order_[i] = Doubles::splat(i);
      for (int j = 0; j < n; ++j)
        a_[i][j] = gathered(from + i * n + j, n * n, std::make_integer_sequence<int, lanes>{});
    }
  }

  // L and U; after `invert`, the inverse.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS const vector& element(int i, int j) const { return a_[i][j]; }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS const vector& source_of_row(int i) const { return order_[i]; }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS const vector& sign() const { return sign_; }

  // With partial pivoting. Returns false if any pivot is NaN or may be only rounding error.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool factor() {
    vector failures{};
    for (int k = 0; k < n_; ++k) {
      vector largest = Doubles::abs(a_[k][k]), best = Doubles::splat(k), terms{};
      for (int i = k + 1; i < n_; ++i) {
        const vector candidate = Doubles::abs(a_[i][k]);
        best = candidate > largest ? Doubles::splat(i) : best;
        largest = candidate > largest ? candidate : largest;
      }
      sign_ = best == Doubles::splat(k) ? sign_ : -sign_;
      for (int i = k + 1; i < n_; ++i) {
        const auto is_best = best == Doubles::splat(i);
        exchange(is_best, order_[k], order_[i]);
        for (int j = 0; j < n_; ++j) exchange(is_best, a_[k][j], a_[i][j]);
      }
      for (int j = 0; j < k; ++j) terms += Doubles::abs(a_[k][j] * a_[j][k]);
      failures = largest > terms * 0x1p-46 ? failures : Doubles::splat(1);
      for (int i = k + 1; i < n_; ++i) {
        const vector multiple = a_[i][k] /= a_[k][k];
        for (int j = k + 1; j < n_; ++j) a_[i][j] = Doubles::subtract_product(a_[i][j], multiple, a_[k][j]);
      }
    }
    double count = 0;
    for (int lane = 0; lane < lanes; ++lane) count += failures[lane];
    return count == 0;
  }

  // For at most `panel_width` rows, where dense_matrix::solve rounds alike.
  WEFT_DETAIL_IN_KERNELS void invert() {
    vector x[panel_width][panel_width];
    for (int i = 0; i < n_; ++i) {
      for (int column = 0; column < n_; ++column) {
        vector sum = order_[i] == Doubles::splat(column) ? Doubles::splat(1) : vector{};
        for (int j = 0; j < i; ++j) sum = Doubles::subtract_product(sum, a_[i][j], x[j][column]);
        x[i][column] = sum;
      }
    }
    for (int i = n_ - 1; i >= 0; --i) {
      for (int column = 0; column < n_; ++column) {
        for (int j = i + 1; j < n_; ++j)
          x[i][column] = Doubles::subtract_product(x[i][column], a_[i][j], a_[j][column]);
        x[i][column] /= a_[i][i];
      }
      for (int column = 0; column < n_; ++column) a_[i][column] = x[i][column];
    }
  }

  // Writes `element`, row-major. The matrices begin `stride` elements apart.
  template <class T> WEFT_DETAIL_IN_KERNELS void store(T* to, index_t stride) const {
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < n_; ++j) scatter(to + i * n_ + j, stride, a_[i][j]);
    }
  }

  template <class T> WEFT_DETAIL_IN_KERNELS static void scatter(T* to, index_t stride, const vector& x) {
    T elements[lanes];
    Doubles::store_converted(elements, x, lanes);
    for (int lane = 0; lane < lanes; ++lane) to[lane * stride] = elements[lane];
  }

 private:
  template <class T, int... Lane>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static vector gathered(const T* from, index_t stride,
                                                                   std::integer_sequence<int, Lane...>) {
    return vector{static_cast<double>(from[Lane * stride])...};
  }

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void exchange(auto where, vector& a, vector& b) {
    const vector first = a;
    a = where ? b : a;
    b = where ? first : b;
  }

  vector a_[max_small_rows][max_small_rows];
  vector order_[max_small_rows];
  vector sign_ = Doubles::splat(1);
  int n_;
};

}  // namespace weft::detail
