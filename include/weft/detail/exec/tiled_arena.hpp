// The arena of a program with tile groups: their buffers shrink to a tile, and split gemms need accumulators.
#pragma once

#include <weft/detail/exec/arena.hpp>

namespace weft::detail::exec {

// Places each group's own buffers within its block, and adds the blocks to `lives`.
WEFT_DETAIL_COLD inline void add_tile_blocks(const plan::program_tables& program, const index_t* capacities,
                                             execution_order& order, constexpr_vector<lifetime>& lives) {
  for (int number = 0; number < order.tile_groups.size(); ++number) {
    tile_group& group = order.tile_groups[number];
    constexpr_vector<int> entries;
    for (int b = 0; b < length_of(program.buffers); ++b) {
      const plan::buffer& memory = program.buffers[b];
      if (order.group_of[b] != number || memory.where != plan::storage::arena) continue;
      const index_t count =
          evaluate(memory.count, capacities) / evaluate(group.units, capacities) * group.units_per_tile;
      lives[b].bytes = round_up(count * size_of(memory.type), buffer_alignment);
      entries.push(b);
    }
    const index_t bytes = place(lives, entries) * group.copies;
    group.block = lives.push({.first = group.first, .last = group.end - 1, .bytes = bytes});
  }
}

WEFT_DETAIL_COLD inline void add_accumulators(const plan::program_tables& program, const index_t* capacities,
                                              bool per_layer, execution_order& order,
                                              constexpr_vector<lifetime>& lives) {
  for (int at = 0; at < order.stages.size(); ++at) {
    stage& gemm = order.stages[at];
    if (gemm.tiling.kind != tiling_kind::split_k) continue;
    int epilogue = at + 1;
    while (order.stages[epilogue].step != gemm.step) ++epilogue;
    const index_t bytes = round_up(accumulator_bytes(program, program.steps[gemm.step], capacities), buffer_alignment);
    gemm.accumulator = order.stages[epilogue].accumulator = lives.push(
        {.first = order.tile_groups[gemm.tile_group].first, .last = epilogue, .bytes = bytes, .per_layer = per_layer});
  }
}

// `layers` is 0 unless the program is the body of a tiled loop. The other layers run between one tile and the next, so
// there each layer has its own copy of what a tile leaves for later.
WEFT_DETAIL_COLD inline arena_layout place_with_tiles(const plan::program_tables& program, const index_t* capacities,
                                                      execution_order& order, index_t layers = 0) {
  arena_layout layout{find_lifetimes(program, capacities, order)};
  constexpr_vector<lifetime>& lives = layout.buffers;
  const int buffers = lives.size();
  add_tile_blocks(program, capacities, order, lives);
  add_accumulators(program, capacities, layers > 0, order, lives);
  for (const stage& current : order.stages) {
    if (layers == 0 || current.tile_group == none) continue;
    for (const plan::access& a : accesses_of(program, current)) {
      if (a.direction != plan::direction::read && program.buffers[a.buffer].where == plan::storage::arena &&
          order.group_of[a.buffer] == none)
        lives[a.buffer].per_layer = true;
    }
  }

  for (int b = buffers; b < lives.size(); ++b) lives[b].phase = phase_at(program, order, lives[b].first);
  constexpr_vector<int> shared;
  for (int b = 0; b < lives.size(); ++b) {
    const bool is_whole_temporary =
        b >= buffers || (program.buffers[b].where == plan::storage::arena && order.group_of[b] == none);
    if (is_whole_temporary && !lives[b].per_layer) shared.push(b);
  }
  layout.bytes = place(lives, shared);
  for (int b = 0; b < buffers; ++b) {
    if (order.group_of[b] != none) lives[b].offset += lives[order.tile_groups[order.group_of[b]].block].offset;
  }
  for (lifetime& life : lives) {
    if (!life.per_layer) continue;
    life.offset = layout.bytes + layout.layer_stride;
    layout.layer_stride += life.bytes;
  }
  layout.bytes += layers * layout.layer_stride;
  return layout;
}

}  // namespace weft::detail::exec
