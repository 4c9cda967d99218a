#pragma once

#include <weft/ops/shape/fill.hpp>
#include <weft/ops/shape/transpose.hpp>

namespace weft {
namespace detail {

// [batch..., m, k] by [batch..., k, n].
struct contract_op {
  static constexpr operation describe() { return {.kind = op_kind::contract, .name = "matmul", .differentiable = 3}; }

  template <class Shape, class A> static constexpr auto into(A a, auto b) {
    return make<contract_op, dtype_of<A>, Shape>(a, b);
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

  template <class Shape, class X> static constexpr auto fitted(X x) {
    return spread_to<Shape>(conform<matmul_rule, Shape, true>(x));
  }

  template <class A, class B> static constexpr auto multiply(A a, B b) {
    using left = shape_of<A>;
    using right = shape_of<B>;
    constexpr auto rows = axis_of<left, left::rank - 2>();
    constexpr auto depth = axis_of<left, left::rank - 1>();
    constexpr auto columns = axis_of<right, right::rank - 1>();
    const auto deep = conform<matmul_rule, spliced<right, right::rank - 2, right::rank - 1, shape<depth>>>(b);
    if constexpr (right::rank == 2) {
      // One product over all rows, so that the gradient of b is one product too.
      constexpr auto all_rows = count_of<left, 0, left::rank - 1>();
      const auto flat = contract_op::into<shape<all_rows, columns>>(reshape_to<shape<all_rows, depth>>(a), deep);
      return reshape_to<spliced<left, left::rank - 1, left::rank, shape<columns>>>(flat);
    } else {
      using batch = spelled_shape<broadcast_of<batch_of<left>, batch_of<right>>>;
      return contract_op::into<spliced<shape<rows, columns>, 0, 0, batch>>(
          fitted<spliced<shape<rows, depth>, 0, 0, batch>>(a),
          fitted<spliced<shape<depth, columns>, 0, 0, batch>>(deep));
    }
  }

  template <class A, class B> static constexpr auto build(A a, B b) {
    using left = shape_of<A>;
    using right = shape_of<B>;
    if constexpr (left::rank < 2 || right::rank < 2) {
      WEFT_DETAIL_DIAGNOSE("matmul: both operands need rank 2 or more", left, right);
    } else if constexpr (compare_axes(value_of<left>.axes[left::rank - 1], value_of<right>.axes[right::rank - 2]) ==
                         equality::impossible) {
      WEFT_DETAIL_DIAGNOSE("matmul: the left operand needs as many columns as the right one has rows", left, right);
    } else if constexpr (!broadcast_of<batch_of<left>, batch_of<right>>::possible) {
      WEFT_DETAIL_DIAGNOSE("matmul: the axes before the last two must broadcast", left, right);
    } else {
      return multiply(a, b);
    }
  }
};

}  // namespace detail

// Multiplies the last two axes and broadcasts the rest. A transposed operand costs no pass of its own.
template <tensor_operand A, tensor_operand B> constexpr auto matmul(A&& a, B&& b) {
  return detail::call<detail::matmul_rule>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

}  // namespace weft
