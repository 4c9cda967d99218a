// The kernel for a step without reductions: each thread takes quads, in any order.
#pragma once

#include <weft/detail/cuda/machine.hpp>

namespace weft::detail::cuda_backend {

// A transpose is contiguous along loop 0 on one side and along another loop on the other. A block then takes a tile of
// 8 quads by 32, and a warp 4 by 8 of those, so that both sides use whole sectors and the block whole cache lines.
inline constexpr int tile_quads = 8, tile_height = block_threads / tile_quads;

template <class Nest> struct element_arguments {
  Nest range;
  index_t units;       // quads, with those that pad the tiles
  int tiled_loop;      // 0 without tiles. Else the lengths of loop 0 and of this one count tiles.
  index_t its_length;  // in elements
};

template <class Nest>
WEFT_DETAIL_DEVICE bool enter_tile(place<Nest>& here, const element_arguments<Nest>& given, index_t unit) {
  const int warp = thread_number() / warp_threads, own = thread_number() % warp_threads;
  here.template enter<0, Nest::loops>(unit / block_threads);
  here.enter_column((here.at[0] * tile_quads + warp % 2 * 4 + own % 4) * quad_lanes);
  bool exists = here.count > 0;
  WEFT_DETAIL_UNROLL
  for (int loop = 1; loop < Nest::loops; ++loop) {
    const bool tiled = loop == given.tiled_loop;
    here.at[loop] = tiled ? here.at[loop] * tile_height + warp / 2 * 8 + own / 4 : here.at[loop];
    exists = exists && !(tiled && here.at[loop] >= given.its_length);
  }
  return exists;
}

template <hash_t Id, class Nest> WEFT_DETAIL_DEVICE void run_elements(const element_arguments<Nest>& given) {
  machine<Id> own;
  place<Nest> here(given.range);
  if (!own.begin(here)) return;
  const index_t threads = block_count() * thread_count();
  for (index_t unit = block_number() * thread_count() + thread_number(); unit < given.units; unit += threads) {
    if (Nest::loops == 1 || given.tiled_loop == 0) {
      here.template enter<0, Nest::loops>(unit);
      here.enter_column(here.at[0] * quad_lanes);
    } else if (!enter_tile(here, given, unit)) {
      continue;
    }
    own.run_quad(here);
  }
}

template <hash_t Id, class Nest> WEFT_DETAIL_KERNEL map_elements(WEFT_DETAIL_ARGUMENTS element_arguments<Nest> given) {
  WEFT_DETAIL_ON_DEVICE(run_elements<Id>(given);)
}

template <class Nest> void tile_transposes(element_arguments<Nest>& given) {
  const auto is_near = [](index_t stride) { return stride >= -1 && stride <= 1; };
  divisor* const lengths = given.range.lengths;
  if (given.units == 0 || lengths[0].value < tile_quads / 2) return;
  for (int a = 0; a < Nest::row_major; ++a) {
    const index_t* const strides = given.range.accesses[a].strides;
    for (int loop = 1; loop < Nest::loops && !is_near(strides[0]); ++loop) {
      if (strides[loop] == 0 || !is_near(strides[loop]) || lengths[loop].value < tile_height / 2) continue;
      given.tiled_loop = loop;
      given.its_length = lengths[loop].value;
      given.units /= lengths[0].value * lengths[loop].value;
      lengths[0] = divisor::of(divide_up<index_t>(lengths[0].value, tile_quads));
      lengths[loop] = divisor::of(divide_up<index_t>(lengths[loop].value, tile_height));
      given.units *= lengths[0].value * lengths[loop].value * block_threads;
      return;
    }
  }
}

template <class Nest>
void start_elements(void (*kernel)(element_arguments<Nest>), const kernel_facts& facts, const launch& l) {
  element_arguments<Nest> arguments{Nest(l, facts), quads_in_row(l) * l.rows(), 0, 0};
  tile_transposes(arguments);
  start_loops(kernel, grid::for_threads(arguments.units), arguments, l, facts);
}

template <hash_t Id, class Nest> struct element_driver {
  static void run(const void*, const launch& l) {
    start_elements<Nest>(&map_elements<Id, Nest>, facts_of<Id>::value, l);
  }
  static kernel::workspace need(const void*, const launch&) { return {prologue_bytes}; }
};

}  // namespace weft::detail::cuda_backend
