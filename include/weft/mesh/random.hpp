// Draws that are the same under every layout. A rank draws only its slice.
#pragma once

#include <weft/mesh/map.hpp>
#include <weft/nn/dropout.hpp>

namespace weft {
namespace detail::mesh_impl {

template <class Layout, class Shape, class Draw> constexpr auto drawn(Shape, Draw) {
  if constexpr (any_invalid<Draw>) {
    return invalid{};
  } else {
    return placed<Layout>(Shape{}, computed_in_slices<Layout, Shape>(Draw{}));
  }
}

template <class Distribution, class Layout, class T, class Scope, class Shape>
constexpr auto draw_slice(Scope, Shape, auto a, auto b) {
  if constexpr (!is_legal<Layout, Shape>()) {
    return invalid{};
  } else {
    using whole = draw_rule<Distribution, typename Scope::text_type, whole_shape<Shape>>;
    return drawn<Layout>(Shape{}, call<whole>(typed<T>(zero), a, b));
  }
}

struct kept_rule : rule {
  WEFT_DETAIL_NAMED("dropout")
  static constexpr domain accepts = domain::floating;
  static constexpr int auxiliary = 0;
  static constexpr domain auxiliary_accepts = domain::floating;
  static constexpr const char* failure = "the rate {} is outside [0, 1)";

  template <class Rate> static constexpr auto build(auto draw, auto x, Rate rate) {
    const auto y = weft::where(draw >= weft::cast<float>(rate), x * weft::reciprocal(one - rate), zero);
    if constexpr (!dropout_rule<text<>>::is_possible<Rate>()) {
      WEFT_DETAIL_DIAGNOSE("dropout: the rate must be a scalar in [0, 1)", shape_of<Rate>);
    } else if constexpr (info_of<Rate>.kind == op_kind::constant) {
      return y;
    } else {
      return with_effects(y, check<kept_rule>(rate >= zero && rate < one, rate, rate));
    }
  }
};

}  // namespace detail::mesh_impl

namespace mesh {

// The scope is the draw's name, and the values are those of weft::random for the whole shape.
template <layout_argument Layout, element T, extent_argument auto... Dimensions, scope_argument Scope,
          symbolic Low = detail::zero_literal, symbolic High = detail::one_literal>
constexpr auto random_uniform(Scope own, Low low = {}, High high = {}) {
  return decltype(detail::mesh_impl::draw_slice<detail::uniform_distribution, Layout, T>(
      own, detail::declared_shape<Dimensions...>(), low, high)){};
}

template <layout_argument Layout, element T, extent_argument auto... Dimensions, scope_argument Scope,
          symbolic Mean = detail::zero_literal, symbolic Deviation = detail::one_literal>
constexpr auto random_normal(Scope own, Mean mean = {}, Deviation deviation = {}) {
  return decltype(detail::mesh_impl::draw_slice<detail::normal_distribution, Layout, T>(
      own, detail::declared_shape<Dimensions...>(), mean, deviation)){};
}

// As nn::dropout, but the scope alone names the draw, so each use needs its own. Along the Shared dimensions, elements
// are dropped together.
template <extent_argument auto... Shared, scope_argument Scope, tensor_operand X, symbolic Rate, class Mode>
constexpr auto dropout([[maybe_unused]] Scope own, X x, [[maybe_unused]] Rate rate, [[maybe_unused]] Mode mode) {
  namespace mesh_impl = detail::mesh_impl;
  if constexpr (detail::any_invalid<X, Rate, Mode>) {
    return detail::invalid{};
  } else if constexpr (!detail::is_mode<Mode>()) {
    WEFT_DETAIL_DIAGNOSE("dropout: needs a mode: training, inference or a bool scalar", Mode);
  } else if constexpr (!mesh_impl::has_all<shape_of<X>, shape<Shared...>>()) {
    return detail::invalid{};
  } else {
    const auto draws = mesh_impl::draw_slice<detail::uniform_distribution, layout_of<X>, float>(
        own, mesh_impl::difference_of<shape_of<X>, shape<Shared...>>{}, detail::zero, detail::one);
    const auto drop = []<class Value, class Draw, class OwnRate>(Value, Draw, OwnRate) {
      using dropped = decltype(detail::call<mesh_impl::kept_rule>(Draw{}, Value{}, OwnRate{}));
      return detail::by_mode(Mode{}, [] { return dropped{}; }, [] { return Value{}; });
    };
    return mesh::map(drop, x, draws, rate);
  }
}

}  // namespace mesh
}  // namespace weft
