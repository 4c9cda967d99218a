// Diagonals and bands of the matrices in the last two axes.
#pragma once

#include <weft/ops/indexing/gather_nd.hpp>

namespace weft {
namespace detail {

// Each element's column minus its row.
template <class Shape> constexpr auto above_diagonal() {
  return weft::cast<std::int64_t>(positions_along<Shape, Shape::rank - 1>()) -
         weft::cast<std::int64_t>(positions_along<Shape, Shape::rank - 2>());
}

template <index_t Lower, index_t Upper> struct band_part_rule : rule {
  WEFT_DETAIL_NAMED("matrix_band_part")
  template <class X> static constexpr auto build(X x) {
    if constexpr (shape_of<X>::rank < 2) {
      return diagnose<band_part_rule, diagnostic::rank, shape_of<X>>();
    } else {
      constexpr index_t far = std::numeric_limits<index_t>::max();
      constexpr auto lowest = static_cast<std::uint64_t>(Lower < 0 ? -far : -Lower);
      constexpr auto highest = static_cast<std::uint64_t>(Upper < 0 ? far : Upper);
      const auto offset = above_diagonal<shape_of<X>>();
      return weft::where(offset >= literal<std::int64_t, lowest>{} && offset <= literal<std::int64_t, highest>{}, x,
                         zero);
    }
  }
};

struct matrix_diag_rule : rule {
  WEFT_DETAIL_NAMED("matrix_diag")
  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank;
    if constexpr (rank == 0) {
      return diagnose<matrix_diag_rule, diagnostic::rank, shape_of<X>>();
    } else {
      constexpr auto length = axis_of<shape_of<X>, rank - 1>();
      return weft::where(above_diagonal<shape<length, length>>() == zero, insert_axis<rank>(x), zero);
    }
  }
};

struct matrix_diag_part_rule : rule {
  WEFT_DETAIL_NAMED("matrix_diag_part")
  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank;
    if constexpr (rank < 2) {
      return diagnose<matrix_diag_part_rule, diagnostic::rank, shape_of<X>>();
    } else {
      constexpr auto rows = axis_of<shape_of<X>, rank - 2>();
      constexpr auto columns = axis_of<shape_of<X>, rank - 1>();
      constexpr auto length = extent_least<rows, columns>();
      const auto positions = weft::range<length, std::int64_t>() * (extent_as<std::int64_t, columns>() + one);
      return gather_op<rank - 2>::build(merge_axes<rank - 2, rank>(x), positions);
    }
  }
};

struct diag_rule : rule {
  WEFT_DETAIL_NAMED("diag")
  template <class X> static constexpr auto build(X x) {
    using from = shape_of<X>;
    if constexpr (from::rank == 0 || 2 * from::rank > max_rank) {
      return diagnose<diag_rule, diagnostic::rank, from>();
    } else {
      return reshape_to<spliced<from, 0, 0, from>>(matrix_diag_rule::build(merge_axes<0, from::rank>(x)));
    }
  }
};

struct diag_part_rule : rule {
  WEFT_DETAIL_NAMED("diag_part")
  template <class X> static constexpr auto build(X x) {
    using from = shape_of<X>;
    using half = subshape<from, 0, from::rank / 2>;
    if constexpr (from::rank == 0 || !common_of<from, spliced<half, 0, 0, half>>::possible) {
      WEFT_DETAIL_DIAGNOSE("diag_part: the second half of the axes must repeat the first", from);
    } else {
      constexpr auto count = count_of<half>();
      const auto square = reshape_to<shape<count, count>>(conform<diag_part_rule, spliced<half, 0, 0, half>>(x));
      return reshape_to<half>(matrix_diag_part_rule::build(square));
    }
  }
};

}  // namespace detail

template <element T, extent_argument auto Rows, extent_argument auto Columns = Rows> constexpr auto eye() {
  return weft::cast<T>(detail::above_diagonal<decltype(detail::declared_shape<Rows, Columns>())>() == detail::zero);
}

// Keeps Lower diagonals below the main one and Upper above it. A negative number keeps all.
template <std::int64_t Lower, std::int64_t Upper, tensor_operand X> constexpr auto matrix_band_part(X&& x) {
  return detail::call<detail::band_part_rule<Lower, Upper>>(WEFT_DETAIL_FORWARD(x));
}

WEFT_DETAIL_UNARY(matrix_diag, matrix_diag_rule)
WEFT_DETAIL_UNARY(matrix_diag_part, matrix_diag_part_rule)

// These two have no batch axes: diag doubles the rank.
WEFT_DETAIL_UNARY(diag, diag_rule)
WEFT_DETAIL_UNARY(diag_part, diag_part_rule)

}  // namespace weft
