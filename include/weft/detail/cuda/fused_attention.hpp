// The kernel for the three steps that chain_search.hpp finds. Each keeps its own instructions.
#pragma once

#include <weft/detail/cuda/attention_search.hpp>
#include <weft/detail/cuda/gemm.hpp>
#include <weft/detail/cuda/rows.hpp>

namespace weft::detail::cuda_backend {

// A step's kernel.
template <hash_t Id, class Nest> struct link {
  static constexpr hash_t id = Id;
  using nest_type = Nest;
};

template <class Scoring, class Weighing, class Mixing> struct chain_arguments {
  product_arguments<Scoring> scoring;
  row_arguments<Weighing> weighing;
  product_arguments<Mixing> mixing;
  std::uint64_t passed[2];  // the accesses of the first two steps that go to the block's own memory
  index_t shared_start;     // after each step's section 0
};

template <class A, class B, class C> using arguments_for =
    chain_arguments<typename A::nest_type, typename B::nest_type, typename C::nest_type>;

// One row of a product's tiles.
template <hash_t Id, class Nest, class T>
WEFT_DETAIL_DEVICE void run_tile_row(machine<Id>& own, product_place<Nest, T>& here,
                                     const product_arguments<Nest>& given, index_t batch_number, index_t row_tile,
                                     index_t left_shift, index_t shared_start) {
  for (index_t column_tile = 0; column_tile * tile_side < given.operands.columns; ++column_tile) {
    run_tile(own, here, given.operands, left_shift, {given.operands, batch_number, row_tile, column_tile},
             *shared_at<product_tile<T>>(shared_start));
  }
}

template <class A, class B, class C, class T, class U>
WEFT_DETAIL_DEVICE void run_chain(const arguments_for<A, B, C>& given) {
  machine<A::id> scorer;
  machine<B::id> weigher;
  machine<C::id> mixer;
  product_place<typename A::nest_type, T> scoring(given.scoring.range, given.scoring.sums);
  row_place<typename B::nest_type> weighing(given.weighing.range);
  product_place<typename C::nest_type, U> mixing(given.mixing.range, given.mixing.sums);
  constexpr index_t second = facts_of<A::id>::uniform_bytes, third = second + facts_of<B::id>::uniform_bytes;
  if (!scorer.begin(scoring) || !weigher.begin(weighing, second) || !mixer.begin(mixing, third)) return;
  row_worker<B::id, typename B::nest_type> worker(weigher, weighing, given.weighing.layout, given.shared_start);
  scoring.shifted = given.passed[0];
  weighing.shifted = given.passed[1];
  const product_shape& shape = given.scoring.operands;
  const divisor& row_tiles = given.mixing.tiles.row_tiles;
  for (index_t number = block_number(); number < shape.batches * row_tiles.value; number += block_count()) {
    index_t batch_number = number;
    const index_t row_tile = row_tiles.split(batch_number);
    const index_t first = batch_number * shape.rows + row_tile * tile_side;
    const index_t shift = (block_number() * min<index_t>(shape.rows, tile_side) - first) * shape.columns;
    scoring.shift = weighing.shift = shift;
    run_tile_row(scorer, scoring, given.scoring, batch_number, row_tile, 0, given.shared_start);
    worker.run_items(first, block_threads / given.weighing.layout.team_size,
                     min(first + tile_side, (batch_number + 1) * shape.rows));
    __syncthreads();  // the weights are there, and the rows' shared memory is free
    run_tile_row(mixer, mixing, given.mixing, batch_number, row_tile, shift, given.shared_start);
  }
}

template <class A, class B, class C, class T, class U>
WEFT_DETAIL_LONG_KERNEL chain_tiles(WEFT_DETAIL_ARGUMENTS arguments_for<A, B, C> given) {
  WEFT_DETAIL_ON_DEVICE(run_chain<A, B, C, T, U>(given);)
}

// Of a step's accesses, those to a buffer that one of the first two steps writes.
inline std::uint64_t passed_accesses(const launch* all, const launch& own) {
  std::uint64_t bits = 0;
  for (const launch* writer = all; writer != all + 2; ++writer) {
    for (const plan::access& written : list_view<plan::access>(writer->accesses, writer->step->accesses)) {
      for (int a = 0; a < own.step->loop_accesses && written.way == plan::direction::write; ++a)
        bits |= std::uint64_t{own.accesses[a].buffer == written.buffer} << a;
    }
  }
  return bits;
}

template <class A, class B, class C> void start_chain(const launch* l) {
  using T = kernel::gemm_type<A::id>;
  using U = kernel::gemm_type<C::id>;
  const product_operands first(l[0], sizeof(T)), last(l[2], sizeof(U));
  if (last.results() == 0) return;
  constexpr index_t uniform_bytes =
      facts_of<A::id>::uniform_bytes + facts_of<B::id>::uniform_bytes + facts_of<C::id>::uniform_bytes;
  arguments_for<A, B, C> arguments{
      {{l[0], facts_of<A::id>::value}, first, tiling(first), {}},
      {{l[1], facts_of<B::id>::value}, row_layout(l[1], facts_of<B::id>::value, block_threads)},
      {{l[2], facts_of<C::id>::value}, last, tiling(last), {}},
      {passed_accesses(l, l[0]), passed_accesses(l, l[1])},
      uniform_bytes};
  arguments.scoring.range.guard = l->device->next_watch();
  const index_t shared_bytes =
      max(max(product_tile<T>::bytes(), product_tile<U>::bytes()), arguments.weighing.layout.size.shared_bytes);
  const index_t blocks = min(last.batches * arguments.mixing.tiles.row_tiles.value, most_chain_blocks);
  l->device->start(&chain_tiles<A, B, C, T, U>, {blocks, block_threads, uniform_bytes + shared_bytes}, arguments);
}

static_assert(most_chain_blocks <= row_layout::most_overflowing_blocks);

}  // namespace weft::detail::cuda_backend
