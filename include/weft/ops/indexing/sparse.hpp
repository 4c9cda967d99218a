/// @file
/// Sparse tensors in coordinate (COO) form.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/graph/options.hpp>
#include <weft/ops/indexing/scatter_nd.hpp>

namespace weft {
namespace detail {

enum class adjoint_flag : std::uint8_t { a, b };

template <class Shape, class Indices, class Values> struct coo_tensor {
  Indices indices;
  Values values;
};

template <class Shape, bool AdjointA, bool AdjointB> struct sparse_matmul_rule : indexing_rule {
  WEFT_DETAIL_NAMED("sparse_tensor_dense_matmul")
  static constexpr domain accepts = domain::numeric;
  static constexpr int auxiliary = 0;
  static constexpr int row_axis = AdjointA ? 1 : 0;

  template <int Axis> static constexpr auto coordinate(auto indices) {
    constexpr auto limit = axis_of<Shape, Axis>();
    const auto along_axis = slice_index<1, Axis>(indices);
    return with_effects(along_axis, check_indices<sparse_matmul_rule, limit>(along_axis));
  }

  template <class B> static constexpr auto multiply(auto indices, auto values, B b) {
    constexpr auto m = axis_of<Shape, row_axis>();
    constexpr auto k = axis_of<Shape, 1 - row_axis>();
    const auto dense = conform<sparse_matmul_rule, with_axis<shape_of<B>, 0, k>>(b);
    const auto terms = insert_axis<1>(values) * gather_op<0>::build(dense, coordinate<1 - row_axis>(indices));
    return scatter_sum_rows<with_axis<shape_of<B>, 0, m>>(coordinate<row_axis>(indices), terms);
  }

  template <class Indices, class Values, class B> static constexpr auto build(Indices indices, Values values, B b) {
    using indices_shape = spliced<shape<2>, 0, 0, shape_of<Values>>;
    if constexpr (Shape::rank != 2 || shape_of<B>::rank != 2) {
      return diagnose<sparse_matmul_rule, diagnostic::rank, Shape, shape_of<B>>();
    } else if constexpr (shape_of<Values>::rank != 1 || !common_of<shape_of<Indices>, indices_shape>::possible) {
      WEFT_DETAIL_DIAGNOSE("sparse_tensor_dense_matmul: needs n values and indices of the shape [n, 2]",
                           shape_of<Indices>, shape_of<Values>);
    } else if constexpr (compare_axes(value_of<Shape>.axes[1 - row_axis],
                                      value_of<shape_of<B>>.axes[AdjointB ? 1 : 0]) == equality::impossible) {
      return diagnose<sparse_matmul_rule, diagnostic::unequal_paired_axes, Shape, shape_of<B>>();
    } else if constexpr (AdjointB) {
      return multiply(conform<sparse_matmul_rule, indices_shape>(indices), values, matrix_transpose_rule::build(b));
    } else {
      return multiply(conform<sparse_matmul_rule, indices_shape>(indices), values, b);
    }
  }
};

}  // namespace detail

/// For sparse_tensor_dense_matmul(): transposes the sparse operand.
inline constexpr detail::adjoint_flag adjoint_a = detail::adjoint_flag::a;

/// For sparse_tensor_dense_matmul(): transposes the dense operand.
inline constexpr detail::adjoint_flag adjoint_b = detail::adjoint_flag::b;

/// Describes a tensor by its non-zero elements. They may be in any order, and repeated coordinates add up.
/// @tparam Extents the dense shape
/// @param indices [n, rank] integers
/// @param values [n] numbers
/// @return an object with the members `indices` and `values`. The operations that take it check them.
template <extent_argument auto... Extents, tensor_operand Indices, tensor_operand Values>
constexpr auto sparse_tensor(Indices indices, Values values) {
  return detail::coo_tensor<decltype(detail::declared_shape<Extents...>()), Indices, Values>{std::move(indices),
                                                                                             std::move(values)};
}

/// Gives the dense form of a sparse tensor.
/// @param x from sparse_tensor()
/// @refuses indices and values whose shapes disagree
/// @throws weft::error if a coordinate is outside its axis
template <class Shape, class Indices, class Values>
constexpr auto sparse_tensor_to_dense(const detail::coo_tensor<Shape, Indices, Values>& x) {
  return detail::call<detail::scatter_into_zeros<Shape>>(x.indices, x.values);
}

/// Multiplies a sparse matrix by a dense one. Gradients reach `b` and the values of `a`.
/// @tparam Flags `adjoint_a`, `adjoint_b`, both or neither
/// @param a [m, k] from sparse_tensor(), or [k, m] with `adjoint_a`
/// @param b [k, n], or [n, k] with `adjoint_b`
/// @return [m, n]
/// @refuses a rank other than 2, unequal `k`, `bool`
/// @throws weft::error if a coordinate is outside its axis
template <std::same_as<detail::adjoint_flag> auto... Flags, class Shape, class Indices, class Values, tensor_operand B>
constexpr auto sparse_tensor_dense_matmul(const detail::coo_tensor<Shape, Indices, Values>& a, B&& b) {
  constexpr bool transposes_a = detail::has_flag<adjoint_a, Flags...>,
                 transposes_b = detail::has_flag<adjoint_b, Flags...>;
  return detail::call<detail::sparse_matmul_rule<Shape, transposes_a, transposes_b>>(a.indices, a.values,
                                                                                     WEFT_DETAIL_FORWARD(b));
}

}  // namespace weft
