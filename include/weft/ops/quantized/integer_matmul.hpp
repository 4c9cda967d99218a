/// @file
/// The exact product of matrices of bytes.
#pragma once

#include <cstdint>
#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/quantized/detail/byte_product.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(integer_matmul)

template <class X> inline constexpr bool is_of_bytes =
    std::is_same_v<dtype_of<X>, std::uint8_t> || std::is_same_v<dtype_of<X>, std::int8_t>;

// A zero point for each element of Shape.
template <class Shape> struct zero_points_rule : integer_matmul_name {
  static constexpr domain accepts = domain::integer;

  template <class X> static constexpr auto build(X x) {
    if constexpr (!broadcasts_to(value_of<shape_of<X>>, value_of<Shape>)) {
      return diagnose<integer_matmul_name, diagnostic::broadcast, shape_of<X>, Shape>();
    } else {
      return broadcast_unchecked<Shape>(conform<integer_matmul_name, Shape, true>(cast_op<std::int32_t>::build(x)));
    }
  }
};

// Unchecked: [m, k] by [k, n], with zero points [m] and [n].
template <class A, class B> constexpr auto byte_product(A a, B b, auto a_zeros, auto b_zeros) {
  using multiply = byte_product_routine<dtype_of<B>>;
  constexpr auto m = axis_of<shape_of<A>, 0>();
  constexpr auto k = axis_of<shape_of<B>, 0>();
  constexpr auto n = axis_of<shape_of<B>, 1>();
  constexpr index_t words = byte_row_words(bound_of(extent_of(k)));
  constexpr index_t item_rows = multiply::item_rows, item_columns = multiply::item_columns;
  constexpr auto row_words = product<words>;
  constexpr auto down = extent_divided_up<m, item_rows>();
  constexpr auto across = extent_divided_up<n, item_columns>();
  constexpr auto items = product<down, across>;
  const auto rows = run_routine<byte_rows_routine<dtype_of<A>>, std::int32_t, shape<m, row_words>, m, k>(a, a_zeros);
  return run_routine<multiply, std::int32_t, shape<m, n>, items, m, n, k>(rows, b, b_zeros);
}

}  // namespace detail

/// Multiplies matrices of bytes exactly, as ONNX's MatMulInteger does. A sum that does not fit wraps around.
/// @param a `uint8` or `int8`, [..., m, k]
/// @param b `uint8` or `int8`, [k, n], with a static `k`
/// @param a_zero integers that broadcast to [..., m], which are first subtracted from the rows of `a`
/// @param b_zero integers that broadcast to [n], which are first subtracted from the columns of `b`
/// @return `int32`, [..., m, n]
/// @refuses other element types or ranks, unequal `k`, a run-time `k` in `b`, zero points that do not broadcast
/// @throws weft::error if run-time extents that must be equal differ
template <symbolic A, symbolic B, symbolic AZero = detail::zero_literal, symbolic BZero = detail::zero_literal>
constexpr auto integer_matmul(A a, B b, AZero a_zero = {}, BZero b_zero = {}) {
  using namespace detail;
  using a_shape = shape_of<A>;
  using b_shape = shape_of<B>;
  constexpr int last = a_shape::rank - 1;
  if constexpr (any_invalid<A, B>) {
    return invalid{};
  } else if constexpr (!is_of_bytes<A> || !is_of_bytes<B>) {
    WEFT_DETAIL_DIAGNOSE("integer_matmul: both operands must be uint8 or int8", dtype_of<A>, dtype_of<B>);
  } else if constexpr (last < 1 || b_shape::rank != 2) {
    return diagnose<integer_matmul_name, diagnostic::rank, a_shape, b_shape>();
  } else if constexpr (!is_static(value_of<b_shape>.axes[0])) {
    return diagnose<integer_matmul_name, diagnostic::needs_static, b_shape>();
  } else if constexpr (compare_axes(value_of<a_shape>.axes[last], value_of<b_shape>.axes[0]) == equality::impossible) {
    WEFT_DETAIL_DIAGNOSE("integer_matmul: the left operand needs as many columns as the right one has rows", a_shape,
                         b_shape);
  } else {
    const auto a_zeros = call<zero_points_rule<subshape<a_shape, 0, last>>>(a_zero);
    const auto b_zeros = call<zero_points_rule<subshape<b_shape, 1, 2>>>(b_zero);
    if constexpr (any_invalid<decltype(a_zeros), decltype(b_zeros)>) {
      return invalid{};
    } else {
      const auto rows = conform<integer_matmul_name, spliced<a_shape, last, last + 1, subshape<b_shape, 0, 1>>>(a);
      return reshape_to<spliced<a_shape, last, last + 1, subshape<b_shape, 1, 2>>>(
          byte_product(merge_axes<0, last>(rows), b, merge_axes<0, last>(a_zeros), b_zeros));
    }
  }
}

}  // namespace weft
