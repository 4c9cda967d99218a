/// @file
/// The dense layer of a model whose weights were quantized after its training.
#pragma once

#include <cstdint>
#include <weft/layers/layer.hpp>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/quantized/integer_matmul.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(dynamic_quantized_dense)

// The gradient passes straight through the rounding of x.
struct dynamic_quantized_product {
  static constexpr const char* name = "dynamic_quantized_dense";

  // x is rounded as by ONNX's DynamicQuantizeLinear.
  static constexpr auto of(auto x, auto kernel, auto scale, auto zero_point) {
    using literals::operator""_k;
    const auto low = weft::minimum(weft::reduce_min(x), 0_k);
    const auto high = weft::maximum(weft::reduce_max(x), 0_k);
    const auto step = weft::where(high == low, 1_k, (high - low) / 255_k);
    const auto origin = weft::clip_by_value(weft::round(-low / step), 0_k, 255_k);
    const auto codes = weft::cast<std::uint8_t>(weft::clip_by_value(weft::round(x / step) + origin, 0_k, 255_k));
    const auto sums = weft::integer_matmul(codes, kernel, weft::cast<std::int32_t>(origin), zero_point);
    const auto reals = (weft::cast<float>(kernel) - weft::cast<float>(zero_point)) * scale;
    return with_gradient_override<dynamic_quantized_product, 0>(weft::cast<float>(sums) * (step * scale), x,
                                                                weft::stop_gradient(reals));
  }

  template <hash_t, int I, class X> static constexpr auto gradient(auto g, auto, X, auto kernel) {
    return contract_op::into<shape_of<X>>(g, matrix_transpose_rule::build(kernel));
  }
};

}  // namespace detail

namespace layers {

/// A dense layer that multiplies bytes, as ONNX Runtime's and PyTorch's dynamic quantization does. It rounds all of `x`
/// to 256 levels between its least and its greatest element, so a row's result depends on the other rows. Only `x` and
/// the bias have gradients, which ignore that rounding.
/// @tparam Units the number of outputs
/// @param prefix the scope of `bias`, [Units], and of untrainable variables that a file is to give: `kernel`, `int8`
///   [in, Units], and for each column its `scale`, `float`, and its `zero_point`, `int8`. They start as zeros.
/// @param x `float` or a half float, [..., in]
/// @param bias_initializer zeros by default; or weft::no_bias
/// @return [..., Units], of the type of `x`
/// @refuses integers, `double`, a scalar, a run-time `in`
template <extent_argument auto Units, scope_argument Scope, symbolic X,
          detail::bias_argument BiasInitializer = detail::filled_initializer<0>>
constexpr auto dynamic_quantized_dense(Scope prefix, X x, BiasInitializer bias_initializer = {}) {
  constexpr int last = shape_of<X>::rank - 1;
  if constexpr (!detail::suits_layer<detail::dynamic_quantized_dense_name, X, 1>()) {
    return detail::invalid{};
  } else if constexpr (std::is_same_v<dtype_of<X>, double>) {
    WEFT_DETAIL_DIAGNOSE("dynamic_quantized_dense: it cannot take doubles; cast them to float", dtype_of<X>);
  } else {
    constexpr auto inputs = detail::axis_of<shape_of<X>, last>();
    const auto product = detail::dynamic_quantized_product::of(
        weft::cast<float>(detail::merge_axes<0, last>(x)),
        get_variable<std::int8_t, inputs, Units>(prefix / scope<"kernel">, zeros_initializer, untrainable),
        get_variable<float, Units>(prefix / scope<"scale">, zeros_initializer, untrainable),
        get_variable<std::int8_t, Units>(prefix / scope<"zero_point">, zeros_initializer, untrainable));
    return detail::reshape_to<detail::spliced<shape_of<X>, last, last + 1, shape<Units>>>(
        detail::with_bias(prefix, weft::cast<dtype_of<X>>(product), bias_initializer));
  }
}

}  // namespace layers
}  // namespace weft
