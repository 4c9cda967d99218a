/// @file
/// Matrices of 8 or 4 bits for each element, and their products.
#pragma once

#include <cstdint>
#include <weft/ops/indexing/gather.hpp>
#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/quantized/detail/conversion.hpp>
#include <weft/ops/quantized/detail/product.hpp>

namespace weft {

/// Stands for an element type where a matrix of weights is declared. Each 32 elements of a column share a scale, which
/// adds half a bit to each.
/// @tparam Bits 8 or 4
template <int Bits>
  requires(Bits == 8 || Bits == 4)
struct quantized {
  static constexpr int bits = Bits;  ///< Of each element.
};

/// A symbolic quantized matrix, as `quantize` and `variable` give it. It is an operand only of `matmul` and
/// `dequantize`.
/// @tparam Bits 8 or 4
/// @tparam Shape [rows, columns]
/// @tparam Blocks the node that holds it
template <int Bits, class Shape, class Blocks> struct quantized_matrix {
  /// The `uint8` tensor that holds it. That of a variable is the variable, for `assign` and for lists of variables.
  static constexpr Blocks blocks{};
};

namespace detail {

template <class T> inline constexpr bool is_quantized = false;
template <int Bits> inline constexpr bool is_quantized<quantized<Bits>> = true;

template <int Bits, class Shape> struct blocks_source {
  static constexpr shape_value value = [] {
    shape_value result;
    result.push(extent{divide_up<index_t>(bound_of(value_of<Shape>.axes[1]), quantized_panel)});
    result.push(extent{divide_up<index_t>(bound_of(value_of<Shape>.axes[0]), quantized_group)});
    result.push(extent{index_t{sizeof(quantized_block<Bits>)}});
    return result;
  }();
};

template <int Bits, class Shape> using blocks_shape = spelled_shape<blocks_source<Bits, Shape>>;

template <int Bits> struct quantize_rule : rule {
  WEFT_DETAIL_NAMED("quantize")
  static constexpr domain accepts = domain::floating;

  template <class X> static constexpr auto build(X x) {
    if constexpr (shape_of<X>::rank != 2) {
      return diagnose<quantize_rule, diagnostic::rank, shape_of<X>>();
    } else if constexpr (!is_static(value_of<shape_of<X>>)) {
      return diagnose<quantize_rule, diagnostic::needs_static, shape_of<X>>();
    } else {
      using blocks = blocks_shape<Bits, shape_of<X>>;
      constexpr auto panels = axis_of<blocks, 0>();
      constexpr auto rows = axis_of<shape_of<X>, 0>();
      constexpr auto columns = axis_of<shape_of<X>, 1>();
      return run_routine<quantize_routine<Bits>, std::uint8_t, blocks, panels, rows, 64, columns>(
          cast_op<float>::build(x));
    }
  }
};

template <int Bits, class Shape, class Blocks> constexpr auto as_quantized(Blocks) {
  return std::conditional_t<any_invalid<Blocks>, invalid, quantized_matrix<Bits, Shape, Blocks>>{};
}

// [indices..., rows]. Unchecked.
template <int Bits, class Shape, class Indices> constexpr auto dequantized_columns(auto blocks, Indices indices) {
  constexpr auto count = count_of<shape_of<Indices>>();
  constexpr auto rows = axis_of<Shape, 0>();
  constexpr auto columns = axis_of<Shape, 1>();
  return run_routine<dequantize_routine<Bits>, float, spliced<shape<rows>, 0, 0, shape_of<Indices>>, count, rows, 4,
                     columns>(blocks, cast_op<std::int64_t>::build(indices));
}

template <int Bits, class Shape> constexpr auto dequantized_transpose(auto blocks) {
  constexpr auto columns = axis_of<Shape, 1>();
  return dequantized_columns<Bits, Shape>(blocks, weft::range<columns, std::int64_t>());
}

template <int Bits, class Shape, class Blocks> struct dequantize_rule : rule {
  WEFT_DETAIL_NAMED("dequantize")
  static constexpr domain accepts = domain::integer;
  static constexpr const char* failure = "column {} is outside [0, {})";

  static constexpr auto build(auto indices) {
    constexpr auto limit = axis_of<Shape, 1>();
    return with_effects(dequantized_columns<Bits, Shape>(Blocks{}, indices),
                        check_indices<dequantize_rule, limit>(indices));
  }
};

// The gradient passes straight through the rounding of x.
template <int Bits, class Shape> struct quantized_product {
  static constexpr const char* name = "quantized_matmul";

  template <class X> static constexpr auto of(X x, auto blocks) {
    constexpr auto m = axis_of<shape_of<X>, 0>();
    constexpr auto k = axis_of<Shape, 0>();
    constexpr auto n = axis_of<Shape, 1>();
    using multiply = quantized_product_routine<Bits>;
    constexpr index_t words =
        divide_up<index_t>(bound_of(extent_of(k)), quantized_group) * (sizeof(rounded_group<Bits>) / 4);
    constexpr index_t item_rows = multiply::item_rows,
                      across = divide_up(bound_of(extent_of(n)), multiply::item_columns);
    constexpr auto down = extent_divided_up<m, item_rows>();
    constexpr auto items = product<down, across>;
    constexpr auto row_words = product<words>;
    constexpr hash_t attribute = mix(shape_info<Shape>::id, Bits);
    const auto rounded = run_routine<round_rows_routine<Bits>, std::int32_t, shape<m, row_words>, m, k>(x);
    return with_gradient_override<quantized_product, attribute>(
        run_routine<multiply, float, shape<m, n>, items, m, n, k>(rounded, blocks), x, blocks);
  }

  template <hash_t, int, class X> static constexpr auto gradient(auto g, auto, X, auto blocks) {
    return contract_op::into<shape_of<X>>(g, dequantized_transpose<Bits, Shape>(blocks));
  }
};

template <int Bits, class Shape, class Blocks> struct quantized_matmul_rule : rule {
  WEFT_DETAIL_NAMED("matmul")
  static constexpr domain accepts = domain::floating;

  template <class X> static constexpr auto build(X x) {
    constexpr int last = shape_of<X>::rank - 1;
    if constexpr (last < 1) {
      WEFT_DETAIL_DIAGNOSE("matmul: both operands need rank 2 or more", shape_of<X>, Shape);
    } else if constexpr (!std::is_same_v<dtype_of<X>, float>) {
      WEFT_DETAIL_DIAGNOSE("matmul: a quantized matrix cannot multiply doubles; cast them to float", dtype_of<X>);
    } else if constexpr (compare_axes(value_of<shape_of<X>>.axes[last], value_of<Shape>.axes[0]) ==
                         equality::impossible) {
      WEFT_DETAIL_DIAGNOSE("matmul: the left operand needs as many columns as the right one has rows", shape_of<X>,
                           Shape);
    } else {
      const auto rows = conform<quantized_matmul_rule, spliced<shape_of<X>, last, last + 1, subshape<Shape, 0, 1>>>(x);
      return reshape_to<spliced<shape_of<X>, last, last + 1, subshape<Shape, 1, 2>>>(
          quantized_product<Bits, Shape>::of(merge_axes<0, last>(rows), Blocks{}));
    }
  }
};

}  // namespace detail

/// Rounds a matrix to 8 or 4 bits. No gradient passes. An element that is not finite spoils the 32 that share its
/// scale.
/// @tparam Bits 8 or 4
/// @param x real, [rows, columns]
/// @return a weft::quantized_matrix
/// @refuses another rank, a run-time extent, integers
template <int Bits, symbolic X>
  requires(Bits == 8 || Bits == 4)
constexpr auto quantize(X x) {
  return detail::as_quantized<Bits, shape_of<X>>(detail::call<detail::quantize_rule<Bits>>(x));
}

/// Gives the elements of a quantized matrix.
/// @param matrix [rows, columns]
/// @return `float`, [rows, columns]
template <int Bits, class Shape, class Blocks>
constexpr auto dequantize([[maybe_unused]] quantized_matrix<Bits, Shape, Blocks> matrix) {
  return detail::matrix_transpose_rule::build(detail::dequantized_transpose<Bits, Shape>(Blocks{}));
}

/// Looks up columns of a quantized matrix, as a model does whose embeddings are its last layer's weights.
/// @param matrix [rows, columns]
/// @param indices integers, of any shape
/// @return `float`, [indices..., rows]
/// @throws weft::error if an index is outside [0, columns)
template <int Bits, class Shape, class Blocks, symbolic Indices>
constexpr auto dequantize([[maybe_unused]] quantized_matrix<Bits, Shape, Blocks> matrix, Indices indices) {
  return detail::call<detail::dequantize_rule<Bits, Shape, Blocks>>(indices);
}

/// Multiplies by a quantized matrix, in integers. Each 32 elements of a row of `a` are first rounded to twice the
/// matrix's bits. Only `a` has a gradient, which is that of the product without this rounding.
/// @param a `float` or a half float, [..., m, k]
/// @param b [k, n]
/// @return [..., m, n], of the type of `a`
/// @refuses a rank below 2, unequal `k`, integers, `double`
/// @throws weft::error if a run-time `k` differs
template <symbolic A, int Bits, class Shape, class Blocks>
constexpr auto matmul(A a, [[maybe_unused]] quantized_matrix<Bits, Shape, Blocks> b) {
  return detail::call<detail::quantized_matmul_rule<Bits, Shape, Blocks>>(a);
}

}  // namespace weft
