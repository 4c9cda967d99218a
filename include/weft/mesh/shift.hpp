// Moving elements along a dimension. Ranks send only the edges of their slices.
#pragma once

#include <weft/mesh/reshape.hpp>

namespace weft {
namespace detail::mesh_impl {

enum class wrap_flag : std::uint8_t { set };

template <class Group, int Axis, index_t Offset, bool Wraps, class X> constexpr auto shifted_slice(X x) {
  constexpr index_t share = bound_of(value_of<shape_of<X>>.axes[Axis]), unit = max<index_t>(share, 1);
  constexpr index_t rest = (Offset % unit + unit) % unit, ranks = (Offset - rest) / unit;
  const auto later = from_neighbour<Group, ranks, Wraps>(take_exactly<Axis, 0, share - rest>(x));
  if constexpr (rest == 0) {
    return later;
  } else {
    return weft::concat<Axis>(from_neighbour<Group, ranks + 1, Wraps>(take_exactly<Axis, share - rest, rest>(x)),
                              later);
  }
}

// For each block, the Width elements next to it: before it if Side is 1, and after it if -1.
template <class Group, int Blocks, int Block, index_t Width, int Side, bool Wraps, index_t Distance = 1, class X>
constexpr auto halo_parts(X x) {
  constexpr index_t size = bound_of(value_of<shape_of<X>>.axes[Block]), taken = min(Width, size);
  if constexpr (taken == 0) {
    return std::tuple<>{};
  } else {
    constexpr index_t begin = Side > 0 ? size - taken : 0, offset = Side * Distance;
    const auto near =
        std::make_tuple(shifted_slice<Group, Blocks, offset, Wraps>(take_exactly<Block, begin, taken>(x)));
    const auto far = halo_parts<Group, Blocks, Block, Width - taken, Side, Wraps, Distance + 1>(x);
    if constexpr (Side > 0) {
      return std::tuple_cat(far, near);
    } else {
      return std::tuple_cat(near, far);
    }
  }
}

}  // namespace detail::mesh_impl

namespace mesh {

// In the angle brackets of shift and halo_exchange: what leaves one end comes in at the other, in place of zeros.
inline constexpr detail::mesh_impl::wrap_flag wrap = detail::mesh_impl::wrap_flag::set;

// y[i] = x[i - Offset] along the dimension.
template <extent_argument auto Dimension, std::int64_t Offset, std::same_as<detail::mesh_impl::wrap_flag> auto... Wrap,
          tensor_operand X>
constexpr auto shift(X x) {
  namespace mesh_impl = detail::mesh_impl;
  if constexpr (detail::any_invalid<decltype(mesh_impl::with_dimension<Dimension, shape<Dimension>, X>())>) {
    return detail::invalid{};
  } else {
    constexpr int axis = mesh_impl::axis_for<shape_of<X>, Dimension>;
    using group = mesh_impl::group_for<layout_of<X>, shape<Dimension>>;
    return decltype(mesh_impl::placed<layout_of<X>>(
        shape_of<X>{}, mesh_impl::shifted_slice<group, axis, Offset, (sizeof...(Wrap) > 0)>(mesh_impl::slice(x)))){};
  }
}

// A long axis is Blocks of Block elements. Each block gets Before elements from those before it, and from those after
// it as many as fill the dimension Wider. A layout may split Blocks, and neither Block nor Wider.
template <extent_argument auto Blocks, extent_argument auto Block, extent_argument auto Wider, std::int64_t Before,
          std::same_as<detail::mesh_impl::wrap_flag> auto... Wrap, tensor_operand X>
constexpr auto halo_exchange(X x) {
  namespace mesh_impl = detail::mesh_impl;
  using result = decltype(mesh_impl::with_dimension<Block, shape<Wider>, X>());
  constexpr std::int64_t after = mesh_impl::size_of_dimension<Wider> - mesh_impl::size_of_dimension<Block> - Before;
  if constexpr (detail::any_invalid<result>) {
    return detail::invalid{};
  } else if constexpr (!mesh_impl::has_all<mesh_impl::difference_of<shape_of<X>, shape<Block>>, shape<Blocks>>()) {
    return detail::invalid{};
  } else if constexpr (Before < 0 || after < 0) {
    WEFT_DETAIL_DIAGNOSE("mesh::halo_exchange: the wider dimension must hold the block and the elements before it",
                         detail::quoted<mesh_impl::axis_name<shape<Wider>, 0>>);
  } else {
    constexpr int blocks = mesh_impl::axis_for<shape_of<X>, Blocks>, block = mesh_impl::axis_for<shape_of<X>, Block>;
    constexpr bool wraps = sizeof...(Wrap) > 0;
    using group = mesh_impl::group_for<layout_of<X>, shape<Blocks>>;
    const auto own = mesh_impl::slice(x);
    const auto parts =
        std::tuple_cat(mesh_impl::halo_parts<group, blocks, block, Before, 1, wraps>(own), std::make_tuple(own),
                       mesh_impl::halo_parts<group, blocks, block, after, -1, wraps>(own));
    return decltype(mesh_impl::needing_whole<mesh_impl::union_of<shape<Block>, shape<Wider>>>(
        mesh_impl::placed<layout_of<X>>(result{}, weft::concat<block>(parts)))){};
  }
}

}  // namespace mesh
}  // namespace weft
