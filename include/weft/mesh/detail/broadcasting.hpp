// Lines up the slices of an operation's operands, by the names of their dimensions.
#pragma once

#include <type_traits>
#include <weft/mesh/detail/wide_gradients.hpp>
#include <weft/mesh/expr.hpp>

namespace weft::detail::mesh_impl {

template <class X> constexpr auto named_shape(mp::mp_identity<X>) {
  if constexpr (is_mesh_tensor<X>) {
    return shape_of<X>{};
  } else {
    return shape<>{};
  }
}

template <class X> using dimensions_of = decltype(named_shape(mp::mp_identity<X>{}));
template <class X> using mesh_tensor_test = mp::mp_bool<is_mesh_tensor<X>>;

template <class X> constexpr bool broadcasts_by_name() {
  if constexpr (is_node<X>) {
    return shape_of<X>::rank == 0;
  } else {
    return !concrete<X>;
  }
}

// The layout that the operands share, if it can split all their dimensions at once. Otherwise this diagnoses why not.
template <class... X> constexpr auto common_layout() {
  using layouts = mp::mp_unique<mp::mp_transform<mesh::layout_of, mp::mp_copy_if<mp::mp_list<X...>, mesh_tensor_test>>>;
  if constexpr (any_invalid<X...>) {
    return invalid{};
  } else if constexpr (mp::mp_size<layouts>::value != 1) {
    WEFT_DETAIL_DIAGNOSE("mesh: the operands must have one layout", layouts);
  } else if constexpr (!(broadcasts_by_name<X>() && ...)) {
    WEFT_DETAIL_DIAGNOSE("mesh: a plain tensor has no dimensions to broadcast by; use import_tensor",
                         mp::mp_remove_if<mp::mp_list<X...>, mesh_tensor_test>);
  } else if constexpr (!is_legal<mp::mp_front<layouts>, union_of<dimensions_of<X>...>>()) {
    return invalid{};
  } else {
    return mp::mp_front<layouts>{};
  }
}

// An operand's slice, for an operation over all the dimensions All.
template <class Layout, class All, class X> constexpr auto slice_among(X x) {
  using others = group_for<Layout, difference_of<All, dimensions_of<X>>>;
  if constexpr (is_mesh_tensor<X>) {
    return varying<others>(slice_node(x));
  } else if constexpr (is_node<X>) {
    return varying<others>(x);
  } else {
    return x;
  }
}

// An operand's entry in the map WideOperands of wide_gradients.hpp.
template <class Layout, class All, class X> constexpr auto wide_operand_entry(X x) {
  using narrow_node = decltype(slice_among<Layout, All>(x));
  using others = group_for<Layout, difference_of<All, dimensions_of<X>>>;
  if constexpr (is_mesh_tensor<X>) {
    return mp::mp_list<narrow_node, decltype(varying<others>(widen(slice_node(x))))>{};
  } else if constexpr (is_node<X>) {
    return mp::mp_list<narrow_node, decltype(varying<others>(widen(x)))>{};
  } else {
    return mp::mp_list<narrow_node, narrow_node>{};
  }
}

// Whether the gradient of y for x is a sum over ranks, of parts that would be rounded to 16 bits.
template <class Layout, class All, class Y, class X> constexpr bool has_half_partial_gradients() {
  if constexpr (is_node<Y> && (is_mesh_tensor<X> || is_node<X>)) {
    return floating_element<dtype_of<X>> && floating_element<dtype_of<Y>> &&
           (half_precision<dtype_of<X>> || half_precision<dtype_of<Y>>) &&
           !group_for<Layout, difference_of<All, dimensions_of<X>>>::is_singleton;
  } else {
    return false;
  }
}

// y, which is made from slice_among(x)..., with gradients that reach their sums over ranks in float32.
template <class Layout, class All, class Y, class... X> constexpr auto with_wide_gradients(Y y, X...) {
  if constexpr ((has_half_partial_gradients<Layout, All, Y, X>() || ...)) {
    using wide_operands = mp::mp_unique<mp::mp_list<decltype(wide_operand_entry<Layout, All>(X{}))...>>;
    return narrow<dtype_of<Y>>(in_wide_graph<wide_operands>(y));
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

// A function's result on slices, as a mesh tensor.
template <class Layout, class Shape, class Y> constexpr auto as_result(Y y) {
  using expected = slice_shape<Layout, Shape>;
  if constexpr (any_invalid<Y> || std::is_void_v<dtype_of<Y>>) {
    return y;
  } else if constexpr (!std::is_same_v<shape_of<Y>, expected>) {
    WEFT_DETAIL_DIAGNOSE("mesh: the function must return a slice of the first of these shapes", expected, shape_of<Y>);
  } else {
    return as_mesh_tensor<Layout>(Shape{}, y);
  }
}

}  // namespace weft::detail::mesh_impl
