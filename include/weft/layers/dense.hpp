#pragma once

#include <weft/ops/matmul.hpp>
#include <weft/ops/variable.hpp>

namespace weft::layers {

// x * kernel + bias on the last axis, with the variables <scope>/kernel and <scope>/bias.
template <extent_argument auto Units, scope_argument Scope, symbolic X,
          detail::initializer_argument KernelInitializer = detail::glorot_initializer<true>,
          detail::initializer_argument BiasInitializer = detail::filled_initializer<0>>
constexpr auto dense(Scope own, X x, KernelInitializer kernel_initializer = {}, BiasInitializer bias_initializer = {}) {
  using from = shape_of<X>;
  using T = dtype_of<X>;
  if constexpr (detail::any_invalid<X>) {
    return detail::invalid{};
  } else if constexpr (!std::floating_point<T>) {
    WEFT_DETAIL_REFUSE("dense: needs a floating-point element type; convert with cast", T);
  } else if constexpr (from::rank == 0 || !is_static(detail::value_of<from>.count(detail::larger(from::rank - 1, 0)))) {
    WEFT_DETAIL_REFUSE("dense: the input needs a last axis with a static extent", from);
  } else {
    constexpr auto inputs = detail::axis_of<from, from::rank - 1>();
    constexpr auto rows = detail::count_of<from, 0, from::rank - 1>();
    const auto kernel = get_variable<T, inputs, Units>(own / scope<"kernel">, kernel_initializer);
    const auto bias = get_variable<T, Units>(own / scope<"bias">, bias_initializer);
    const auto flat = weft::matmul(detail::reshape_to<shape<rows, inputs>>(x), kernel) + bias;
    if constexpr (detail::any_invalid<decltype(flat)>) {
      return detail::invalid{};
    } else {
      return detail::reshape_to<detail::spliced<from, from::rank - 1, from::rank, shape<Units>>>(flat);
    }
  }
}

}  // namespace weft::layers
