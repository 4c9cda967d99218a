// Tensors that are given by the coordinates and values of their non-zero elements.
#pragma once

#include <utility>
#include <weft/graph/options.hpp>
#include <weft/ops/indexing/gather_nd.hpp>

namespace weft {
namespace detail {

enum class adjoint_flag : std::uint8_t { a, b };

template <class Shape, class Indices, class Values> struct coordinate_list {
  Indices indices;
  Values values;
};

template <class Shape, bool AdjointA, bool AdjointB> struct sparse_matmul_rule : indexing_rule {
  WEFT_DETAIL_NAMED("sparse_tensor_dense_matmul")
  static constexpr domain accepts = domain::numeric;
  static constexpr int auxiliary = 0;
  static constexpr int row = AdjointA ? 1 : 0;

  template <int Axis> static constexpr auto coordinate(auto indices) {
    constexpr auto limit = axis_of<Shape, Axis>();
    const auto own = take_index<1, Axis>(indices);
    return with_effects(own, check_indices<sparse_matmul_rule, limit>(own));
  }

  template <class B> static constexpr auto multiply(auto indices, auto values, B b) {
    constexpr auto rows = axis_of<Shape, row>();
    constexpr auto depth = axis_of<Shape, 1 - row>();
    const auto dense = conform<sparse_matmul_rule, with_axis<shape_of<B>, 0, depth>>(b);
    const auto terms = insert_axis<1>(values) * gather_op<0>::build(dense, coordinate<1 - row>(indices));
    return sum_rows<with_axis<shape_of<B>, 0, rows>>(coordinate<row>(indices), terms);
  }

  template <class I, class V, class B> static constexpr auto build(I indices, V values, B b) {
    using pairs = spliced<shape<2>, 0, 0, shape_of<V>>;
    if constexpr (Shape::rank != 2 || shape_of<B>::rank != 2) {
      return diagnose<sparse_matmul_rule, diagnostic::rank, Shape, shape_of<B>>();
    } else if constexpr (shape_of<V>::rank != 1 || !common_of<shape_of<I>, pairs>::possible) {
      WEFT_DETAIL_DIAGNOSE("sparse_tensor_dense_matmul: needs n values and indices of the shape [n, 2]", shape_of<I>,
                           shape_of<V>);
    } else if constexpr (compare_axes(value_of<Shape>.axes[1 - row], value_of<shape_of<B>>.axes[AdjointB ? 1 : 0]) ==
                         equality::impossible) {
      return diagnose<sparse_matmul_rule, diagnostic::unequal_paired_axes, Shape, shape_of<B>>();
    } else if constexpr (AdjointB) {
      return multiply(conform<sparse_matmul_rule, pairs>(indices), values, matrix_transpose_rule::build(b));
    } else {
      return multiply(conform<sparse_matmul_rule, pairs>(indices), values, b);
    }
  }
};

}  // namespace detail

inline constexpr detail::adjoint_flag adjoint_a = detail::adjoint_flag::a;
inline constexpr detail::adjoint_flag adjoint_b = detail::adjoint_flag::b;

// Has the members `indices`, [n, rank], and `values`, [n]. They may be in any order, and repeated ones add up.
template <extent_argument auto... Extents, tensor_operand I, tensor_operand V>
constexpr auto sparse_tensor(I indices, V values) {
  return detail::coordinate_list<decltype(detail::declared_shape<Extents...>()), I, V>{std::move(indices),
                                                                                       std::move(values)};
}

template <class Shape, class I, class V>
constexpr auto sparse_tensor_to_dense(const detail::coordinate_list<Shape, I, V>& x) {
  return detail::call<detail::scatter_into_zeros<Shape>>(x.indices, x.values);
}

template <std::same_as<detail::adjoint_flag> auto... Flags, class Shape, class I, class V, tensor_operand B>
constexpr auto sparse_tensor_dense_matmul(const detail::coordinate_list<Shape, I, V>& a, B&& b) {
  constexpr bool left = detail::has_flag<adjoint_a, Flags...>, right = detail::has_flag<adjoint_b, Flags...>;
  return detail::call<detail::sparse_matmul_rule<Shape, left, right>>(a.indices, a.values, WEFT_DETAIL_FORWARD(b));
}

}  // namespace weft
