/// @file
/// Rotary position embeddings (Su and others, 2021).
#pragma once

#include <cstdint>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/elementwise/power.hpp>
#include <weft/ops/shape/concat.hpp>
#include <weft/ops/shape/detail/interior_pad.hpp>

namespace weft {
namespace detail {

struct rotary_rule : rule {
  WEFT_DETAIL_NAMED("rotary_embedding")
  static constexpr domain accepts = domain::floating;

  template <class X, class Angles> static constexpr auto build(X x, Angles angles) {
    constexpr int last = shape_of<X>::rank - 1, last_angle = shape_of<Angles>::rank - 1;
    if constexpr (last < 0 || last_angle < 0) {
      return diagnose<rotary_rule, diagnostic::rank, shape_of<X>, shape_of<Angles>>();
    } else if constexpr (!is_static(value_of<shape_of<X>>.axes[last]) ||
                         !is_static(value_of<shape_of<Angles>>.axes[last_angle])) {
      return diagnose<rotary_rule, diagnostic::needs_static, shape_of<X>, shape_of<Angles>>();
    } else {
      constexpr index_t pairs = bound_of(value_of<shape_of<Angles>>.axes[last_angle]);
      constexpr index_t rest = bound_of(value_of<shape_of<X>>.axes[last]) - 2 * pairs;
      constexpr auto half = product<pairs>;
      if constexpr (rest < 0) {
        WEFT_DETAIL_DIAGNOSE("rotary_embedding: needs two channels for each angle", shape_of<X>, shape_of<Angles>);
      } else if constexpr (!broadcasts_to(value_of<shape_of<Angles>>, value_of<with_axis<shape_of<X>, last, half>>)) {
        return diagnose<rotary_rule, diagnostic::broadcast, shape_of<X>, shape_of<Angles>>();
      } else {
        const auto first = slice_axis<last, 0, half>(x);
        const auto second = slice_axis<last, half, half>(x);
        const auto cosine = weft::cos(angles);
        const auto sine = weft::sin(angles);
        constexpr auto turned = product<2 * pairs>, others = product<rest>;
        return weft::concat<last>(first * cosine - second * sine, second * cosine + first * sine,
                                  slice_axis<last, turned, others>(x));
      }
    }
  }
};

}  // namespace detail

namespace nn {

/// The usual angle for each step of position: `base^(-2 i / Depth)` for pair i.
/// @tparam Depth the even number of channels that are turned
/// @param base a literal or a scalar, such as `10000_k`
/// @return `float`, [Depth / 2]
template <std::int64_t Depth, symbolic Base>
  requires(Depth > 0 && Depth % 2 == 0)
constexpr auto rotary_frequencies(Base base) {
  return weft::cast<float>(
      weft::pow(weft::cast<double>(base), weft::range<Depth / 2, double>() * constant<-2.0 / Depth>));
}

/// Turns pairs of channels. With n angles, channel i pairs with channel n + i, as in the transformers library's Llama.
/// Channels from 2 n on stay as they are.
/// @param x real, [..., depth]
/// @param angles [..., n], which broadcast to `x` but for the last axis: the positions times
/// weft::nn::rotary_frequencies
/// @return the shape of `x`
/// @refuses a run-time last axis, more than `depth / 2` angles, other axes that do not broadcast
template <tensor_operand X, tensor_operand Angles> constexpr auto rotary_embedding(X&& x, Angles&& angles) {
  return detail::call<detail::rotary_rule>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(angles));
}

}  // namespace nn
}  // namespace weft
