// Shorthands for the gradients of matrix functions.
#pragma once

#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/shape/diagonal.hpp>

namespace weft::detail {

constexpr auto matmul_of(auto a, auto b) { return matmul_rule::build(a, b); }
constexpr auto transposed(auto x) { return matrix_transpose_rule::build(x); }
constexpr auto upper_triangle(auto x) { return band_part_rule<0, -1>::build(x); }
template <class X> constexpr auto strict_lower_triangle(X x) {
  return weft::where(diagonal_offsets<shape_of<X>>() < zero, x, zero);
}

}  // namespace weft::detail
