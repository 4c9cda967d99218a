// Gaussian elimination. All threads of a routine's group call each function together, and it ends at a barrier.
#pragma once

#include <cmath>
#include <cstdint>
#include <weft/ops/linalg/detail/dense_matrix.hpp>

namespace weft::detail {

// One step with the pivot a[k][k], which updates only the columns before `end`.
template <class ThreadGroup>
WEFT_DETAIL_IN_KERNELS void eliminate_column(dense_matrix<ThreadGroup> a, index_t k, index_t end) {
  using doubles = typename ThreadGroup::doubles;
  using vector = typename doubles::vector;
  const index_t first = k - k % doubles::lanes;
  const double* const pivots = a[k];
  const double pivot = pivots[k];
  const vector offsets = a.columns_from(first, k), first_pivots = doubles::load(pivots + first);
  for_each_in_group<ThreadGroup>(k + 1, a.rows, [=](index_t i) {
    double* const row = a[i];
    const vector factor = doubles::splat(row[k] / pivot), x = doubles::load(row + first);
    const vector unchanged = offsets == 0 ? factor : x;
    doubles::store(row + first, offsets > 0 ? doubles::subtract_product(x, factor, first_pivots) : unchanged);
    for (index_t j = first + doubles::lanes; j < end; j += doubles::lanes)
      doubles::store(row + j, doubles::subtract_product(doubles::load(row + j), factor, doubles::load(pivots + j)));
  });
}

// Leaves L below the diagonal and U on and above it. A pivot that is 0 within its rounding error becomes 0, with the
// rest of its column.
template <class ThreadGroup> class elimination {
  using matrix = dense_matrix<ThreadGroup>;
  using doubles = typename matrix::doubles;
  using vector = typename matrix::vector;

 public:
  // `order` has room for a number for each row.
  WEFT_DETAIL_IN_KERNELS elimination(const matrix& a, index_t* order) : a_(a), order_(order) {
    for_each_in_group<ThreadGroup>(0, a.rows, [order](index_t i) { order[i] = i; });
  }

  // The sign of all exchanges.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS double sign() const { return exchanges_ % 2 == 0 ? 1 : -1; }
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool is_singular() const { return is_singular_; }

  // Each pivot is the largest in its column. `order` tells where each row came from.
  WEFT_DETAIL_IN_KERNELS void with_partial_pivoting() {
    const index_t n = a_.rows;
    for (index_t first = 0; first < n; first += panel_width) {
      const index_t end = min(first + panel_width, n);
      for (index_t k = first; k < end; ++k) {
        const index_t row = pivot_row(k);
        ThreadGroup::barrier();  // all have found the same pivot
        if (row == none) {
          is_singular_ = true;
          for_each_in_group<ThreadGroup>(k, n, [&](index_t i) { a_[i][k] = 0; });
        } else {
          if (ThreadGroup::thread_index() == 0) swap_values(order_[k], order_[row]);
          exchange_rows(k, row);
          eliminate_column(a_, k, end);
        }
      }
      if (end == n) break;
      const index_t start = end - completed_half(end), stop = min(end + completed_half(end), n);
      const matrix upper = a_.block(start, end, end, stop);
      a_.block(start, end, start, end).solve(triangle::unit_lower, upper);
      a_.block(end, n, end, stop).subtract_product(a_.block(end, n, start, end), upper);
    }
  }

  // Each pivot is the largest in its row and in its column, so if it is 0, all of those are. `order` tells where each
  // column came from. The columns beyond the square are right-hand sides.
  WEFT_DETAIL_IN_KERNELS void with_rook_pivoting() {
    const matrix& a = a_;
    for (index_t k = 0; k < a.rows; ++k) {
      index_t row = k, column = k;
      for (index_t searched = none; searched != column;) {
        searched = column;
        for (index_t i = k; i < a.rows; ++i) row = std::abs(a[i][column]) > std::abs(a[row][column]) ? i : row;
        for (index_t j = k; j < a.rows; ++j) column = std::abs(a[row][j]) > std::abs(a[row][column]) ? j : column;
      }
      ThreadGroup::barrier();  // all have found the same pivot
      if (ThreadGroup::thread_index() == 0) swap_values(order_[k], order_[column]);
      exchange_rows(k, row);
      exchanges_ += column != k ? 1 : 0;
      for_each_in_group<ThreadGroup>(0, a.rows, [&](index_t i) { swap_values(a[i][k], a[i][column]); });
      if (a[k][k] != 0) eliminate_column(a_, k, a.columns);
    }
  }

 private:
  // Whether all that elimination has left of an element in column k may be its own rounding errors.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool has_cancelled(index_t i, index_t k) const {
    double error = 0;
    for (index_t j = 0; j < k; ++j) error += std::abs(a_[i][j] * a_[j][k]) * 0x1p-53;
    return std::abs(a_[i][k]) <= error * static_cast<double>(min<index_t>(k * k, 64)) && error < HUGE_VAL;
  }

  // That of the largest element that has not cancelled, or none.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS index_t pivot_row(index_t k) const {
    index_t best = k;
    double largest = std::abs(a_[k][k]);
    for (index_t i = k + 1; i < a_.rows; ++i) {
      const double magnitude = std::abs(a_[i][k]);
      if (magnitude > largest) largest = magnitude, best = i;
    }
    if (!has_cancelled(best, k)) return best;
    best = none;
    for (index_t i = k; i < a_.rows; ++i) {
      if ((best == none || std::abs(a_[i][k]) > std::abs(a_[best][k])) && !has_cancelled(i, k)) best = i;
    }
    return best;
  }

  WEFT_DETAIL_IN_KERNELS void exchange_rows(index_t k, index_t row) {
    exchanges_ += row != k ? 1 : 0;
    a_.for_each_register([upper = a_[k], lower = a_[row]](index_t j) {
      const vector x = doubles::load(upper + j), y = doubles::load(lower + j);
      doubles::store(upper + j, y);
      doubles::store(lower + j, x);
    });
  }

  matrix a_;
  index_t* order_;
  index_t exchanges_ = 0;
  bool is_singular_ = false;
};

}  // namespace weft::detail
