// Gaussian elimination and Householder reflections in double. All threads of a routine's group call each public member
// together, and it ends at a barrier.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail {

enum class pivoting : std::uint8_t {
  diagonal,  // no rows are exchanged
  partial,   // the largest in its column
  rook,      // the largest in its row and in its column. So if it is 0, all of those are.
};

template <class ThreadGroup> class dense_matrix {
 public:
  WEFT_DETAIL_IN_KERNELS dense_matrix(double* elements, index_t rows, index_t columns)
      : elements_(elements), rows_(rows), columns_(columns) {}

  WEFT_DETAIL_IN_KERNELS double* operator[](index_t row) const { return elements_ + row * columns_; }

  template <class Element> WEFT_DETAIL_IN_KERNELS void fill(Element element) const {
    for_each_in_group<ThreadGroup>(0, rows_, [&](index_t i) {
      for (index_t j = 0; j < columns_; ++j) (*this)[i][j] = static_cast<double>(element(i, j));
    });
  }

  // Leaves L below the diagonal and U on and above it. on_pivot(k, row, column) is told where each pivot came from. The
  // columns beyond the square are right-hand sides.
  template <class OnPivot> WEFT_DETAIL_IN_KERNELS void eliminate(pivoting strategy, OnPivot on_pivot) const {
    const dense_matrix& a = *this;
    for (index_t k = 0; k < rows_; ++k) {
      const pivot_choice pivot =
          strategy == pivoting::rook ? rook_pivot(k) : row_pivot(k, strategy == pivoting::partial ? rows_ : k + 1);
      ThreadGroup::barrier();  // all have found the same pivot
      if (ThreadGroup::thread_index() == 0) {
        on_pivot(k, pivot.row, pivot.column);
        if (pivot.vanishes) a[k][k] = 0;
      }
      for_each_in_group<ThreadGroup>(0, pivot.row != k ? columns_ : 0,
                                     [&](index_t j) { swap_values(a[k][j], a[pivot.row][j]); });
      if (pivot.column != k)
        for_each_in_group<ThreadGroup>(0, rows_, [&](index_t i) { swap_values(a[i][k], a[i][pivot.column]); });
      for_each_in_group<ThreadGroup>(k + 1, pivot.vanishes ? 0 : rows_,
                                     [&](index_t i) { subtract_multiple(a[i], a[i][k] /= a[k][k], a[k], k + 1); });
    }
  }

  // After `eliminate`, turns the right-hand sides into the solutions. Returns false if the matrix is singular.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool substitute() const {
    const dense_matrix& a = *this;
    for (index_t k = rows_ - 1; k >= 0; --k) {
      if (a[k][k] == 0) return false;
      for_each_in_group<ThreadGroup>(rows_, columns_, [&](index_t j) { a[k][j] /= a[k][k]; });
      for_each_in_group<ThreadGroup>(0, k, [&](index_t i) { subtract_multiple(a[i], a[i][k], a[k], rows_); });
    }
    return true;
  }

  // The rows are the vectors to make orthonormal, with LAPACK's signs. `basis` receives the result.
  WEFT_DETAIL_IN_KERNELS void orthonormalize(const dense_matrix& basis) const {
    const dense_matrix& a = *this;
    for (index_t k = 0; k < rows_; ++k) {
      if (ThreadGroup::thread_index() == 0) make_reflector(a[k], k);
      ThreadGroup::barrier();
      for_each_in_group<ThreadGroup>(k + 1, rows_, [&](index_t i) { apply_reflector(a[i], a[k], k); });
    }
    basis.fill([](index_t i, index_t j) { return i == j; });
    for_each_in_group<ThreadGroup>(0, rows_, [&](index_t i) {
      for (index_t k = i; k >= 0; --k) apply_reflector(basis[i], a[k], k);
    });
  }

 private:
  struct pivot_choice {
    index_t row, column;
    bool vanishes;  // it is 0 within its rounding error, so the matrix is singular
  };

  // Whether all that elimination has left of an element in column k may be its own rounding errors.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool has_cancelled(index_t i, index_t k) const {
    const dense_matrix& a = *this;
    double error = 0;
    for (index_t j = 0; j < k; ++j) error += std::abs(a[i][j] * a[j][k]) * 0x1p-53;
    return std::abs(a[i][k]) <= error * static_cast<double>(min<index_t>(k * k, 64)) && error < HUGE_VAL;
  }

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS pivot_choice row_pivot(index_t k, index_t end) const {
    const dense_matrix& a = *this;
    pivot_choice best{.row = k, .column = k, .vanishes = true};
    for (index_t i = k; i < end; ++i) {
      if ((best.vanishes || std::abs(a[i][k]) > std::abs(a[best.row][k])) && !has_cancelled(i, k))
        best = {.row = i, .column = k, .vanishes = false};
    }
    return best;
  }

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS pivot_choice rook_pivot(index_t k) const {
    const dense_matrix& a = *this;
    index_t row = k, column = k;
    for (index_t searched = -1; searched != column;) {
      searched = column;
      for (index_t i = k; i < rows_; ++i) row = std::abs(a[i][column]) > std::abs(a[row][column]) ? i : row;
      for (index_t j = k; j < rows_; ++j) column = std::abs(a[row][j]) > std::abs(a[row][column]) ? j : column;
    }
    return {.row = row, .column = column, .vanishes = a[row][column] == 0};
  }

  WEFT_DETAIL_IN_KERNELS void subtract_multiple(double* row, double factor, const double* other, index_t first) const {
    for (index_t j = first; j < columns_; ++j) row[j] -= factor * other[j];
  }

  // Scales v from element k on, so that I - v v' maps the original v onto axis k.
  WEFT_DETAIL_IN_KERNELS void make_reflector(double* v, index_t k) const {
    double largest = 0;
    for (index_t j = k + 1; j < columns_; ++j) largest = std::abs(v[j]) <= largest ? largest : std::abs(v[j]);
    if (largest == 0) {
      v[k] = 0;
      return;
    }
    largest = max(largest, std::abs(v[k]));
    double squares = 0;
    for (index_t j = k; j < columns_; ++j) v[j] /= largest, squares += v[j] * v[j];
    const double length = v[k] < 0 ? -std::sqrt(squares) : std::sqrt(squares);
    v[k] += length;
    const double scale = 1 / std::sqrt(length * v[k]);
    for (index_t j = k; j < columns_; ++j) v[j] *= scale;
  }

  WEFT_DETAIL_IN_KERNELS void apply_reflector(double* x, const double* v, index_t k) const {
    double projection = 0;
    for (index_t j = k; j < columns_; ++j) projection += v[j] * x[j];
    subtract_multiple(x, projection, v, k);
  }

  double* elements_;
  index_t rows_, columns_;
};

}  // namespace weft::detail
