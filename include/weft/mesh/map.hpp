// Element-wise operations, which broadcast by name.
#pragma once

#include <weft/mesh/detail/wide_gradients.hpp>
#include <weft/mesh/expr.hpp>
#include <weft/nn/activations.hpp>
#include <weft/ops/elementwise/compare.hpp>
#include <weft/ops/elementwise/integer.hpp>
#include <weft/ops/elementwise/math.hpp>

namespace weft {
namespace mesh {

// A mesh tensor, a literal, or a plain scalar that is equal on all ranks.
template <class X>
concept operand = tensor_operand<X> || weft::operand<X>;

}  // namespace mesh

namespace detail::mesh_impl {

template <class X> constexpr auto named_shape(mp::mp_identity<X>) {
  if constexpr (is_placed<X>) {
    return shape_of<X>{};
  } else {
    return shape<>{};
  }
}

template <class X> using dimensions_of = decltype(named_shape(mp::mp_identity<X>{}));
template <class X> using placed_test = mp::mp_bool<is_placed<X>>;

template <class X> constexpr bool may_meet_mesh_tensors() {
  if constexpr (is_node<X>) {
    return shape_of<X>::rank == 0;
  } else {
    return !concrete<X>;
  }
}

// The one layout of some operands, under which they may meet; or `invalid`.
template <class... X> constexpr auto common_layout() {
  using layouts = mp::mp_unique<mp::mp_transform<mesh::layout_of, mp::mp_copy_if<mp::mp_list<X...>, placed_test>>>;
  if constexpr (any_invalid<X...>) {
    return invalid{};
  } else if constexpr (mp::mp_size<layouts>::value != 1) {
    WEFT_DETAIL_DIAGNOSE("mesh: the operands must have one layout", layouts);
  } else if constexpr (!(may_meet_mesh_tensors<X>() && ...)) {
    WEFT_DETAIL_DIAGNOSE("mesh: a plain tensor has no dimensions to broadcast by; use import_tensor",
                         mp::mp_remove_if<mp::mp_list<X...>, placed_test>);
  } else if constexpr (!is_legal<mp::mp_front<layouts>, union_of<dimensions_of<X>...>>()) {
    return invalid{};
  } else {
    return mp::mp_front<layouts>{};
  }
}

// An operand's slice, for an operation over all the dimensions All.
template <class Layout, class All, class X> constexpr auto slice_among(X x) {
  using others = group_for<Layout, difference_of<All, dimensions_of<X>>>;
  if constexpr (is_placed<X>) {
    return varying<others>(slice(x));
  } else if constexpr (is_node<X>) {
    return varying<others>(x);
  } else {
    return x;
  }
}

// The map's entry for an operand, in wide_gradients.hpp.
template <class Layout, class All, class X> constexpr auto wide_twin(X x) {
  using own = decltype(slice_among<Layout, All>(x));
  using others = group_for<Layout, difference_of<All, dimensions_of<X>>>;
  if constexpr (is_placed<X>) {
    return mp::mp_list<own, decltype(varying<others>(widen(slice(x))))>{};
  } else if constexpr (is_node<X>) {
    return mp::mp_list<own, decltype(varying<others>(widen(x)))>{};
  } else {
    return mp::mp_list<own, own>{};
  }
}

template <class Layout, class All, class Y, class X> constexpr bool may_round_parts() {
  if constexpr (is_node<Y> && (is_placed<X> || is_node<X>)) {
    return real_element<dtype_of<X>> && real_element<dtype_of<Y>> &&
           (half_precision<dtype_of<X>> || half_precision<dtype_of<Y>>) &&
           !group_for<Layout, difference_of<All, dimensions_of<X>>>::is_alone;
  } else {
    return false;
  }
}

// y, which is made from slice_among(x)..., with gradients that reach their sums over ranks in float32.
template <class Layout, class All, class Y, class... X> constexpr auto with_wide_gradients(Y y, X...) {
  if constexpr ((may_round_parts<Layout, All, Y, X>() || ...)) {
    using twins = mp::mp_unique<mp::mp_list<decltype(wide_twin<Layout, All>(X{}))...>>;
    return narrow<dtype_of<Y>>(held_wide<twins>(y));
  } else {
    return y;
  }
}

// slice_among(x), with its axes where they broadcast.
template <class Layout, class All, class X> constexpr auto aligned(X x) {
  if constexpr (dimensions_of<X>::rank == 0) {
    return slice_among<Layout, All>(x);
  } else {
    constexpr permutation order = order_for(value_of<shape_of<X>>, value_of<All>);
    return reshape_to<slice_shape<Layout, shape_of<X>, All>>(permute<order>(slice_among<Layout, All>(x)));
  }
}

template <class Layout, class Shape, class Y> constexpr auto as_result(Y y) {
  using wanted = slice_shape<Layout, Shape>;
  if constexpr (any_invalid<Y> || std::is_void_v<dtype_of<Y>>) {
    return y;
  } else if constexpr (!std::is_same_v<shape_of<Y>, wanted>) {
    WEFT_DETAIL_DIAGNOSE("mesh: the function must return a slice of the first of these shapes", wanted, shape_of<Y>);
  } else {
    return placed<Layout>(Shape{}, y);
  }
}

template <class... X>
concept has_mesh_tensor = (is_placed<X> || ...);

template <class... X>
concept mesh_operands = (mesh::operand<X> && ...) && (mesh::tensor_operand<X> || ...);

}  // namespace detail::mesh_impl

namespace mesh {

// f on each rank's slices. It must work element by element, on nothing but its parameters and constants. If it gives an
// effect, such as an assertion, so does this.
template <class F, class... X>
  requires detail::mesh_impl::mesh_operands<X...>
constexpr auto map([[maybe_unused]] F f, [[maybe_unused]] X... x) {
  namespace mesh_impl = detail::mesh_impl;
  using layout = decltype(mesh_impl::common_layout<X...>());
  if constexpr (detail::any_invalid<layout>) {
    return detail::invalid{};
  } else {
    using all = mesh_impl::union_of<mesh_impl::dimensions_of<X>...>;
    using own = decltype(detail::as_node(f(mesh_impl::aligned<layout, all>(x)...)));
    return decltype(mesh_impl::as_result<layout, all>(mesh_impl::with_wide_gradients<layout, all>(own{}, x...))){};
  }
}

template <element To, tensor_operand X> constexpr auto cast(X x) {
  return mesh::map([](auto own) { return weft::cast<To>(own); }, x);
}

#define WEFT_DETAIL_MESH_MAP(function, from)                                    \
  template <class... X>                                                         \
    requires detail::mesh_impl::mesh_operands<X...>                             \
  constexpr auto function(X... x) {                                             \
    return mesh::map([](auto... own) { return from::function(own...); }, x...); \
  }
WEFT_DETAIL_MESH_MAP(abs, weft)
WEFT_DETAIL_MESH_MAP(clip_by_value, weft)
WEFT_DETAIL_MESH_MAP(cos, weft)
WEFT_DETAIL_MESH_MAP(exp, weft)
WEFT_DETAIL_MESH_MAP(gelu, weft::nn)
WEFT_DETAIL_MESH_MAP(log, weft)
WEFT_DETAIL_MESH_MAP(maximum, weft)
WEFT_DETAIL_MESH_MAP(minimum, weft)
WEFT_DETAIL_MESH_MAP(pow, weft)
WEFT_DETAIL_MESH_MAP(relu, weft::nn)
WEFT_DETAIL_MESH_MAP(rsqrt, weft)
WEFT_DETAIL_MESH_MAP(sigmoid, weft)
WEFT_DETAIL_MESH_MAP(sin, weft)
WEFT_DETAIL_MESH_MAP(sqrt, weft)
WEFT_DETAIL_MESH_MAP(square, weft)
WEFT_DETAIL_MESH_MAP(stop_gradient, weft)
WEFT_DETAIL_MESH_MAP(tanh, weft)
WEFT_DETAIL_MESH_MAP(where, weft)
#undef WEFT_DETAIL_MESH_MAP

#define WEFT_DETAIL_MESH_OPERATOR(symbol)                                            \
  template <class A, class B>                                                        \
    requires detail::mesh_impl::has_mesh_tensor<A, B> && operand<A> && operand<B>    \
  constexpr auto operator symbol(A a, B b) {                                         \
    return mesh::map([](auto left, auto right) { return left symbol right; }, a, b); \
  }
WEFT_DETAIL_MESH_OPERATOR(+)
WEFT_DETAIL_MESH_OPERATOR(-)
WEFT_DETAIL_MESH_OPERATOR(*)
WEFT_DETAIL_MESH_OPERATOR(/)
WEFT_DETAIL_MESH_OPERATOR(%)
WEFT_DETAIL_MESH_OPERATOR(==)
WEFT_DETAIL_MESH_OPERATOR(!=)
WEFT_DETAIL_MESH_OPERATOR(<)
WEFT_DETAIL_MESH_OPERATOR(<=)
WEFT_DETAIL_MESH_OPERATOR(>)
WEFT_DETAIL_MESH_OPERATOR(>=)
WEFT_DETAIL_MESH_OPERATOR(&&)
WEFT_DETAIL_MESH_OPERATOR(||)
#undef WEFT_DETAIL_MESH_OPERATOR

template <detail::mesh_impl::has_mesh_tensor X> constexpr auto operator-(X x) {
  return mesh::map([](auto own) { return -own; }, x);
}

template <detail::mesh_impl::has_mesh_tensor X> constexpr auto operator!(X x) {
  return mesh::map([](auto own) { return !own; }, x);
}

}  // namespace mesh
}  // namespace weft
