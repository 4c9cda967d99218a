/// @file
/// Attention and layers over named dimensions. None of them depends on the layout.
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

/// Whether a query may see a key: one at the query's position or before it.
/// @tparam Layout the layout
/// @tparam Length the queries' positions
/// @tparam Memory the keys' positions
/// @tparam Window unless it is 0, the key must also be fewer than this many positions back
/// @return [Length, Memory], of `bool`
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

/// Scaled dot-product attention. Dimensions that operands share, such as batch and heads, are matched.
/// @tparam Memory the keys' positions
/// @tparam Depth what queries and keys are summed over. Scores are divided by the square root of its size.
/// @param queries has `Depth`
/// @param keys has `Memory` and `Depth`
/// @param values has `Memory`
/// @param masks each of `bool`, and true where a query may see a key
/// @return the dimensions of the scores and the values, without `Memory`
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
    const auto weights = mesh::softmax<Memory>(mesh::where((masks && ...), wide, weft::constant<-1e9>));
    return mesh::einsum<Memory>(mesh::cast<dtype_of<Values>>(weights), values);
  }
}

namespace layers {

/// The default initializer of `dense`'s kernel: normal, with the variance 1 / (the size of `In`).
inline constexpr detail::mesh_impl::by_fan_in fan_in_initializer{};

/// A fully connected layer. Its variables are `kernel` [In..., Out...] and `bias` [Out...].
/// @tparam In what is summed over: a dimension of `x`, or `dims<...>`
/// @tparam Out the new dimension, or `dims<...>`
/// @tparam Types a `variable_dtype`. By default, the variables of half floats are kept in float32.
/// @param prefix the variables' scope
/// @param x a mesh tensor
/// @param kernel_initializer as for `get_variable`
/// @param bias_initializer zeros by default, or `no_bias` to have none
/// @return the dimensions of `x` without `In`, and `Out`
template <detail::mesh_impl::dimensions_argument auto In, detail::mesh_impl::dimensions_argument auto Out,
          class Types = void, scope_argument Scope, tensor_operand X,
          class KernelInitializer = detail::mesh_impl::by_fan_in,
          detail::bias_argument BiasInitializer = detail::filled_initializer<0>>
constexpr auto dense([[maybe_unused]] Scope prefix, X x, [[maybe_unused]] KernelInitializer kernel_initializer = {},
                     [[maybe_unused]] BiasInitializer bias_initializer = {}) {
  namespace mesh_impl = detail::mesh_impl;
  using in = typename mesh_impl::dimension_arguments<In>::listed;
  using out = typename mesh_impl::dimension_arguments<Out>::listed;
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else if constexpr (!mesh_impl::has_dimensions<shape_of<X>, in>()) {
    return detail::invalid{};
  } else {
    const auto deviation = weft::sqrt(detail::computed_literal<mesh_impl::inverse_count<in>>());
    using initializer =
        std::conditional_t<std::is_same_v<KernelInitializer, mesh_impl::by_fan_in>,
                           decltype(random_normal_initializer(detail::zero, deviation)), KernelInitializer>;
    const auto kernel =
        mesh_impl::layer_variable<Types, X>(prefix / scope<"kernel">, detail::spliced<out, 0, 0, in>{}, initializer{});
    const auto y = mesh::einsum<In>(x, kernel);
    if constexpr (std::is_same_v<BiasInitializer, detail::no_bias_flag> || detail::any_invalid<decltype(y)>) {
      return y;
    } else {
      return y + mesh_impl::layer_variable<Types, X>(prefix / scope<"bias">, out{}, BiasInitializer{});
    }
  }
}

/// Normalizes along a dimension, and then scales and shifts by the variables `gamma` and `beta`, each [Dimension].
/// @tparam Dimension a dimension of `x`
/// @tparam Types a `variable_dtype`. By default, the variables of half floats are kept in float32.
/// @param prefix the variables' scope
/// @param x a mesh tensor
/// @param epsilon a scalar, which is added to the variance
/// @return the dimensions of `x`
template <extent_argument auto Dimension, class Types = void, scope_argument Scope, tensor_operand X,
          symbolic Epsilon = decltype(weft::constant<1e-6>)>
constexpr auto layer_norm([[maybe_unused]] Scope prefix, X x, [[maybe_unused]] Epsilon epsilon = {}) {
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
               mesh_impl::layer_variable<Types, X>(prefix / scope<"gamma">, shape<Dimension>{}, ones_initializer) +
           mesh_impl::layer_variable<Types, X>(prefix / scope<"beta">, shape<Dimension>{}, zeros_initializer);
  }
}

}  // namespace layers
}  // namespace mesh
}  // namespace weft
