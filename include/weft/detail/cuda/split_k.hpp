// Split-k. A gemm with few tiles and a long k would leave most of the GPU idle, so several blocks share each tile's k.
// The epilogue adds their partial sums in order.
#pragma once

#include <weft/detail/cuda/gemm_tile.hpp>
#include <weft/detail/kernel/instruction.hpp>

namespace weft::detail::cuda_backend {

struct split_k_arguments {
  error_guard guard;
  gemm_operands operands;
  tile_grid tiles;
  index_t k_per_split;
  stored_result to;
};

template <class Types> WEFT_DETAIL_DEVICE void run_split_k(const split_k_arguments& arguments) {
  using T = typename Types::sum;
  if (arguments.guard.is_stopped()) return;
  const gemm_operands& gemm = arguments.operands;
  auto& tile = *shared_at<gemm_tile<T>>(0);
  const index_t split_index = block_index() / arguments.tiles.count;
  const tile_position at = arguments.tiles.at(gemm, block_index() % arguments.tiles.count);
  tile.template multiply<Types>(gemm, 0, at, split_index * arguments.k_per_split,
                                min(gemm.k, (split_index + 1) * arguments.k_per_split));
  T* const first = static_cast<T*>(arguments.to.data) + split_index * arguments.to.split_stride +
                   (at.batch * gemm.m + at.row) * gemm.n + at.column;
  for_each_tile_vector(at, [&](int row, int column) {
    fragment<T, vector_width> sums;
    load_vector(sums, tile.c() + row * tile_side + column);
    store<movement::contiguous>(first + row * gemm.n + column, sums, 1, min(at.columns - column, int{vector_width}));
  });
}

template <dtype Left, dtype Right>
WEFT_DETAIL_KERNEL split_k_kernel(WEFT_DETAIL_ARGUMENTS split_k_arguments arguments) {
  WEFT_DETAIL_ON_DEVICE(run_split_k<kernel::product_types<cpp_type<Left>, cpp_type<Right>>>(arguments);)
}

struct split_k {
  static constexpr index_t min_split_k = 256, max_blocks = 256;

  // It does not shrink when a size grows.
  static index_t max_elements(const gemm_problem& shape) {
    const index_t splits = min(shape.k / min_split_k, max_blocks);
    return splits < 2 ? 0
                      : min(min(shape.results(), max_blocks * tile_side * tile_side) * splits,
                            max_blocks * tile_side * tile_side);
  }

  // Returns no data if splitting does not pay.
  template <class Types> static stored_result multiply(device& gpu, const gemm_operands& gemm, void* scratch) {
    using T = typename Types::sum;
    const tile_grid tiles(gemm);
    const index_t wanted_splits = tiles.count == 0 ? 0 : min(gemm.k / min_split_k, max_blocks / tiles.count);
    if (wanted_splits < 2) return {};
    const index_t k_per_split = round_up<index_t>(divide_up(gemm.k, wanted_splits), tile_k);
    split_k_arguments arguments{.guard = gpu.next_guard(),
                                .operands = gemm,
                                .tiles = tiles,
                                .k_per_split = k_per_split,
                                .to = {.data = scratch,
                                       .row_stride = gemm.n,
                                       .batch_stride = gemm.m * gemm.n,
                                       .splits = divide_up(gemm.k, k_per_split),
                                       .split_stride = gemm.results()}};
    constexpr dtype left = dtype_code<typename Types::left>, right = dtype_code<typename Types::right>;
    gpu.launch_kernel(
        &split_k_kernel<left, right>,
        {.blocks = tiles.count * arguments.to.splits, .threads = block_threads, .shared_bytes = gemm_tile<T>::bytes()},
        arguments);
    return arguments.to;
  }
};

}  // namespace weft::detail::cuda_backend
