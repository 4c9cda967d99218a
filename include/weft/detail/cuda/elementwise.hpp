// The kernel for a step without reductions: a grid-stride loop over vectors.
#pragma once

#include <weft/detail/cuda/evaluator.hpp>

namespace weft::detail::cuda_backend {

// A transpose is contiguous along loop 0 on one side and along another loop on the other. A block then takes a tile of
// 8 vectors by 32, and a warp 4 by 8 of those, so that both sides use whole sectors and the block whole cache lines.
inline constexpr int tile_vectors = 8, tile_height = block_threads / tile_vectors;

template <class LoopNest> struct elementwise_arguments {
  LoopNest loops;
  index_t vectors;       // with those that pad the tiles
  int tiled_loop;        // 0 without tiles. Else the lengths of loop 0 and of this one count tiles.
  index_t tiled_length;  // in elements
};

// Moves to this thread's vector in a tile, and returns whether that exists.
template <class LoopNest> WEFT_DETAIL_DEVICE bool enter_tile(loop_position<LoopNest>& position,
                                                             const elementwise_arguments<LoopNest>& arguments,
                                                             index_t vector) {
  const int warp = thread_in_block() / warp_size, lane_id = thread_in_block() % warp_size;
  position.template enter<0, LoopNest::rank>(vector / block_threads);
  position.enter_column((position.coordinates[0] * tile_vectors + warp % 2 * 4 + lane_id % 4) * vector_width);
  bool exists = position.count > 0;
  WEFT_DETAIL_UNROLL
  for (int loop = 1; loop < LoopNest::rank; ++loop) {
    const bool tiled = loop == arguments.tiled_loop;
    // Only this local is read under `tiled`. nvcc would index the array by `tiled_loop`, and so keep it in local
    // memory.
    const index_t coordinate =
        position.coordinates[loop] * (tiled ? tile_height : 1) + (tiled ? warp / 2 * 8 + lane_id / 4 : 0);
    position.coordinates[loop] = coordinate;
    exists = exists && !(tiled && coordinate >= arguments.tiled_length);
  }
  return exists;
}

template <hash_t Id, class LoopNest>
WEFT_DETAIL_DEVICE void run_elementwise(const elementwise_arguments<LoopNest>& arguments) {
  ir_evaluator<Id> evaluator;
  loop_position<LoopNest> position(arguments.loops);
  if (!evaluator.begin(position)) return;
  const index_t threads = block_count() * block_size();
  for (index_t vector = block_index() * block_size() + thread_in_block(); vector < arguments.vectors;
       vector += threads) {
    if (LoopNest::rank == 1 || arguments.tiled_loop == 0) {
      position.template enter<0, LoopNest::rank>(vector);
      position.enter_column(position.coordinates[0] * vector_width);
    } else if (!enter_tile(position, arguments, vector)) {
      continue;
    }
    evaluator.run_vector(position);
  }
}

template <hash_t Id, class LoopNest>
WEFT_DETAIL_KERNEL elementwise_kernel(WEFT_DETAIL_ARGUMENTS elementwise_arguments<LoopNest> arguments) {
  WEFT_DETAIL_ON_DEVICE(run_elementwise<Id>(arguments);)
}

// Switches to tiles if some access is a transpose.
template <class LoopNest> void tile_transposes(elementwise_arguments<LoopNest>& arguments) {
  const auto is_dense = [](index_t stride) { return stride >= -1 && stride <= 1; };
  fast_divisor* const lengths = arguments.loops.lengths;
  if (arguments.vectors == 0 || lengths[0].value < tile_vectors / 2) return;
  for (int access = 0; access < LoopNest::row_major; ++access) {
    const index_t* const strides = arguments.loops.accesses[access].strides;
    for (int loop = 1; loop < LoopNest::rank && !is_dense(strides[0]); ++loop) {
      if (strides[loop] == 0 || !is_dense(strides[loop]) || lengths[loop].value < tile_height / 2) continue;
      arguments.tiled_loop = loop;
      arguments.tiled_length = lengths[loop].value;
      arguments.vectors /= lengths[0].value * lengths[loop].value;
      lengths[0] = fast_divisor::of(divide_up<index_t>(lengths[0].value, tile_vectors));
      lengths[loop] = fast_divisor::of(divide_up<index_t>(lengths[loop].value, tile_height));
      arguments.vectors *= lengths[0].value * lengths[loop].value * block_threads;
      return;
    }
  }
}

template <class LoopNest> void launch_elementwise(void (*function)(elementwise_arguments<LoopNest>),
                                                  const kernel_info& info, const kernel::launch& launch) {
  elementwise_arguments<LoopNest> arguments{.loops = LoopNest(launch, info),
                                            .vectors = vectors_in_row(launch) * launch.rows(),
                                            .tiled_loop = 0,
                                            .tiled_length = 0};
  tile_transposes(arguments);
  launch_loops(function, launch_config::for_threads(arguments.vectors), arguments, launch, info);
}

template <hash_t Id, class LoopNest> struct elementwise_driver {
  static void run(const void*, const kernel::launch& launch) {
    launch_elementwise<LoopNest>(&elementwise_kernel<Id, LoopNest>, kernel_info_of<Id>::value, launch);
  }
  static kernel::workspace need(const void*, const kernel::launch&) { return {.shared = prologue_bytes}; }
};

}  // namespace weft::detail::cuda_backend
