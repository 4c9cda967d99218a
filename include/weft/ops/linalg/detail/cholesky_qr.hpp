// Q of a tall matrix of floats, as A inv(R), where R'R = A'A. That squares the condition number, for which doubles have
// digits to spare. It passes over the matrix twice, where reflections pass over a copy several times for each column.
#pragma once

#include <cmath>
#include <weft/ops/linalg/detail/elimination.hpp>

namespace weft::detail {

// All threads of a routine's group call it together.
template <class ThreadGroup> class cholesky_qr {
  using matrix = dense_matrix<ThreadGroup>;

 public:
  WEFT_DETAIL_IN_KERNELS static bool suits(index_t rows, index_t columns) { return rows >= 4 * columns && rows >= 128; }

  // The memory holds two matrices of that shape.
  WEFT_DETAIL_IN_KERNELS cholesky_qr(const float* a, index_t rows, index_t columns, double* memory)
      : a_(a),
        rows_(rows),
        n_(columns),
        chunk_rows_(max<index_t>(columns, 64)),
        square_(matrix::at(memory, n_, n_)),
        multiplier_(matrix::at(square_[n_], n_, n_)),
        chunk_(matrix::at(multiplier_[n_], chunk_rows_, n_)),
        product_(matrix::at(chunk_[chunk_rows_], chunk_rows_, n_)) {}

  // Returns false, and writes nothing, unless Q is sure to be within a float's rounding of that from reflections.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool orthonormalize(float* basis) const {
    if (!invert_r() || !take_signs_of_reflections()) return false;
    for (index_t first = 0; first < rows_; first += chunk_rows_) rows_of_basis(first).store(basis + first * n_);
    return true;
  }

 private:
  static constexpr index_t step = 3 * panel_width;  // by which products follow the edge of a triangle

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS matrix load_rows(index_t first) const {
    const matrix part = chunk_.block(0, min(chunk_rows_, rows_ - first), 0, n_);
    part.load(a_ + first * n_);
    return part;
  }

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS matrix rows_of_basis(index_t first) const {
    const matrix part = load_rows(first), result = product_.block(0, part.rows, 0, n_);
    result.set_diagonal_matrix(0);
    for (index_t j = 0; j < n_; j += step) {
      const index_t end = min(j + step, n_);
      result.block(0, part.rows, j, end).subtract_product(part, multiplier_.block(0, end, j, end));
    }
    return result;
  }

  // With A'A = L D L', makes -inv(R), which is -inv(L)' / sqrt(D). Returns false if the columns are too near
  // dependence.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool invert_r() const {
    const matrix& gram = square_;  // negated
    gram.set_diagonal_matrix(0);
    for (index_t first = 0; first < rows_; first += chunk_rows_) {
      const matrix part = load_rows(first);
      for (index_t j = 0; j < n_; j += step) {
        const index_t end = min(j + step, n_);
        gram.block(0, end, j, end).subtract_product(part, part.block(0, part.rows, j, end), true);
      }
    }
    double* const squared_norms = product_[0];
    for_each_in_group<ThreadGroup>(0, n_, [&](index_t i) {
      squared_norms[i] = -gram[i][i];
      for (index_t j = 0; j < i; ++j) gram[i][j] = gram[j][i];
    });
    for (index_t k = 0; k < n_; ++k) eliminate_column(gram, k, n_);
    const matrix inverse = chunk_.block(0, n_, 0, n_);
    inverse.set_diagonal_matrix(1);
    gram.solve(triangle::unit_lower_and_lower, inverse);
    multiplier_.set_diagonal_matrix(0);
    for_each_in_group<ThreadGroup>(0, n_, [&](index_t j) {
      const double scale = gram[j][j] < 0 ? -1 / std::sqrt(-gram[j][j]) : HUGE_VAL;
      for (index_t i = 0; i <= j; ++i) multiplier_[i][j] = inverse[j][i] * scale;
    });

    // By how much Q'Q magnifies the relative errors in A'A, which are about 2^-53 sqrt(rows).
    double magnification = 0;
    for (index_t i = 0; i < n_; ++i) {
      for (index_t j = i; j < n_; ++j) magnification += squared_norms[i] * multiplier_[i][j] * multiplier_[i][j];
    }
    return magnification * std::sqrt(static_cast<double>(rows_)) < 0x1p23;
  }

  // The pivots of the top of Q, less the signs so far, are the elements from which reflections take their signs
  // (Ballard et al., 2014). Returns false at one near 0, where rounding would decide, or near 1, where the column may
  // need no reflection.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool take_signs_of_reflections() const {
    const matrix top = rows_of_basis(0).block(0, n_, 0, n_);
    for (index_t k = 0; k < n_; ++k) {
      const double pivot = top[k][k], sign = pivot < 0 ? 1 : -1;
      ThreadGroup::barrier();
      if (std::abs(pivot) < 0x1p-28 || std::abs(pivot) > 1 - 0x1p-20) return false;
      if (ThreadGroup::thread_index() == 0) top[k][k] = pivot - sign;
      for_each_in_group<ThreadGroup>(0, k + 1, [&](index_t i) { multiplier_[i][k] *= sign; });
      eliminate_column(top, k, n_);
    }
    return true;
  }

  const float* a_;
  index_t rows_, n_, chunk_rows_;
  matrix square_, multiplier_, chunk_, product_;
};

}  // namespace weft::detail
