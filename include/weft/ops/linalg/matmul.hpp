/// @file
/// The matrix product.
#pragma once

#include <weft/ops/shape/fill.hpp>
#include <weft/ops/shape/transpose.hpp>

namespace weft {
namespace detail {

// The gemm primitive, unchecked: [batch..., m, k] by [batch..., k, n].
struct contract_op {
  static constexpr operation describe() { return {.kind = op_kind::contract, .name = "matmul", .differentiable = 3}; }

  template <class Shape, class A> static constexpr auto into(A a, auto b) {
    if constexpr (std::is_same_v<dtype_of<A>, std::int8_t>) {  // which wraps around to the same sums
      using wide = cast_op<std::int32_t>;
      return cast_op<std::int8_t>::build(make<contract_op, std::int32_t, Shape>(wide::build(a), wide::build(b)));
    } else {
      return make<contract_op, dtype_of<A>, Shape>(a, b);
    }
  }

  template <int I, class A, class B> static constexpr auto gradient(auto g, auto, A a, B b) {
    if constexpr (I == 0) {
      return into<shape_of<A>>(g, matrix_transpose_rule::build(b));
    } else {
      return into<shape_of<B>>(matrix_transpose_rule::build(a), g);
    }
  }
};

struct matmul_rule : rule {
  WEFT_DETAIL_NAMED("matmul")
  static constexpr domain accepts = domain::signed_numeric;

  template <class Shape> using batch_of = subshape<Shape, 0, Shape::rank - 2>;

  template <class Shape, class X> static constexpr auto broadcast_operand(X x) {
    return broadcast_unchecked<Shape>(conform<matmul_rule, Shape, true>(x));
  }

  template <class A, class B> static constexpr auto multiply(A a, B b) {
    using a_shape = shape_of<A>;
    using b_shape = shape_of<B>;
    constexpr auto m = axis_of<a_shape, a_shape::rank - 2>();
    constexpr auto k = axis_of<a_shape, a_shape::rank - 1>();
    constexpr auto n = axis_of<b_shape, b_shape::rank - 1>();
    const auto conformed_b = conform<matmul_rule, spliced<b_shape, b_shape::rank - 2, b_shape::rank - 1, shape<k>>>(b);
    if constexpr (b_shape::rank == 2) {
      // The batch axes of a merge into m, so that the gradient of b is one gemm too.
      constexpr auto merged_m = count_of<a_shape, 0, a_shape::rank - 1>();
      const auto flat = contract_op::into<shape<merged_m, n>>(reshape_to<shape<merged_m, k>>(a), conformed_b);
      return reshape_to<spliced<a_shape, a_shape::rank - 1, a_shape::rank, shape<n>>>(flat);
    } else {
      using batch = spelled_shape<broadcast_of<batch_of<a_shape>, batch_of<b_shape>>>;
      return contract_op::into<spliced<shape<m, n>, 0, 0, batch>>(
          broadcast_operand<spliced<shape<m, k>, 0, 0, batch>>(a),
          broadcast_operand<spliced<shape<k, n>, 0, 0, batch>>(conformed_b));
    }
  }

  template <class A, class B> static constexpr auto build(A a, B b) {
    using a_shape = shape_of<A>;
    using b_shape = shape_of<B>;
    if constexpr (a_shape::rank < 2 || b_shape::rank < 2) {
      WEFT_DETAIL_DIAGNOSE("matmul: both operands need rank 2 or more", a_shape, b_shape);
    } else if constexpr (compare_axes(value_of<a_shape>.axes[a_shape::rank - 1],
                                      value_of<b_shape>.axes[b_shape::rank - 2]) == equality::impossible) {
      WEFT_DETAIL_DIAGNOSE("matmul: the left operand needs as many columns as the right one has rows", a_shape,
                           b_shape);
    } else if constexpr (!broadcast_of<batch_of<a_shape>, batch_of<b_shape>>::possible) {
      WEFT_DETAIL_DIAGNOSE("matmul: the axes before the last two must broadcast", a_shape, b_shape);
    } else {
      return multiply(a, b);
    }
  }
};

}  // namespace detail

/// Multiplies the matrices in the last two axes. An operand from matrix_transpose() costs no pass of its own.
/// @param a [..., m, k]
/// @param b [..., k, n]. The leading axes broadcast with those of `a`.
/// @return [..., m, n]
/// @refuses a rank below 2, unequal `k`, leading axes that do not broadcast, `bool`, `uint8`
/// @throws weft::error if run-time extents that must be equal differ
template <tensor_operand A, tensor_operand B> constexpr auto matmul(A&& a, B&& b) {
  return detail::call<detail::matmul_rule>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

}  // namespace weft
