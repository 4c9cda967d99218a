// A product with few tiles and a great depth would leave most of the GPU idle, so blocks share the depth. The epilogue
// adds their parts in order.
#pragma once

#include <weft/detail/cuda/gemm_tile.hpp>

namespace weft::detail::cuda_backend {

struct part_arguments {
  watch guard;
  product_operands operands;
  tiling tiles;
  index_t part_depth;
  stored_sums to;
};

template <class T> WEFT_DETAIL_DEVICE void run_parts(const part_arguments& given) {
  if (given.guard.is_stopped()) return;
  const product_operands& o = given.operands;
  auto& tile = *shared_at<product_tile<T>>(0);
  const index_t part = block_number() / given.tiles.count;
  const tile_position at = given.tiles.at(o, block_number() % given.tiles.count);
  tile.multiply(o, 0, at, part * given.part_depth, min(o.depth, (part + 1) * given.part_depth));
  T* const first = static_cast<T*>(given.to.data) + part * given.to.part_stride +
                   (at.batch * o.rows + at.row) * o.columns + at.column;
  for_own_quads(at, [&](int row, int column) {
    lanes<T, quad_lanes> sums;
    load_whole(sums, tile.sums() + row * tile_side + column);
    store<movement::contiguous>(first + row * o.columns + column, sums, 1, min(at.columns - column, int{quad_lanes}));
  });
}

template <class T> WEFT_DETAIL_KERNEL multiply_parts(WEFT_DETAIL_ARGUMENTS part_arguments given) {
  WEFT_DETAIL_ON_DEVICE(run_parts<T>(given);)
}

struct product_parts {
  static constexpr index_t least_depth = 256, most_blocks = 256;

  // It does not shrink when a size grows.
  static index_t most_elements(const product_shape& shape) {
    const index_t parts = min(shape.depth / least_depth, most_blocks);
    return parts < 2 ? 0
                     : min(min(shape.results(), most_blocks * tile_side * tile_side) * parts,
                           most_blocks * tile_side * tile_side);
  }

  // Returns no data if parts do not pay.
  template <class T> static stored_sums multiply(device& own, const product_operands& o, void* scratch) {
    const tiling tiles(o);
    const index_t wanted = tiles.count == 0 ? 0 : min(o.depth / least_depth, most_blocks / tiles.count);
    if (wanted < 2) return {};
    const index_t each = round_up<index_t>(divide_up(o.depth, wanted), product_tile<T>::slab);
    part_arguments arguments{
        own.next_watch(), o, tiles, each, {scratch, o.columns, 1, divide_up(o.depth, each), o.results()}};
    own.start(&multiply_parts<T>, {tiles.count * arguments.to.parts, block_threads, product_tile<T>::bytes()},
              arguments);
    return arguments.to;
  }
};

}  // namespace weft::detail::cuda_backend
