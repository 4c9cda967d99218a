/// @file
/// Declares quantized matrices of weights.
#pragma once

#include <weft/ops/quantized/matrix.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft {
namespace detail {

// Tells a restore which matrix of floats it may quantize for the variable.
template <class Shape> struct quantized_initializer_op {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = "quantized",
            .tag = mix(hash_text("quantized"), shape_info<Shape>::id),
            .quantizes = &shape_info<Shape>::value};
  }
};

template <int Bits, class Name, class Shape, class Initializer>
constexpr auto declare_quantized(Name, Shape, Initializer initializer) {
  using floats = decltype(initial_value<Name, float, Shape>(initializer));
  if constexpr (any_invalid<floats>) {
    return invalid{};
  } else {
    using blocks = blocks_shape<Bits, Shape>;
    constexpr hash_t id =
        decltype(make<quantized_initializer_op<Shape>, std::uint8_t, blocks>(quantize_rule<Bits>::build(floats{})))::id;
    return as_quantized<Bits, Shape>(
        decltype(read_at<declaration<Name, std::uint8_t, blocks, id, false, false>>(start_token)){});
  }
}

}  // namespace detail

/// What a matrix of weights may be stored as: a real element type, `quantized<8>` or `quantized<4>`.
template <class T>
concept weight_type = detail::floating_element<T> || detail::is_quantized<T>;

/// Declares a quantized matrix, which is not trainable. `io::restore` quantizes an array of reals for it, and a
/// checkpoint holds it as it is.
/// @tparam Name identifies it in sessions and checkpoints
/// @tparam Quantized `quantized<8>` or `quantized<4>`
/// @tparam Rows,Columns the static shape
/// @param initializer that of the matrix of floats which is quantized
/// @return a weft::quantized_matrix
/// @refuses what `variable` refuses for `float`
template <detail::name Name, class Quantized, extent_argument auto Rows, extent_argument auto Columns,
          detail::initializer_argument Initializer = detail::default_initializer>
  requires detail::is_quantized<Quantized>
constexpr auto variable(Initializer initializer = {}) {
  return detail::declare_quantized<Quantized::bits>(detail::spell<Name>(), detail::declared_shape<Rows, Columns>(),
                                                    initializer);
}

/// Declares the quantized matrix whose name is a scope. See `variable`.
/// @tparam Quantized `quantized<8>` or `quantized<4>`
/// @tparam Rows,Columns the static shape
/// @param path the variable's whole name
/// @param initializer that of the matrix of floats which is quantized
/// @return a weft::quantized_matrix
/// @refuses what `variable` refuses for `float`
template <class Quantized, extent_argument auto Rows, extent_argument auto Columns, scope_argument Scope,
          detail::initializer_argument Initializer = detail::default_initializer>
  requires detail::is_quantized<Quantized>
constexpr auto get_variable([[maybe_unused]] Scope path, Initializer initializer = {}) {
  return detail::declare_quantized<Quantized::bits>(typename Scope::text_type{},
                                                    detail::declared_shape<Rows, Columns>(), initializer);
}

}  // namespace weft
