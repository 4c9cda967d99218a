// How thread groups share a step with reductions. It depends on the sizes alone, so a sum has the same bits on every
// GPU.
#pragma once

#include <weft/detail/cuda/loop_nest.hpp>

namespace weft::detail::cuda_backend {

// A thread group's work item is one piece of each row in one chunk of a row group. Only a reduction across rows has row
// groups of more than one row; their chunks are interleaved.
struct reduction_layout {
  index_t row_length, vectors;  // a row's elements, and its vectors
  index_t row_groups, rows_per_group;
  index_t piece_vectors;
  fast_divisor pieces, chunks;
  index_t items;
  int group_size;                 // of a thread group
  index_t slot_bytes;             // of a block's memory, for each kept row or accumulator
  index_t block_bytes;            // for all of them
  index_t vector_bytes;           // for the widest type that is kept or accumulated
  std::byte* overflow;            // global memory for the slots, if they do not fit in shared memory; else null
  index_t results, terms, parts;  // of each reduction that is finished after the loops
  launch_config config;

  static constexpr index_t max_overflowing_blocks = 512;

  reduction_layout(const kernel::launch& launch, const kernel_info& info, int min_threads = warp_size)
      : reduction_layout(launch, info, sizes_only{}) {
    const bool across_rows = launch.step->kind == plan::step_kind::columns;
    piece_vectors = vectors;
    if (launch.step->kind == plan::step_kind::long_rows)
      piece_vectors = max(min_piece_vectors, divide_up(vectors, max_pieces));
    if (across_rows && !launch.step->whole_rows) piece_vectors = warp_size;
    piece_vectors = max<index_t>(min(piece_vectors, vectors), 1);
    pieces = fast_divisor::of(divide_up(vectors, piece_vectors));
    const bool is_short_of_work = row_groups * rows_per_group * piece_vectors < vectors_per_thread * saturating_threads;
    group_size =
        capped_bit_ceil(is_short_of_work ? piece_vectors : divide_up(piece_vectors, vectors_per_thread), block_threads);
    group_size = max(group_size, capped_bit_ceil(piece_vectors, warp_size));
    const index_t threads = max<index_t>(row_groups * pieces.value * group_size, 1);
    const index_t wanted_chunks = max(saturating_threads / threads, divide_up(rows_per_group, max_chunk_rows));
    chunks = fast_divisor::of(across_rows ? min(wanted_chunks, max_partials() / max<index_t>(results, 1)) : 1);
    parts = across_rows ? chunks.value : pieces.value;
    items = row_groups * chunks.value * pieces.value;
    config = launch_config::for_threads(max<index_t>(items * group_size, min_threads));
    slot_bytes = divide_up<index_t>(piece_vectors, group_size) * config.threads * vector_bytes;
    block_bytes = slots_ * slot_bytes;
    if (block_bytes > max_shared_bytes) {
      overflow = launch.shared_scratch + prologue_bytes;
      config.blocks = min(config.blocks, max_overflowing_blocks);
    }
    config.shared_bytes = thread_group::exchange_bytes + (overflow == nullptr ? block_bytes : 0);
  }

  // It does not shrink when a size grows.
  static index_t scratch_bytes(const kernel::launch& launch, const kernel_info& info) {
    const reduction_layout sizes(launch, info, sizes_only{});
    return sizes.partials_offset(info.count(opcode::partial) + info.count(opcode::accumulate));
  }

  [[nodiscard]] index_t partials_offset(int accumulator) const {
    return prologue_bytes + overflow_bytes() +
           accumulator * round_up<index_t>(max_partials() * vector_bytes / vector_width, 256);
  }

 private:
  // What a thread should take of a row, and how many threads fill a GPU.
  static constexpr index_t vectors_per_thread = 4, saturating_threads = 1 << 17;
  static constexpr index_t min_piece_vectors = 4096, max_pieces = 2048;
  static constexpr index_t min_chunk_rows = 16, max_chunk_rows = 1024;  // longer sums would add rounding errors
  static constexpr index_t max_shared_bytes = 40 * 1024;

  struct sizes_only {};

  reduction_layout(const kernel::launch& launch, const kernel_info& info, sizes_only)
      : row_length(launch.row_length()),
        vectors(vectors_in_row(launch)),
        row_groups(launch.rows()),
        rows_per_group(1),
        vector_bytes(vector_width),
        overflow(nullptr),
        results(row_groups),
        terms(row_length),
        kind_(launch.step->kind),
        whole_rows_(launch.step->whole_rows),
        slots_(info.count(opcode::keep) + info.count(opcode::accumulate)) {
    if (kind_ == plan::step_kind::columns) {
      row_groups = launch.columns().groups;
      terms = rows_per_group = launch.columns().terms;
      results = row_groups * row_length;
    }
    for (const instruction_info& instruction : info.instructions) {
      if (instruction.code == opcode::keep || plan::traits_of(instruction.code).accumulates)
        vector_bytes = max(vector_bytes, vector_width * instruction.element_size);
    }
  }

  [[nodiscard]] index_t max_vectors_per_thread() const {
    if (!whole_rows_) return 1;
    return max(min(divide_up<index_t>(vectors, warp_size), vectors_per_thread),
               divide_up<index_t>(vectors, block_threads));
  }

  // Elements, of one accumulator.
  [[nodiscard]] index_t max_partials() const {
    if (kind_ == plan::step_kind::long_rows) return results * min(divide_up(vectors, min_piece_vectors), max_pieces);
    const index_t for_accuracy = results * divide_up(rows_per_group, max_chunk_rows);
    return min(results * divide_up(rows_per_group, min_chunk_rows),
               max(for_accuracy, saturating_threads * vector_width * max_vectors_per_thread()));
  }

  [[nodiscard]] index_t overflow_bytes() const {
    const index_t bytes_per_block = slots_ * max<index_t>(max_vectors_per_thread(), 1) * block_threads * vector_bytes;
    const index_t max_items =
        row_groups * max<index_t>(rows_per_group, 1) * (whole_rows_ ? 1 : max<index_t>(vectors, 1));
    return bytes_per_block <= max_shared_bytes
               ? 0
               : bytes_per_block * min(max<index_t>(max_items, 1), max_overflowing_blocks);
  }

  plan::step_kind kind_;
  bool whole_rows_;
  int slots_;
};

}  // namespace weft::detail::cuda_backend
