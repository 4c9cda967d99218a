/// @file
/// Draws that are the same under every layout. A rank draws only its slice.
#pragma once

#include <weft/mesh/map.hpp>
#include <weft/nn/dropout.hpp>

namespace weft {
namespace detail::mesh_impl {

template <class Layout, class Shape, class Draw> constexpr auto sliced_draw(Shape, Draw) {
  if constexpr (any_invalid<Draw>) {
    return invalid{};
  } else {
    return as_mesh_tensor<Layout>(Shape{}, computed_in_slices<Layout, Shape>(Draw{}));
  }
}

template <class Distribution, class Layout, class T, class Scope, class Shape>
constexpr auto draw_slice(Scope, Shape, auto a, auto b) {
  if constexpr (!is_legal<Layout, Shape>()) {
    return invalid{};
  } else {
    using whole = draw_rule<Distribution, typename Scope::text_type, whole_shape<Shape>>;
    return sliced_draw<Layout>(Shape{}, call<whole>(typed<T>(zero), a, b));
  }
}

struct dropout_mask_rule : rule {
  WEFT_DETAIL_NAMED("dropout")
  static constexpr domain accepts = domain::floating;
  static constexpr int auxiliary = 0;
  static constexpr domain auxiliary_accepts = domain::floating;
  static constexpr const char* failure = "the rate {} is outside [0, 1)";

  template <class Rate> static constexpr auto build(auto draw, auto x, Rate rate) {
    const auto y = weft::where(draw >= weft::cast<float>(rate), x * weft::reciprocal(one - rate), zero);
    if constexpr (!dropout_rule<text<>>::may_be_valid_rate<Rate>()) {
      WEFT_DETAIL_DIAGNOSE("dropout: the rate must be a scalar in [0, 1)", shape_of<Rate>);
    } else if constexpr (info_of<Rate>.kind == op_kind::constant) {
      return y;
    } else {
      return with_effects(y, check<dropout_mask_rule>(rate >= zero && rate < one, rate, rate));
    }
  }
};

}  // namespace detail::mesh_impl

namespace mesh {

/// Uniform draws, equal to those of `weft::random` for the whole shape.
/// @tparam Layout the layout
/// @tparam T the element type
/// @tparam Dimensions each a `dim` with a name and a fixed size
/// @param draw_name a scope, which names the draw
/// @param low,high scalars: the range [low, high)
/// @return [Dimensions...]
template <layout_argument Layout, element T, extent_argument auto... Dimensions, scope_argument Scope,
          symbolic Low = detail::zero_literal, symbolic High = detail::one_literal>
constexpr auto random_uniform(Scope draw_name, Low low = {}, High high = {}) {
  return decltype(detail::mesh_impl::draw_slice<detail::uniform_distribution, Layout, T>(
      draw_name, detail::declared_shape<Dimensions...>(), low, high)){};
}

/// Normal draws, equal to those of `weft::random` for the whole shape.
/// @tparam Layout the layout
/// @tparam T a floating-point element type
/// @tparam Dimensions each a `dim` with a name and a fixed size
/// @param draw_name a scope, which names the draw
/// @param mean,deviation scalars
/// @return [Dimensions...]
template <layout_argument Layout, element T, extent_argument auto... Dimensions, scope_argument Scope,
          symbolic Mean = detail::zero_literal, symbolic Deviation = detail::one_literal>
constexpr auto random_normal(Scope draw_name, Mean mean = {}, Deviation deviation = {}) {
  return decltype(detail::mesh_impl::draw_slice<detail::normal_distribution, Layout, T>(
      draw_name, detail::declared_shape<Dimensions...>(), mean, deviation)){};
}

/// Sets elements to 0 at random, and scales the others by `1 / (1 - rate)`, as `nn::dropout` does.
/// @tparam Shared dimensions along which elements are dropped together
/// @param draw_name a scope. It alone names the draw, so each use needs a different one.
/// @param x a floating-point mesh tensor
/// @param rate a scalar in [0, 1)
/// @param mode `training`, `inference` or a `bool` scalar
/// @return the dimensions of `x`
/// @refuses a constant rate outside [0, 1)
/// @throws weft::error if a run-time rate is outside it
template <extent_argument auto... Shared, scope_argument Scope, tensor_operand X, symbolic Rate, class Mode>
constexpr auto dropout([[maybe_unused]] Scope draw_name, X x, [[maybe_unused]] Rate rate, [[maybe_unused]] Mode mode) {
  namespace mesh_impl = detail::mesh_impl;
  if constexpr (detail::any_invalid<X, Rate, Mode>) {
    return detail::invalid{};
  } else if constexpr (!detail::is_mode<Mode>()) {
    WEFT_DETAIL_DIAGNOSE("dropout: needs a mode: training, inference or a bool scalar", Mode);
  } else if constexpr (!mesh_impl::has_dimensions<shape_of<X>, shape<Shared...>>()) {
    return detail::invalid{};
  } else {
    const auto draws = mesh_impl::draw_slice<detail::uniform_distribution, layout_of<X>, float>(
        draw_name, mesh_impl::difference_of<shape_of<X>, shape<Shared...>>{}, detail::zero, detail::one);
    const auto drop = []<class Value, class Draw, class LocalRate>(Value, Draw, LocalRate) {
      using dropped = decltype(detail::call<mesh_impl::dropout_mask_rule>(Draw{}, Value{}, LocalRate{}));
      return detail::by_mode(Mode{}, [] { return dropped{}; }, [] { return Value{}; });
    };
    return mesh::map(drop, x, draws, rate);
  }
}

}  // namespace mesh
}  // namespace weft
