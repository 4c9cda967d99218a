// The kernel for the three steps that attention_search.hpp finds: the gemm of the scores, the softmax or other passes
// over their rows, and the gemm of the output. Each keeps its own IR.
#pragma once

#include <weft/detail/cuda/attention_search.hpp>
#include <weft/detail/cuda/gemm.hpp>
#include <weft/detail/cuda/reduction.hpp>

namespace weft::detail::cuda_backend {

// One step's kernel.
template <hash_t Id, class LoopNest> struct attention_step {
  static constexpr hash_t id = Id;
  using loops_type = LoopNest;
};

template <class ScoresLoops, class SoftmaxLoops, class OutputLoops> struct attention_arguments {
  gemm_arguments<ScoresLoops> scores;
  reduction_arguments<SoftmaxLoops> softmax;
  gemm_arguments<OutputLoops> output;
  std::uint64_t scores_shifted, softmax_shifted;  // the accesses that go to the block's tile of scores or weights
  index_t shared_start;                           // after each step's section 0
};

template <class Scores, class Softmax, class Output> using arguments_for =
    attention_arguments<typename Scores::loops_type, typename Softmax::loops_type, typename Output::loops_type>;

// One row of a gemm's tiles.
template <hash_t Id, class LoopNest, class T>
WEFT_DETAIL_DEVICE void run_tile_row(ir_evaluator<Id>& evaluator, gemm_position<LoopNest, T>& position,
                                     const gemm_arguments<LoopNest>& arguments, index_t batch, index_t row_tile,
                                     index_t a_shift, index_t shared_start) {
  for (index_t column_tile = 0; column_tile * tile_side < arguments.operands.n; ++column_tile) {
    run_tile(evaluator, position, arguments.operands, a_shift, {arguments.operands, batch, row_tile, column_tile},
             *shared_at<gemm_tile<T>>(shared_start));
  }
}

template <class Scores, class Softmax, class Output>
WEFT_DETAIL_DEVICE void run_attention(const arguments_for<Scores, Softmax, Output>& arguments) {
  using T = kernel::gemm_type<Scores::id>;
  using U = kernel::gemm_type<Output::id>;
  ir_evaluator<Scores::id> scores_ir;
  ir_evaluator<Softmax::id> softmax_ir;
  ir_evaluator<Output::id> output_ir;
  gemm_position<typename Scores::loops_type, T> scores_position(arguments.scores.loops, arguments.scores.c);
  row_position<typename Softmax::loops_type> softmax_position(arguments.softmax.loops);
  gemm_position<typename Output::loops_type, U> output_position(arguments.output.loops, arguments.output.c);
  constexpr index_t softmax_start = kernel_info_of<Scores::id>::uniform_bytes,
                    output_start = softmax_start + kernel_info_of<Softmax::id>::uniform_bytes;
  if (!scores_ir.begin(scores_position) || !softmax_ir.begin(softmax_position, softmax_start) ||
      !output_ir.begin(output_position, output_start))
    return;
  row_worker<Softmax::id, typename Softmax::loops_type> worker(softmax_ir, softmax_position, arguments.softmax.layout,
                                                               arguments.shared_start);
  scores_position.shifted = arguments.scores_shifted;
  softmax_position.shifted = arguments.softmax_shifted;
  const gemm_problem& shape = arguments.scores.operands;
  const fast_divisor& row_tiles = arguments.output.tiles.row_tiles;
  for (index_t number = block_index(); number < shape.batch * row_tiles.value; number += block_count()) {
    index_t batch = number;
    const index_t row_tile = row_tiles.divmod(batch);
    const index_t first = batch * shape.m + row_tile * tile_side;
    const index_t shift = (block_index() * min<index_t>(shape.m, tile_side) - first) * shape.n;
    scores_position.shift = softmax_position.shift = shift;
    run_tile_row(scores_ir, scores_position, arguments.scores, batch, row_tile, 0, arguments.shared_start);
    worker.run_items(first, block_threads / arguments.softmax.layout.group_size,
                     min(first + tile_side, (batch + 1) * shape.m));
    __syncthreads();  // the weights are there, and the rows' shared memory is free
    run_tile_row(output_ir, output_position, arguments.output, batch, row_tile, shift, arguments.shared_start);
  }
}

template <class Scores, class Softmax, class Output>
WEFT_DETAIL_LONG_KERNEL attention_kernel(WEFT_DETAIL_ARGUMENTS arguments_for<Scores, Softmax, Output> arguments) {
  WEFT_DETAIL_ON_DEVICE(run_attention<Scores, Softmax, Output>(arguments);)
}

// Of a step's accesses, those to a buffer that one of the first two steps writes.
inline std::uint64_t passed_accesses(const kernel::launch* launches, const kernel::launch& launch) {
  std::uint64_t bits = 0;
  for (const kernel::launch* writer = launches; writer != launches + 2; ++writer) {
    for (const plan::access& written : list_view<plan::access>(writer->accesses, writer->step->accesses)) {
      for (int access = 0; access < launch.step->loop_accesses && written.direction == plan::direction::write; ++access)
        bits |= std::uint64_t{launch.accesses[access].buffer == written.buffer} << access;
    }
  }
  return bits;
}

template <class Scores, class Softmax, class Output> void launch_attention(const kernel::launch* launches) {
  using T = kernel::gemm_type<Scores::id>;
  using U = kernel::gemm_type<Output::id>;
  const gemm_operands first = gemm_operands::of<kernel::gemm_types<Scores::id>>(launches[0]);
  const gemm_operands last = gemm_operands::of<kernel::gemm_types<Output::id>>(launches[2]);
  if (last.results() == 0) return;
  constexpr index_t uniform_bytes = kernel_info_of<Scores::id>::uniform_bytes +
                                    kernel_info_of<Softmax::id>::uniform_bytes +
                                    kernel_info_of<Output::id>::uniform_bytes;
  arguments_for<Scores, Softmax, Output> arguments{
      .scores = {.loops = {launches[0], kernel_info_of<Scores::id>::value},
                 .operands = first,
                 .tiles = tile_grid(first),
                 .c = {}},
      .softmax = {.loops = {launches[1], kernel_info_of<Softmax::id>::value},
                  .layout = reduction_layout(launches[1], kernel_info_of<Softmax::id>::value, block_threads)},
      .output = {.loops = {launches[2], kernel_info_of<Output::id>::value},
                 .operands = last,
                 .tiles = tile_grid(last),
                 .c = {}},
      .scores_shifted = passed_accesses(launches, launches[0]),
      .softmax_shifted = passed_accesses(launches, launches[1]),
      .shared_start = uniform_bytes};
  arguments.scores.loops.guard = launches->device->next_guard();
  const index_t shared_bytes =
      max(max(gemm_tile<T>::bytes(), gemm_tile<U>::bytes()), arguments.softmax.layout.config.shared_bytes);
  const index_t blocks = min(last.batch * arguments.output.tiles.row_tiles.value, max_attention_blocks);
  launches->device->launch_kernel(
      &attention_kernel<Scores, Softmax, Output>,
      {.blocks = blocks, .threads = block_threads, .shared_bytes = uniform_bytes + shared_bytes}, arguments);
}

static_assert(max_attention_blocks <= reduction_layout::max_overflowing_blocks);

}  // namespace weft::detail::cuda_backend
