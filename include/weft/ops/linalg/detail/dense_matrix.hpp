// A matrix of doubles in a routine's scratch memory, with products and triangular solves. All threads of the routine's
// group call each member that writes together, and it ends at a barrier.
#pragma once

#include <cstdint>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail {

// The columns that are factored one by one. The widest register holds as many.
inline constexpr index_t panel_width = 8;

// An odd number of cache lines, so that the elements of a column do not compete for a few sets of the cache.
WEFT_HOST_DEVICE constexpr index_t padded_length(index_t columns) {
  return round_up(columns, panel_width) | panel_width;
}

// Blocked algorithms here halve their range recursively, but as a loop. When the panels before `end` are done, this is
// the length of the first half that they have just completed, which then updates the second half.
WEFT_HOST_DEVICE constexpr index_t completed_half(index_t end) { return end & -end; }

enum class triangle : std::uint8_t {
  unit_lower,            // with ones for its diagonal
  unit_lower_and_lower,  // the same, and the right-hand sides are a lower triangle too
  lower,
  upper,
};

// Rows are read and written in whole registers. So a block begins at a multiple of `panel_width` columns, and ends at
// one or with the matrix.
template <class ThreadGroup> struct dense_matrix {
  using doubles = typename ThreadGroup::doubles;
  using vector = typename doubles::vector;
  static constexpr int lanes = doubles::lanes;

  double* elements;
  index_t rows, columns, stride;

  // It takes rows * padded_length(columns) doubles, so the next one may begin at its row `rows`.
  WEFT_DETAIL_IN_KERNELS static dense_matrix at(double* memory, index_t rows, index_t columns) {
    return {memory, rows, columns, padded_length(columns)};
  }

  WEFT_DETAIL_IN_KERNELS double* operator[](index_t row) const { return elements + row * stride; }

  [[nodiscard]] WEFT_DETAIL_IN_KERNELS dense_matrix block(index_t first_row, index_t end_row, index_t first_column,
                                                          index_t end_column) const {
    return {(*this)[first_row] + first_column, end_row - first_row, end_column - first_column, stride};
  }

  // Shares visit(column) among the threads, for the first column of each register of a row.
  template <class Visit> WEFT_DETAIL_IN_KERNELS void for_each_register(Visit visit) const {
    for_each_in_group<ThreadGroup>(0, divide_up<index_t>(columns, lanes), [&](index_t i) { visit(i * lanes); });
  }

  // Each lane's column, less `origin`.
  WEFT_DETAIL_IN_KERNELS static vector columns_from(index_t column, index_t origin) {
    return doubles::lane_numbers() + static_cast<double>(column - origin);
  }

  // make(row, column) gives the register that begins there.
  template <class Make> WEFT_DETAIL_IN_KERNELS void fill(Make make) const {
    for_each_in_group<ThreadGroup>(0, rows, [a = *this, make](index_t i) {
      for (index_t j = 0; j < a.columns; j += lanes) doubles::store(a[i] + j, make(i, j));
    });
  }

  WEFT_DETAIL_IN_KERNELS void set_diagonal_matrix(double value) const {
    fill([value](index_t i, index_t j) { return columns_from(j, i) == 0 ? doubles::splat(value) : vector{}; });
  }

  // From and to a row-major array of this shape.
  template <class T> WEFT_DETAIL_IN_KERNELS void load(const T* from) const {
    fill([from, length = columns](index_t i, index_t j) {
      return doubles::load_converted(from + i * length + j, static_cast<int>(min<index_t>(length - j, lanes)));
    });
  }

  template <class T> WEFT_DETAIL_IN_KERNELS void store(T* to) const {
    for_each_in_group<ThreadGroup>(0, rows, [a = *this, to](index_t i) {
      for (index_t j = 0; j < a.columns; j += lanes) {
        doubles::store_converted(to + i * a.columns + j, doubles::load(a[i] + j),
                                 static_cast<int>(min<index_t>(a.columns - j, lanes)));
      }
    });
  }

  // Subtracts A B, or with `transposed`, A' B.
  WEFT_DETAIL_IN_KERNELS void subtract_product(const dense_matrix& a, const dense_matrix& b,
                                               bool transposed = false) const {
    ThreadGroup::subtract_product({.m = rows,
                                   .n = columns,
                                   .k = b.rows,
                                   .a = a.elements,
                                   .a_row_stride = transposed ? 1 : a.stride,
                                   .a_column_stride = transposed ? a.stride : 1,
                                   .b = b.elements,
                                   .b_stride = b.stride,
                                   .c = elements,
                                   .c_stride = stride});
  }

  // Turns the right-hand sides B into the X for which that triangle of this square matrix, times X, is B.
  WEFT_DETAIL_IN_KERNELS void solve(triangle kind, const dense_matrix& b) const {
    if (kind == triangle::upper) return solve_upper(b);
    for (index_t first = 0; first < rows; first += panel_width) {
      const index_t end = min(first + panel_width, rows);
      const index_t width = kind == triangle::unit_lower_and_lower ? end : b.columns;
      for (index_t i = first; i < end; ++i)
        substitute(i, first, i, kind == triangle::lower, b.block(0, rows, 0, width));
      if (end == rows) break;
      const index_t half = completed_half(end), stop = min(end + half, rows);
      b.block(end, stop, 0, width)
          .subtract_product(block(end, stop, end - half, end), b.block(end - half, end, 0, width));
    }
  }

 private:
  WEFT_DETAIL_IN_KERNELS void solve_upper(const dense_matrix& b) const {
    for (index_t end = rows; end > 0; end -= panel_width) {
      const index_t first = max<index_t>(end - panel_width, 0);
      for (index_t i = end - 1; i >= first; --i) substitute(i, i + 1, end, true, b);
      if (first == 0) break;
      const index_t half = completed_half(rows - first), start = max<index_t>(first - half, 0);
      b.block(start, first, 0, b.columns)
          .subtract_product(block(start, first, first, first + half), b.block(first, first + half, 0, b.columns));
    }
  }

  // Solves row i of B, given its rows [first, end).
  WEFT_DETAIL_IN_KERNELS void substitute(index_t i, index_t first, index_t end, bool divides, dense_matrix b) const {
    b.for_each_register([=, factors = (*this)[i]](index_t column) {
      vector x = doubles::load(b[i] + column);
      for (index_t j = first; j < end; ++j)
        x = doubles::subtract_product(x, doubles::splat(factors[j]), doubles::load(b[j] + column));
      if (divides) x /= factors[i];
      doubles::store(b[i] + column, x);
    });
  }
};

}  // namespace weft::detail
