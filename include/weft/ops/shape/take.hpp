/// @file
/// A slice whose length is a scalar tensor, and gives a run-time extent its value.
#pragma once

#include <weft/graph/detail/effect_token.hpp>
#include <weft/ops/control/detail/loop_op.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/shape/detail/interior_pad.hpp>

namespace weft {
namespace detail {

// The effect that gives Dim its value. The operands are the count, and the size of the axis that it is taken from.
template <auto Dim> struct bind_op {
  static constexpr call_kind kind = call_kind::bind;
  static constexpr extent bound = extent_of(Dim);

  static constexpr operation describe() {
    return {.kind = op_kind::call,
            .name = "take",
            .tag = mix(hash_text("take"), id_of(bound)),
            .options = option::binds_extent,
            .traits = trait::checks,
            .value_operands = 2,
            .named_extent = bound};
  }
};

template <index_t Axis, auto Dim> struct take_rule : rule {
  WEFT_DETAIL_NAMED("take")
  static constexpr int auxiliary = 1;

  template <class X, class Count> static constexpr auto build(X x, Count count) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    constexpr extent dim = extent_of(Dim);
    if constexpr (axis == none) {
      return diagnose<take_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (dim.degree != 1 || dim.factor != 1 || dim.symbols[0]->kind != symbol_kind::run_time) {
      WEFT_DETAIL_DIAGNOSE("take: the extent must be a run-time dim, such as dim<\"kept\">", shape<Dim>);
    } else if constexpr (shape_of<Count>::rank != 0) {
      WEFT_DETAIL_DIAGNOSE("take: the count must be a scalar", shape_of<Count>);
    } else {
      constexpr auto axis_length = axis_of<shape_of<X>, axis>();
      const auto binding =

          make_effect<bind_op<Dim>>(start_token, weft::cast<std::int64_t>(count),
                                    extent_as<std::int64_t, axis_length>());
      return with_effects(slice_axis<axis, 0, Dim>(x), binding);
    }
  }
};

}  // namespace detail

/// Keeps the first `count` elements of an axis: Python's `x[:count]`. What follows costs only what was taken.
/// @tparam Axis the axis
/// @tparam Dim its new extent, a run-time `dim`. It has one value in a run, or in an iteration of the loop whose
///   body takes it.
/// @param x a rank of 1 or more
/// @param count an integer scalar
/// @refuses an axis out of range, another kind of extent, a count that is no scalar
/// @throws weft::error if the count is negative, or exceeds the axis or the bound of `Dim`; or if `Dim` already has
///   another value
template <std::int64_t Axis, extent_argument auto Dim, tensor_operand X, operand Count>
constexpr auto take(X&& x, Count&& count) {
  return detail::call<detail::take_rule<Axis, Dim>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(count));
}

}  // namespace weft
