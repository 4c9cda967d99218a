/// @file
/// Diagonals and bands of the matrices in the last two axes.
#pragma once

#include <weft/ops/indexing/gather_nd.hpp>

namespace weft {
namespace detail {

// Each element's column minus its row.
template <class Shape> constexpr auto diagonal_offsets() {
  return weft::cast<std::int64_t>(iota_along<Shape, Shape::rank - 1>()) -
         weft::cast<std::int64_t>(iota_along<Shape, Shape::rank - 2>());
}

template <index_t Lower, index_t Upper> struct band_part_rule : rule {
  WEFT_DETAIL_NAMED("matrix_band_part")
  template <class X> static constexpr auto build(X x) {
    if constexpr (shape_of<X>::rank < 2) {
      return diagnose<band_part_rule, diagnostic::rank, shape_of<X>>();
    } else {
      constexpr auto rows = iota_along<shape_of<X>, shape_of<X>::rank - 2>();
      constexpr auto columns = iota_along<shape_of<X>, shape_of<X>::rank - 1>();
      using T = std::common_type_t<dtype_of<decltype(rows)>, dtype_of<decltype(columns)>>;
      constexpr index_t unlimited = std::numeric_limits<T>::max();
      constexpr auto lowest = to_bits(static_cast<T>(Lower < 0 ? -unlimited : -min(Lower, unlimited)));
      constexpr auto highest = to_bits(static_cast<T>(Upper < 0 ? unlimited : min(Upper, unlimited)));
      const auto offset = weft::cast<T>(columns) - weft::cast<T>(rows);
      return weft::where(offset >= constant_with_bits<T, lowest>() && offset <= constant_with_bits<T, highest>(), x,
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
      return weft::where(diagonal_offsets<shape<length, length>>() == zero, insert_axis<rank>(x), zero);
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
      constexpr auto length = extent_min<rows, columns>();
      const auto positions = weft::range<length, std::int64_t>() * (extent_as<std::int64_t, columns>() + one);
      return gather_op<rank - 2>::build(merge_axes<rank - 2, rank>(x), positions);
    }
  }
};

struct diag_rule : rule {
  WEFT_DETAIL_NAMED("diag")
  template <class X> static constexpr auto build(X x) {
    using x_shape = shape_of<X>;
    if constexpr (x_shape::rank == 0 || 2 * x_shape::rank > max_rank) {
      return diagnose<diag_rule, diagnostic::rank, x_shape>();
    } else {
      return reshape_to<spliced<x_shape, 0, 0, x_shape>>(matrix_diag_rule::build(merge_axes<0, x_shape::rank>(x)));
    }
  }
};

struct diag_part_rule : rule {
  WEFT_DETAIL_NAMED("diag_part")
  template <class X> static constexpr auto build(X x) {
    using x_shape = shape_of<X>;
    using half_shape = subshape<x_shape, 0, x_shape::rank / 2>;
    if constexpr (x_shape::rank == 0 || !common_of<x_shape, spliced<half_shape, 0, 0, half_shape>>::possible) {
      WEFT_DETAIL_DIAGNOSE("diag_part: the second half of the axes must repeat the first", x_shape);
    } else {
      constexpr auto count = count_of<half_shape>();
      const auto matrix =
          reshape_to<shape<count, count>>(conform<diag_part_rule, spliced<half_shape, 0, 0, half_shape>>(x));
      return reshape_to<half_shape>(matrix_diag_part_rule::build(matrix));
    }
  }
};

}  // namespace detail

/// Gives ones on the main diagonal and zeros elsewhere.
/// @tparam T the element type
/// @tparam Rows,Columns static or run-time extents
/// @return [Rows, Columns]
template <element T, extent_argument auto Rows, extent_argument auto Columns = Rows> constexpr auto eye() {
  return weft::cast<T>(detail::diagonal_offsets<decltype(detail::declared_shape<Rows, Columns>())>() == detail::zero);
}

/// Sets to 0 what lies outside a band around the main diagonal. `matrix_band_part<-1, 0>` is the lower triangle.
/// @tparam Lower,Upper how many diagonals to keep below and above the main one. A negative number keeps all.
/// @param x [..., m, n]
/// @refuses a rank below 2
template <std::int64_t Lower, std::int64_t Upper, tensor_operand X> constexpr auto matrix_band_part(X&& x) {
  return detail::call<detail::band_part_rule<Lower, Upper>>(WEFT_DETAIL_FORWARD(x));
}

/// Makes diagonal matrices.
/// @param x [..., n], the diagonals
/// @return [..., n, n]
/// @refuses a scalar
WEFT_DETAIL_UNARY(matrix_diag, matrix_diag_rule)

/// Gives the main diagonals.
/// @param x [..., m, n]
/// @return [..., min(m, n)]
/// @refuses a rank below 2
WEFT_DETAIL_UNARY(matrix_diag_part, matrix_diag_part_rule)

/// Makes a diagonal tensor of twice the rank, with `x[i...]` at `[i..., i...]`. It has no batch axes.
/// @param x [d...]
/// @return [d..., d...]
/// @refuses a scalar, a rank above 6
WEFT_DETAIL_UNARY(diag, diag_rule)

/// Gives the elements `x[i..., i...]`, which undoes diag().
/// @param x [d..., d...]
/// @return [d...]
/// @refuses a scalar, a second half of the axes that does not repeat the first
WEFT_DETAIL_UNARY(diag_part, diag_part_rule)

}  // namespace weft
