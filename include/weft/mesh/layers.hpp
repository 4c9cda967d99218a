// Attention and layers over named dimensions. None of them knows the layout.
#pragma once

#include <weft/layers/layer.hpp>
#include <weft/mesh/softmax.hpp>
#include <weft/mesh/variable.hpp>

namespace weft {
namespace detail::mesh_impl {

struct by_fan_in {};

template <class Shape> struct inverse_count {
  static constexpr double value = 1.0 / static_cast<double>(max<index_t>(bound_of(value_of<Shape>.count()), 1));
};

// Unless a layer is given other types, it keeps 16-bit activations' weights in float32.
template <class Types, class X> using layer_types =
    std::conditional_t<std::is_void_v<Types>,
                       mesh::variable_dtype<widened<dtype_of<X>>, widened<dtype_of<X>>, dtype_of<X>>, Types>;

template <class Types, class X, class Scope> constexpr auto layer_variable(Scope, auto shape, auto initializer) {
  return declare_slice<mesh::layout_of<X>, decltype(dtypes_for<layer_types<Types, X>>())>(typename Scope::text_type{},
                                                                                          shape, initializer);
}

}  // namespace detail::mesh_impl

namespace mesh {

// Whether a query may see a key: one at its own position or before, and fewer than Window back if that is given.
template <layout_argument Layout, extent_argument auto Length, extent_argument auto Memory, std::int64_t Window = 0>
  requires(Window >= 0)
constexpr auto causal_mask() {
  const auto distance = mesh::range<Layout, Length>() - mesh::range<Layout, Memory>();
  if constexpr (Window == 0) {
    return distance >= detail::zero;
  } else {
    return distance >= detail::zero && distance < weft::constant<Window>;
  }
}

// Queries and keys meet over Depth, and keys and values have Memory. Each mask is true where a query may see a key.
template <extent_argument auto Memory, extent_argument auto Depth, tensor_operand Queries, tensor_operand Keys,
          tensor_operand Values, tensor_operand... Masks>
constexpr auto dot_product_attention(Queries queries, Keys keys, Values values, Masks... masks) {
  constexpr std::int64_t depth = detail::mesh_impl::size_of_dimension<Depth>;
  const auto scale = [](auto y) { return y * weft::rsqrt(weft::cast<dtype_of<decltype(y)>>(weft::constant<depth>)); };
  const auto scores = mesh::map(scale, mesh::einsum<Depth>(queries, keys));
  if constexpr (sizeof...(Masks) == 0) {
    return mesh::einsum<Memory>(mesh::softmax<Memory>(scores), values);
  } else {
    const auto wide = detail::mesh_impl::in_wide_type(scores);
    const auto shares = mesh::softmax<Memory>(mesh::where((masks && ...), wide, weft::constant<-1e9>));
    return mesh::einsum<Memory>(mesh::cast<dtype_of<Values>>(shares), values);
  }
}

namespace layers {

// dense's usual initializer: normal, with the variance 1 / In.
inline constexpr detail::mesh_impl::by_fan_in fan_in_initializer{};

// Replaces In by Out, each a dimension or dims<...>. The variables are `kernel` and, unless its initializer is
// no_bias, `bias`. Types is a variable_dtype.
template <detail::mesh_impl::dimensions_argument auto In, detail::mesh_impl::dimensions_argument auto Out,
          class Types = void, scope_argument Scope, tensor_operand X,
          class KernelInitializer = detail::mesh_impl::by_fan_in,
          detail::bias_argument BiasInitializer = detail::filled_initializer<0>>
constexpr auto dense([[maybe_unused]] Scope own, X x, KernelInitializer = {}, BiasInitializer = {}) {
  namespace mesh_impl = detail::mesh_impl;
  using in = typename mesh_impl::arguments<In>::plain;
  using out = typename mesh_impl::arguments<Out>::plain;
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else if constexpr (!mesh_impl::has_all<shape_of<X>, in>()) {
    return detail::invalid{};
  } else {
    const auto deviation = weft::sqrt(detail::computed_literal<mesh_impl::inverse_count<in>>());
    using initializer =
        std::conditional_t<std::is_same_v<KernelInitializer, mesh_impl::by_fan_in>,
                           decltype(random_normal_initializer(detail::zero, deviation)), KernelInitializer>;
    const auto kernel =
        mesh_impl::layer_variable<Types, X>(own / scope<"kernel">, detail::spliced<out, 0, 0, in>{}, initializer{});
    const auto y = mesh::einsum<In>(x, kernel);
    if constexpr (std::is_same_v<BiasInitializer, detail::no_bias_flag> || detail::any_invalid<decltype(y)>) {
      return y;
    } else {
      return y + mesh_impl::layer_variable<Types, X>(own / scope<"bias">, out{}, BiasInitializer{});
    }
  }
}

// The variables are `gamma` and `beta`.
template <extent_argument auto Dimension, class Types = void, scope_argument Scope, tensor_operand X,
          symbolic Epsilon = decltype(weft::constant<1e-6>)>
constexpr auto layer_norm([[maybe_unused]] Scope own, X x, [[maybe_unused]] Epsilon epsilon = {}) {
  namespace mesh_impl = detail::mesh_impl;
  const auto wide = mesh_impl::in_wide_type(x);
  // Under a large offset, the first mean is off by more than the spread.
  const auto rough = wide - mesh::stop_gradient(mesh::reduce_mean<Dimension>(wide));
  const auto centered = rough - mesh::reduce_mean<Dimension>(rough);
  if constexpr (detail::any_invalid<decltype(centered)>) {
    return detail::invalid{};
  } else {
    const auto scale = mesh::rsqrt(mesh::reduce_mean<Dimension>(mesh::square(centered)) + epsilon);
    return mesh::cast<dtype_of<X>>(centered * scale) *
               mesh_impl::layer_variable<Types, X>(own / scope<"gamma">, shape<Dimension>{}, ones_initializer) +
           mesh_impl::layer_variable<Types, X>(own / scope<"beta">, shape<Dimension>{}, zeros_initializer);
  }
}

}  // namespace layers
}  // namespace mesh
}  // namespace weft
