/// @file
/// Element-wise operations on mesh tensors, which broadcast by name as `mesh::map` does.
#pragma once

#include <weft/mesh/detail/broadcasting.hpp>
#include <weft/nn/activations.hpp>
#include <weft/ops/elementwise/compare.hpp>
#include <weft/ops/elementwise/floor_division.hpp>
#include <weft/ops/elementwise/math.hpp>
#include <weft/ops/elementwise/power.hpp>

namespace weft {
namespace mesh {

/// A mesh tensor, a literal, or a plain scalar that is equal on all ranks.
template <class X>
concept operand = tensor_operand<X> || weft::operand<X>;

}  // namespace mesh

namespace detail::mesh_impl {

template <class... X>
concept has_mesh_tensor = (is_mesh_tensor<X> || ...);

template <class... X>
concept mesh_operands = (mesh::operand<X> && ...) && (mesh::tensor_operand<X> || ...);

}  // namespace detail::mesh_impl

namespace mesh {

/// Applies a plain element-wise function to each rank's slices. The operands broadcast by name.
/// @param f works element by element, on nothing but its parameters and constants
/// @param x mesh tensors, literals and plain scalars; at least one is a mesh tensor
/// @return a mesh tensor with all their dimensions: in the order of an operand that has them all, or else of their
///   first appearance. If `f` gives an effect, such as an assertion, so does this.
/// @refuses operands of different layouts, a plain tensor of rank above 0, two dimensions on one mesh axis, a result of
///   another shape
template <class F, class... X>
  requires detail::mesh_impl::mesh_operands<X...>
constexpr auto map([[maybe_unused]] F f, [[maybe_unused]] X... x) {
  namespace mesh_impl = detail::mesh_impl;
  using layout = decltype(mesh_impl::common_layout<X...>());
  if constexpr (detail::any_invalid<layout>) {
    return detail::invalid{};
  } else {
    using all = mesh_impl::union_of<mesh_impl::dimensions_of<X>...>;
    using result = decltype(detail::as_node(f(mesh_impl::aligned<layout, all>(x)...)));
    return decltype(mesh_impl::as_result<layout, all>(mesh_impl::with_wide_gradients<layout, all>(result{}, x...))){};
  }
}

/// Converts each element, as `weft::cast` does.
/// @tparam To the new element type
/// @param x a mesh tensor
template <element To, tensor_operand X> constexpr auto cast(X x) {
  return mesh::map([](auto part) { return weft::cast<To>(part); }, x);
}

#define WEFT_DETAIL_MESH_MAP(function, from)                                        \
  template <class... X>                                                             \
    requires detail::mesh_impl::mesh_operands<X...>                                 \
  constexpr auto function(X... x) {                                                 \
    return mesh::map([](auto... parts) { return from::function(parts...); }, x...); \
  }

/// `weft::abs` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(abs, weft)

/// `weft::clip_by_value` of each element, with the operands broadcast by name.
/// @param x the values, the lower limit and the upper limit
WEFT_DETAIL_MESH_MAP(clip_by_value, weft)

/// `weft::cos` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(cos, weft)

/// `weft::exp` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(exp, weft)

/// `weft::nn::gelu` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(gelu, weft::nn)

/// `weft::log` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(log, weft)

/// `weft::maximum` of each element, with the operands broadcast by name.
/// @param x two operands
WEFT_DETAIL_MESH_MAP(maximum, weft)

/// `weft::minimum` of each element, with the operands broadcast by name.
/// @param x two operands
WEFT_DETAIL_MESH_MAP(minimum, weft)

/// `weft::pow` of each element, with the operands broadcast by name.
/// @param x the base and the exponent
WEFT_DETAIL_MESH_MAP(pow, weft)

/// `weft::nn::relu` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(relu, weft::nn)

/// `weft::rsqrt` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(rsqrt, weft)

/// `weft::sigmoid` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(sigmoid, weft)

/// `weft::sin` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(sin, weft)

/// `weft::sqrt` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(sqrt, weft)

/// `weft::square` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(square, weft)

/// `weft::stop_gradient` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(stop_gradient, weft)

/// `weft::tanh` of each element.
/// @param x a mesh tensor
WEFT_DETAIL_MESH_MAP(tanh, weft)

/// `weft::where` of each element, with the operands broadcast by name.
/// @param x the condition, the values where it holds, and those elsewhere
WEFT_DETAIL_MESH_MAP(where, weft)
#undef WEFT_DETAIL_MESH_MAP

#define WEFT_DETAIL_MESH_OPERATOR(symbol)                                            \
  template <class A, class B>                                                        \
    requires detail::mesh_impl::has_mesh_tensor<A, B> && operand<A> && operand<B>    \
  constexpr auto operator symbol(A a, B b) {                                         \
    return mesh::map([](auto left, auto right) { return left symbol right; }, a, b); \
  }

/// `a + b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(+)

/// `a - b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(-)

/// `a * b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(*)

/// `a / b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(/)

/// `a % b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(%)

/// `a == b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(==)

/// `a != b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(!=)

/// `a < b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(<)

/// `a <= b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(<=)

/// `a > b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(>)

/// `a >= b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(>=)

/// `a && b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(&&)

/// `a || b` for each element, with the operands broadcast by name.
/// @param a,b at least one is a mesh tensor
WEFT_DETAIL_MESH_OPERATOR(||)
#undef WEFT_DETAIL_MESH_OPERATOR

/// Negates each element.
/// @param x a mesh tensor of signed numbers
template <detail::mesh_impl::has_mesh_tensor X> constexpr auto operator-(X x) {
  return mesh::map([](auto part) { return -part; }, x);
}

/// The logical negation of each element.
/// @param x a mesh tensor of `bool`
template <detail::mesh_impl::has_mesh_tensor X> constexpr auto operator!(X x) {
  return mesh::map([](auto part) { return !part; }, x);
}

}  // namespace mesh
}  // namespace weft
