/// @file
/// Operations that give a mesh tensor other dimensions, and so perhaps another split.
#pragma once

#include <cstdint>
#include <weft/mesh/detail/resharding.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft::mesh {

/// Gives a tensor other dimensions, and keeps its row-major order. Slices that the new shape splits otherwise are
/// gathered and split again.
/// @tparam Dimensions each a `dim` with a name and a fixed size
/// @param x a mesh tensor
/// @return [Dimensions...]
/// @refuses another number of elements, dimensions that the layout cannot split
template <extent_argument auto... Dimensions, tensor_operand X> constexpr auto reshape(X x) {
  return decltype(detail::mesh_impl::reshaped<decltype(detail::declared_shape<Dimensions...>())>(x)){};
}

/// Reshapes one dimension.
/// @tparam From a dimension of `x`
/// @tparam To another, or `dims<...>`, with as many elements
/// @param x a mesh tensor
/// @return the dimensions of `x`, with `To` in the place of `From`
template <extent_argument auto From, detail::mesh_impl::dimensions_argument auto To, tensor_operand X>
constexpr auto rename_dimension(X x) {
  using result =
      decltype(detail::mesh_impl::with_dimension<From, typename detail::mesh_impl::dimension_arguments<To>::listed,
                                                 X>());
  if constexpr (detail::any_invalid<result>) {
    return detail::invalid{};
  } else {
    return decltype(detail::mesh_impl::reshaped<result>(x)){};
  }
}

/// Repeats a tensor along new dimensions, and puts them all in an order.
/// @tparam Dimensions all those of `x`, and any more
/// @param x a mesh tensor
/// @return [Dimensions...]
/// @refuses a list that lacks a dimension of `x`, dimensions that the layout cannot split
template <extent_argument auto... Dimensions, tensor_operand X> constexpr auto broadcast_to(X x) {
  namespace mesh_impl = detail::mesh_impl;
  using layout = layout_of<X>;
  using result = decltype(detail::declared_shape<Dimensions...>());
  if constexpr (!mesh_impl::is_legal<layout, result>()) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_dimensions<result, shape_of<X>>()) {
    return detail::invalid{};
  } else {
    const auto local =
        detail::broadcast_unchecked<mesh_impl::slice_shape<layout, result>>(mesh_impl::aligned<layout, result>(x));
    return mesh_impl::as_mesh_tensor<layout>(result{}, mesh_impl::with_wide_gradients<layout, result>(local, x));
  }
}

/// Puts a tensor's dimensions in another order. It sends nothing.
/// @tparam Dimensions each of those of `x`
/// @param x a mesh tensor
/// @return [Dimensions...]
template <extent_argument auto... Dimensions, tensor_operand X> constexpr auto transpose(X x) {
  if constexpr (detail::any_invalid<X>) {
    return x;
  } else if constexpr (!detail::mesh_impl::has_dimensions<shape_of<X>, shape<Dimensions...>>()) {
    return detail::invalid{};
  } else {
    return mesh::broadcast_to<Dimensions...>(x);
  }
}

/// Takes consecutive elements along a dimension.
/// @tparam From a dimension of `x`
/// @tparam To the dimension that they become, whose size is their number
/// @tparam Begin the position of the first
/// @param x a mesh tensor
/// @return the dimensions of `x`, with `To` in the place of `From`
/// @refuses elements outside `From`, a layout that splits `From` or `To`
template <extent_argument auto From, extent_argument auto To, std::int64_t Begin = 0, tensor_operand X>
constexpr auto slice(X x) {
  namespace mesh_impl = detail::mesh_impl;
  using result = decltype(mesh_impl::with_dimension<From, shape<To>, X>());
  constexpr auto length = product<mesh_impl::size_of_dimension<To>>;
  if constexpr (detail::any_invalid<result>) {
    return detail::invalid{};
  } else if constexpr (Begin < 0 || Begin + length > mesh_impl::size_of_dimension<From>) {
    WEFT_DETAIL_DIAGNOSE("mesh::slice: the elements must lie within the dimension",
                         detail::quoted<mesh_impl::axis_name<shape<From>, 0>>, shape<Begin, length>);
  } else {
    constexpr int axis = mesh_impl::axis_for<shape_of<X>, From>;
    return mesh_impl::marked_unsplittable<mesh_impl::union_of<shape<From>, shape<To>>>(
        mesh_impl::as_mesh_tensor<layout_of<X>>(result{},
                                                detail::slice_exactly<axis, Begin, length>(mesh_impl::slice_node(x))));
  }
}

}  // namespace weft::mesh
