// Orthonormalization by Householder reflections. All threads of a routine's group call it together.
#pragma once

#include <cmath>
#include <weft/ops/linalg/detail/dense_matrix.hpp>

namespace weft::detail {

// The most reflections that are applied together.
inline constexpr index_t reflection_block = 32;

// In doubles.
constexpr index_t householder_workspace(index_t columns) {
  return 2 * panel_width + min(columns, reflection_block) * (padded_length(reflection_block) + padded_length(columns));
}

// Column k of the matrix becomes, from row k on, the vector v of the reflection I - 2 v v' / v'v. R is not kept.
template <class ThreadGroup> class householder {
  using matrix = dense_matrix<ThreadGroup>;
  using doubles = typename matrix::doubles;
  using vector = typename matrix::vector;

 public:
  WEFT_DETAIL_IN_KERNELS householder(const matrix& a, double* workspace)
      : a_(a), dots_(workspace), scales_(workspace + panel_width), products_(workspace + 2 * panel_width) {}

  // Scales columns by powers of two, so that no sum of squares overflows. That does not change the basis.
  WEFT_DETAIL_IN_KERNELS void moderate_columns() const {
    a_.for_each_register([a = a_](index_t j) {
      vector largest{};
      for (index_t i = 0; i < a.rows; ++i) {
        const vector magnitude = doubles::abs(doubles::load(a[i] + j));
        largest = magnitude > largest ? magnitude : largest;
      }
      const vector if_not_large = largest < 0x1p-200 ? doubles::splat(0x1p600) : doubles::splat(1);
      const vector factor = largest > 0x1p200 ? doubles::splat(0x1p-600) : if_not_large;
      for (index_t i = 0; i < a.rows; ++i) doubles::store(a[i] + j, doubles::load(a[i] + j) * factor);
    });
  }

  // Writes Q, with LAPACK's signs. It has the matrix's shape, which is at least as high as it is wide.
  WEFT_DETAIL_IN_KERNELS void orthonormalize(const matrix& basis) const {
    const index_t n = a_.columns;
    for (index_t first = 0; first < n; first += panel_width) {
      const index_t end = min(first + panel_width, n);
      for (index_t k = first; k < end; ++k) factor_column(k, a_.block(0, a_.rows, first, end));
      if (end == n) break;
      const index_t half = min(completed_half(end), reflection_block);
      reflect_later_columns(end - half, end, half == reflection_block ? n : min(end + half, n));
    }
    basis.set_diagonal_matrix(1);
    if (n <= panel_width && n * a_.rows <= 256) {  // too small to repay a block
      for (index_t k = n - 1; k >= 0; --k) {
        project(k, basis);
        reflect(k, a_[k][k], scales_[k], basis, k);
      }
    } else {
      for (index_t first = (n - 1) / reflection_block * reflection_block; first >= 0; first -= reflection_block)
        reflect_basis(first, min(first + reflection_block, n), basis);
    }
  }

 private:
  // The dot products of column k with a panel's columns, below row k, and negated.
  WEFT_DETAIL_IN_KERNELS void project(index_t k, matrix panel) const {
    panel.for_each_register([=, a = a_, dots = dots_](index_t j) {
      const auto with_row = [&](vector sum, index_t i) {
        return doubles::subtract_product(sum, doubles::splat(a[i][k]), doubles::load(panel[i] + j));
      };
      vector first{}, second{}, third{}, fourth{};  // independent, to hide the latency
      index_t i = k + 1;
      for (; i + 4 <= a.rows; i += 4) {
        first = with_row(first, i), second = with_row(second, i + 1);
        third = with_row(third, i + 2), fourth = with_row(fourth, i + 3);
      }
      for (; i < a.rows; ++i) first = with_row(first, i);
      doubles::store(dots + j, (first + second) + (third + fourth));
    });
  }

  // After `project`, applies reflection k to a panel's columns from `first` on. v begins with `head`, and `scale` is
  // 2 / v'v.
  WEFT_DETAIL_IN_KERNELS void reflect(index_t k, double head, double scale, matrix panel, index_t first) const {
    panel.for_each_register([=, dots = dots_](index_t j) {
      const vector top = doubles::load(panel[k] + j);
      const vector dot = -doubles::subtract_product(doubles::load(dots + j), doubles::splat(head), top);
      const vector amounts = matrix::columns_from(j, first) >= 0 ? dot * scale : vector{};
      doubles::store(panel[k] + j, doubles::subtract_product(top, doubles::splat(head), amounts));
      doubles::store(dots + j, amounts);
    });
    for_each_in_group<ThreadGroup>(k + 1, a_.rows, [=, a = a_, amounts = dots_](index_t i) {
      const vector v = doubles::splat(a[i][k]);
      for (index_t j = 0; j < panel_width && j < panel.columns; j += matrix::lanes)
        doubles::store(panel[i] + j,
                       doubles::subtract_product(doubles::load(panel[i] + j), v, doubles::load(amounts + j)));
    });
  }

  // Scales column k from row k on, if its squares may have underflowed. Returns false if it is 0 below that row.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS bool magnify(index_t k) const {
    double largest = 0;
    for (index_t i = k + 1; i < a_.rows; ++i) largest = max(largest, std::abs(a_[i][k]));
    const double divisor = max(largest, std::abs(a_[k][k]));
    ThreadGroup::barrier();
    for_each_in_group<ThreadGroup>(k, largest == 0 ? k : a_.rows, [&](index_t i) { a_[i][k] /= divisor; });
    return largest != 0;
  }

  // Makes reflection k, which maps its column onto axis k, and applies it to the rest of its panel.
  WEFT_DETAIL_IN_KERNELS void factor_column(index_t k, const matrix& panel) const {
    const index_t place = k % panel_width;
    project(k, panel);
    bool reflects = true;
    if (-dots_[place] < 0x1p-400) {
      reflects = magnify(k);
      if (reflects) project(k, panel);
    }
    double head = 0, scale = 0;
    if (reflects) {
      const double x = a_[k][k], norm = std::sqrt(x * x - dots_[place]), length = x < 0 ? -norm : norm;
      head = x + length;
      scale = 1 / (length * head);
      ThreadGroup::barrier();
      reflect(k, head, scale, panel, place + 1);
    }
    for_each_in_group<ThreadGroup>(0, 1, [&](index_t) { a_[k][k] = head, scales_[place] = scale; });
  }

  // The matrix V of the reflections [first, end), from row `first` on.
  [[nodiscard]] WEFT_DETAIL_IN_KERNELS matrix reflectors(index_t first, index_t end) const {
    const matrix top = a_.block(first, end, first, end);
    top.fill(
        [top](index_t i, index_t j) { return matrix::columns_from(j, i) > 0 ? vector{} : doubles::load(top[i] + j); });
    return a_.block(first, a_.rows, first, end);
  }

  // Reflections in a row take V T V' X from X, where the inverse of T is a triangle of V'V with its diagonal halved
  // (Puglisi, 1992). This is given -V'V and -V'X.
  WEFT_DETAIL_IN_KERNELS static void reflect_together(const matrix& v, triangle order, const matrix& gram,
                                                      const matrix& dots, const matrix& x) {
    for_each_in_group<ThreadGroup>(0, gram.rows, [&](index_t k) { gram[k][k] = gram[k][k] == 0 ? 1 : gram[k][k] / 2; });
    gram.solve(order, dots);
    x.subtract_product(v, dots);
  }

  WEFT_DETAIL_IN_KERNELS void reflect_later_columns(index_t first, index_t end, index_t stop) const {
    const index_t count = end - first;
    const matrix v = reflectors(first, end), products = matrix::at(products_, count, stop - first);
    products.set_diagonal_matrix(0);
    products.subtract_product(v, a_.block(first, a_.rows, first, stop), true);
    reflect_together(v, triangle::lower, products.block(0, count, 0, count),
                     products.block(0, count, count, products.columns), a_.block(first, a_.rows, end, stop));
  }

  // The basis has had only the later reflections, so its rows and columns before `end` are still the identity's.
  WEFT_DETAIL_IN_KERNELS void reflect_basis(index_t first, index_t end, const matrix& basis) const {
    const index_t count = end - first, m = a_.rows, n = a_.columns;
    const matrix v = reflectors(first, end), gram = matrix::at(products_, count, count);
    const matrix dots = matrix::at(gram[count], count, n - first);
    gram.set_diagonal_matrix(0);
    gram.subtract_product(v, v, true);
    dots.set_diagonal_matrix(0);
    for_each_in_group<ThreadGroup>(0, count, [&](index_t i) {
      for (index_t j = i; j < count; ++j) dots[i][j] = -v[j][i];
    });
    dots.block(0, count, count, dots.columns)
        .subtract_product(a_.block(end, m, first, end), basis.block(end, m, end, n), true);
    reflect_together(v, triangle::upper, gram, dots, basis.block(first, m, first, n));
  }

  matrix a_;
  double* dots_;      // one for each column of a panel
  double* scales_;    // of the latest panel's reflections
  double* products_;  // of a block of reflections
};

}  // namespace weft::detail
