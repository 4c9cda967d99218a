/// @file
/// Moves elements along a dimension. Ranks send only the edges of their slices.
#pragma once

#include <concepts>
#include <cstdint>
#include <tuple>
#include <weft/mesh/detail/halo.hpp>
#include <weft/mesh/reshape.hpp>

namespace weft::mesh {

/// The last argument in the angle brackets of `shift` and `halo_exchange`: what leaves one end comes in at the other,
/// in place of zeros.
inline constexpr detail::mesh_impl::wrap_flag wrap = detail::mesh_impl::wrap_flag::set;

/// Gives `y[i] = x[i - Offset]` along a dimension.
/// @tparam Dimension a dimension of `x`
/// @tparam Offset of either sign
/// @tparam Wrap `wrap`, or nothing for zeros at the ends
/// @param x a mesh tensor
/// @return the dimensions of `x`
template <extent_argument auto Dimension, std::int64_t Offset, std::same_as<detail::mesh_impl::wrap_flag> auto... Wrap,
          tensor_operand X>
constexpr auto shift(X x) {
  namespace mesh_impl = detail::mesh_impl;
  if constexpr (detail::any_invalid<decltype(mesh_impl::with_dimension<Dimension, shape<Dimension>, X>())>) {
    return detail::invalid{};
  } else {
    constexpr int axis = mesh_impl::axis_for<shape_of<X>, Dimension>;
    using group = mesh_impl::group_for<layout_of<X>, shape<Dimension>>;
    return decltype(mesh_impl::as_mesh_tensor<layout_of<X>>(
        shape_of<X>{},
        mesh_impl::shifted_slice<group, axis, Offset, (sizeof...(Wrap) > 0)>(mesh_impl::slice_node(x)))){};
  }
}

/// Widens each block of a long axis with elements of the blocks around it.
/// @tparam Blocks,Block the dimensions of `x` that make up the long axis: which block, and the place within it
/// @tparam Wider the dimension of a widened block
/// @tparam Before how many elements come from earlier blocks. Those of later blocks fill the rest.
/// @tparam Wrap `wrap`, or nothing for zeros at the ends
/// @param x a mesh tensor
/// @return the dimensions of `x`, with `Wider` in the place of `Block`
/// @refuses a `Wider` below `Block + Before`, a layout that splits `Block` or `Wider`
template <extent_argument auto Blocks, extent_argument auto Block, extent_argument auto Wider, std::int64_t Before,
          std::same_as<detail::mesh_impl::wrap_flag> auto... Wrap, tensor_operand X>
constexpr auto halo_exchange(X x) {
  namespace mesh_impl = detail::mesh_impl;
  using result = decltype(mesh_impl::with_dimension<Block, shape<Wider>, X>());
  constexpr std::int64_t after = mesh_impl::size_of_dimension<Wider> - mesh_impl::size_of_dimension<Block> - Before;
  if constexpr (detail::any_invalid<result>) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_dimensions<mesh_impl::difference_of<shape_of<X>, shape<Block>>,
                                                  shape<Blocks>>()) {
    return detail::invalid{};
  } else if constexpr (Before < 0 || after < 0) {
    WEFT_DETAIL_DIAGNOSE("mesh::halo_exchange: the wider dimension must hold the block and the elements before it",
                         detail::quoted<mesh_impl::axis_name<shape<Wider>, 0>>);
  } else {
    constexpr int blocks = mesh_impl::axis_for<shape_of<X>, Blocks>, block = mesh_impl::axis_for<shape_of<X>, Block>;
    constexpr bool wraps = sizeof...(Wrap) > 0;
    using group = mesh_impl::group_for<layout_of<X>, shape<Blocks>>;
    using node = decltype(mesh_impl::slice_node(x));
    const auto parts =
        std::tuple_cat(mesh_impl::halo<group, blocks, block, Before, 1, wraps, node>::parts(), std::make_tuple(node{}),
                       mesh_impl::halo<group, blocks, block, after, -1, wraps, node>::parts());
    return decltype(mesh_impl::marked_unsplittable<mesh_impl::union_of<shape<Block>, shape<Wider>>>(
        mesh_impl::as_mesh_tensor<layout_of<X>>(result{}, weft::concat<block>(parts)))){};
  }
}

}  // namespace weft::mesh
