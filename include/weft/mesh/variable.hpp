/// @file
/// Variables of which each rank keeps only its slice.
///
/// That slice is a plain variable, so every optimizer trains it. Its extents say how it was split, and so do those of
/// its slots: a checkpoint needs no graph to put them together.
#pragma once

#include <weft/autodiff/gradient.hpp>
#include <weft/mesh/detail/slice_variable.hpp>
#include <weft/mesh/variable_dtype.hpp>

namespace weft::mesh {

/// Declares a variable that the layout splits. Under every layout, its first values are those of a plain variable with
/// this name and the whole shape.
/// @tparam Layout the layout
/// @tparam T an element type, or a `variable_dtype`
/// @tparam Dimensions each a `dim` with a name and a fixed size
/// @param variable_name a scope
/// @param initializer one of weft's, for the whole tensor, or a mesh tensor
/// @param flags those of `weft::get_variable`
/// @return a mesh tensor [Dimensions...], in the activation type
/// @refuses dimensions that the layout cannot split
template <layout_argument Layout, dtype_argument T, extent_argument auto... Dimensions, scope_argument Scope,
          class Initializer = detail::default_initializer, detail::variable_flag... Flags>
  requires detail::initializer_argument<Initializer> || detail::variable_flag<Initializer> ||
           tensor_operand<Initializer>
constexpr auto get_variable([[maybe_unused]] Scope variable_name, Initializer initializer = {}, Flags... flags) {
  return decltype(detail::mesh_impl::declare_slice<Layout, decltype(detail::mesh_impl::dtypes_for<T>())>(
      typename Scope::text_type{}, detail::declared_shape<Dimensions...>(), initializer, flags...)){};
}

/// The plain variable that holds this rank's slice, for lists of variables.
/// @param variable from `mesh::get_variable`
template <tensor_operand V> constexpr auto slice_variable(V variable) { return detail::mesh_impl::stored_in(variable); }

#define WEFT_DETAIL_MESH_ASSIGNMENT(function)                                                    \
  template <tensor_operand V, operand X> constexpr auto function(V variable, X value) {          \
    return decltype(detail::mesh_impl::write_slice<detail::function##_rule>(variable, value)){}; \
  }

/// Gives a variable a value.
/// @param variable from `mesh::get_variable`
/// @param value broadcasts by name, and has the variable's slice type or its activation type
/// @return a plain effect
/// @refuses a value with a dimension that the variable lacks
WEFT_DETAIL_MESH_ASSIGNMENT(assign)

/// Adds to a variable.
/// @param variable from `mesh::get_variable`
/// @param value broadcasts by name, and has the variable's slice type or its activation type
/// @return a plain effect
/// @refuses a value with a dimension that the variable lacks
WEFT_DETAIL_MESH_ASSIGNMENT(assign_add)

/// Subtracts from a variable.
/// @param variable from `mesh::get_variable`
/// @param value broadcasts by name, and has the variable's slice type or its activation type
/// @return a plain effect
/// @refuses a value with a dimension that the variable lacks
WEFT_DETAIL_MESH_ASSIGNMENT(assign_sub)
#undef WEFT_DETAIL_MESH_ASSIGNMENT

/// The gradient of the sum of a tensor's elements.
/// @param y a floating-point mesh tensor
/// @param variable from `mesh::get_variable`
/// @return a mesh tensor with the variable's dimensions and slice type
template <tensor_operand Y, tensor_operand V> constexpr auto gradient(Y y, V variable) {
  namespace mesh_impl = detail::mesh_impl;
  if constexpr (detail::any_invalid<Y, decltype(mesh_impl::stored_in(variable))>) {
    return detail::invalid{};
  } else {
    const auto local = weft::gradient(mesh_impl::slice_node(y), mesh_impl::stored_in(variable));
    return mesh_impl::as_mesh_tensor<layout_of<V>>(shape_of<V>{},
                                                   weft::reshape_like(local, mesh_impl::slice_node(variable)));
  }
}

}  // namespace weft::mesh
