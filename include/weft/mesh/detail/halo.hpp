// Builds shifted slices and halos from the edges of other ranks' slices.
#pragma once

#include <boost/hana/range.hpp>
#include <boost/hana/unpack.hpp>
#include <cstdint>
#include <tuple>
#include <weft/mesh/detail/collective_op.hpp>

namespace weft::detail::mesh_impl {

enum class wrap_flag : std::uint8_t { set };

// This rank's slice of the shifted tensor. It comes from at most two other slices.
template <class Group, int Axis, index_t Offset, bool Wraps, class X> constexpr auto shifted_slice(X x) {
  constexpr index_t share = bound_of(value_of<shape_of<X>>.axes[Axis]), unit = max<index_t>(share, 1);
  constexpr index_t rest = (Offset % unit + unit) % unit, ranks = (Offset - rest) / unit;
  const auto later = shifted_from_peer<Group, ranks, Wraps>(slice_exactly<Axis, 0, share - rest>(x));
  if constexpr (rest == 0) {
    return later;
  } else {
    return weft::concat<Axis>(shifted_from_peer<Group, ranks + 1, Wraps>(slice_exactly<Axis, share - rest, rest>(x)),
                              later);
  }
}

// For each block, the Width elements next to it: before it if Side is 1, and after it if -1. They may come from several
// other blocks.
template <class Group, int Blocks, int Block, index_t Width, int Side, bool Wraps, class X> struct halo {
  static constexpr index_t block_size = bound_of(value_of<shape_of<X>>.axes[Block]);
  static constexpr index_t part_count = block_size == 0 ? 0 : (Width + block_size - 1) / block_size;

  template <class Position> static constexpr auto part(Position) {
    constexpr index_t distance = Side > 0 ? part_count - Position::value : Position::value + 1;
    constexpr index_t taken = min(Width - (distance - 1) * block_size, block_size);
    constexpr index_t begin = Side > 0 ? block_size - taken : 0, offset = Side * distance;
    return shifted_slice<Group, Blocks, offset, Wraps>(slice_exactly<Block, begin, taken>(X{}));
  }

  // A tuple, in the order of the long axis.
  static constexpr auto parts() {
    constexpr index_t count = part_count;
    return boost::hana::unpack(boost::hana::range_c<index_t, 0, count>,
                               [](auto... positions) { return std::make_tuple(halo::part(positions)...); });
  }
};

}  // namespace weft::detail::mesh_impl
