// How teams of threads share a step with reductions. It depends on the sizes alone, so a sum has the same bits on every
// GPU.
#pragma once

#include <weft/detail/cuda/nest.hpp>

namespace weft::detail::cuda_backend {

// A team's item is one piece of each row in one chunk of a group. Only a reduction across rows has groups of more than
// one row; their chunks are interleaved.
struct row_layout {
  index_t row_length, quads;
  index_t groups, group_rows;
  index_t piece_quads;
  divisor pieces, chunks;
  index_t items;
  int team_size;
  index_t slot_bytes;   // of a block's own memory, for each kept row or accumulator
  index_t block_bytes;  // for all of them
  index_t quad_bytes;
  std::byte* overflow;            // holds that memory if it is too much to be shared; else null
  index_t results, terms, parts;  // of each reduction that is finished after the loops
  grid size;

  static constexpr index_t most_overflowing_blocks = 512;

  row_layout(const launch& l, const kernel_facts& facts, int least_threads = warp_threads)
      : row_layout(l, facts, sizes_only{}) {
    const bool across = l.step->kind == plan::step_kind::columns;
    piece_quads = quads;
    if (l.step->kind == plan::step_kind::long_rows) piece_quads = max(least_piece, divide_up(quads, most_pieces));
    if (across && !l.step->whole_rows) piece_quads = warp_threads;
    piece_quads = max<index_t>(min(piece_quads, quads), 1);
    pieces = divisor::of(divide_up(quads, piece_quads));
    const bool is_short_of_work = groups * group_rows * piece_quads < quads_each * busy_threads;
    team_size = power_of_two_above(is_short_of_work ? piece_quads : divide_up(piece_quads, quads_each), block_threads);
    team_size = max(team_size, power_of_two_above(piece_quads, warp_threads));
    const index_t threads = max<index_t>(groups * pieces.value * team_size, 1);
    const index_t wanted = max(busy_threads / threads, divide_up(group_rows, most_chunk_rows));
    chunks = divisor::of(across ? min(wanted, most_partials() / max<index_t>(results, 1)) : 1);
    parts = across ? chunks.value : pieces.value;
    items = groups * chunks.value * pieces.value;
    size = grid::for_threads(max<index_t>(items * team_size, least_threads));
    slot_bytes = divide_up<index_t>(piece_quads, team_size) * size.threads * quad_bytes;
    block_bytes = slots_ * slot_bytes;
    if (block_bytes > most_shared_bytes) {
      overflow = l.shared_scratch + prologue_bytes;
      size.blocks = min(size.blocks, most_overflowing_blocks);
    }
    size.shared_bytes = team::exchange_bytes + (overflow == nullptr ? block_bytes : 0);
  }

  [[nodiscard]] WEFT_DETAIL_DEVICE bool has_whole_rows() const { return whole_rows_; }

  // It does not shrink when a size grows.
  static index_t scratch_bytes(const launch& l, const kernel_facts& facts) {
    const row_layout own(l, facts, sizes_only{});
    return own.partials_offset(facts.count(opcode::partial) + facts.count(opcode::accumulate));
  }

  [[nodiscard]] index_t partials_offset(int accumulator) const {
    return prologue_bytes + overflow_bytes() +
           accumulator * round_up<index_t>(most_partials() * quad_bytes / quad_lanes, 256);
  }

 private:
  static constexpr index_t quads_each = 4, busy_threads = 1 << 17;
  static constexpr index_t least_piece = 4096, most_pieces = 2048;
  static constexpr index_t least_chunk_rows = 16, most_chunk_rows = 1024;  // longer chains would add rounding errors
  static constexpr index_t most_shared_bytes = 40 * 1024;

  struct sizes_only {};

  row_layout(const launch& l, const kernel_facts& facts, sizes_only)
      : row_length(l.row_length()),
        quads(quads_in_row(l)),
        groups(l.rows()),
        group_rows(1),
        quad_bytes(quad_lanes),
        overflow(nullptr),
        results(groups),
        terms(row_length),
        kind_(l.step->kind),
        whole_rows_(l.step->whole_rows),
        slots_(facts.count(opcode::keep) + facts.count(opcode::accumulate)) {
    if (kind_ == plan::step_kind::columns) {
      groups = l.geometry()[0];
      terms = group_rows = l.geometry()[1];
      results = groups * row_length;
    }
    for (const instruction_facts& i : facts.instructions) {
      if (i.code == opcode::keep || i.code == opcode::partial || i.code == opcode::accumulate)
        quad_bytes = max(quad_bytes, quad_lanes * i.element_size);
    }
  }

  [[nodiscard]] index_t most_quads_each() const {
    if (!whole_rows_) return 1;
    return max(min(divide_up<index_t>(quads, warp_threads), quads_each), divide_up<index_t>(quads, block_threads));
  }

  // Elements, of one accumulator.
  [[nodiscard]] index_t most_partials() const {
    if (kind_ == plan::step_kind::long_rows) return results * min(divide_up(quads, least_piece), most_pieces);
    const index_t for_accuracy = results * divide_up(group_rows, most_chunk_rows);
    return min(results * divide_up(group_rows, least_chunk_rows),
               max(for_accuracy, busy_threads * quad_lanes * most_quads_each()));
  }

  [[nodiscard]] index_t overflow_bytes() const {
    const index_t each = slots_ * max<index_t>(most_quads_each(), 1) * block_threads * quad_bytes;
    const index_t most_items = groups * max<index_t>(group_rows, 1) * (whole_rows_ ? 1 : max<index_t>(quads, 1));
    return each <= most_shared_bytes ? 0 : each * min(max<index_t>(most_items, 1), most_overflowing_blocks);
  }

  plan::step_kind kind_;
  bool whole_rows_;
  int slots_;
};

}  // namespace weft::detail::cuda_backend
