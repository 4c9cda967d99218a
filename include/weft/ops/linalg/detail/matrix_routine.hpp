// What the functions of the matrices in the last two axes share.
#pragma once

#include <weft/ops/linalg/detail/factoring.hpp>
#include <weft/ops/shape/detail/interior_pad.hpp>

namespace weft::detail {

template <class Self, class T> struct matrix_routine : routine<Self> {
  static constexpr hash_t attribute = static_cast<hash_t>(dtype_code<T>);
  static constexpr unsigned differentiable = 1;
  static constexpr index_t scratch_bytes(const routine_item& item) { return 16 * item.rows * item.columns; }

  template <class Result = T, class Shape = void, class X> static constexpr auto of(X x) {
    constexpr int rank = shape_of<X>::rank;
    constexpr auto items = count_of<shape_of<X>, 0, rank - 2>();
    constexpr auto rows = axis_of<shape_of<X>, rank - 2>();
    constexpr auto columns = axis_of<shape_of<X>, rank - 1>();
    return run_routine<Self, Result, std::conditional_t<std::is_void_v<Shape>, shape_of<X>, Shape>, items, rows,
                       columns>(x);
  }

  // The item's square matrix, with `extra` columns of the identity after it.
  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static dense_matrix<ThreadGroup> load(const routine_item& item,
                                                                                            const T* all,
                                                                                            index_t extra = 0) {
    const index_t n = item.rows;
    const dense_matrix<ThreadGroup> a(item.scratch_as<double>(), n, n + extra);
    a.fill([&](index_t i, index_t j) { return j < n ? all[(item.number * n + i) * n + j] : T(j - n == i); });
    return a;
  }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void store(const routine_item& item, T* all, auto element) {
    for_each_in_group<ThreadGroup>(0, item.rows, [&](index_t i) {
      for (index_t j = 0; j < item.columns; ++j)
        all[(item.number * item.rows + i) * item.columns + j] = static_cast<T>(element(i, j));
    });
  }
};

template <class Self> struct square_matrix_rule : rule {
  static constexpr domain accepts = domain::floating;
  static constexpr const char* failure = "the matrix is not invertible";

  template <class X> static constexpr auto build(X x) {
    using from = shape_of<X>;
    if constexpr (from::rank < 2) {
      return diagnose<Self, diagnostic::rank, from>();
    } else if constexpr (compare_axes(value_of<from>.axes[from::rank - 2], value_of<from>.axes[from::rank - 1]) ==
                         equality::impossible) {
      return diagnose<Self, diagnostic::not_square, from>();
    } else {
      constexpr auto rows = axis_of<from, from::rank - 2>();
      return Self::of(conform<Self, with_axis<from, from::rank - 1, rows>>(x));
    }
  }
};

}  // namespace weft::detail
