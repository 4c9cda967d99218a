// A matrix product and its epilogue. A small one is a single kernel. A library, or several blocks for each tile, make
// the sums of a large one first.
#pragma once

#include <concepts>
#include <weft/detail/cuda/machine.hpp>
#include <weft/detail/cuda/split_k.hpp>

namespace weft::detail::cuda_backend {

template <class Nest> struct product_arguments {
  Nest range;
  product_operands operands;
  tiling tiles;
  stored_sums sums;
};

template <class Nest, class T> struct product_place : place<Nest> {
  const stored_sums& stored;
  const T* sums = nullptr;  // of this quad

  WEFT_DETAIL_DEVICE product_place(const Nest& given, const stored_sums& earlier)
      : place<Nest>(given), stored(earlier) {}

  WEFT_DETAIL_DEVICE void product(lanes<T, quad_lanes>& result) const {
    if (stored.data == nullptr) return load_whole(result, sums);
    if (stored.column_stride != 1) return load<movement::strided>(result, sums, stored.column_stride, this->count);
    load<movement::contiguous>(result, sums, 1, this->count);
    for (index_t part = 1; part < stored.parts; ++part) {
      lanes<T, quad_lanes> more;
      load<movement::contiguous>(more, sums + part * stored.part_stride, 1, this->count);
      WEFT_DETAIL_UNROLL
      for (int i = 0; i < quad_lanes; ++i) result.items[i] = result[i] + more[i];
    }
  }
};

// All threads of the block call it. `left_shift` is added to the offsets of the left operand.
template <hash_t Id, class Nest, class T>
WEFT_DETAIL_DEVICE void run_tile(machine<Id>& own, product_place<Nest, T>& here, const product_operands& o,
                                 index_t left_shift, const tile_position& at, product_tile<T>& tile) {
  const stored_sums& stored = here.stored;
  if (stored.data == nullptr) tile.multiply(o, left_shift, at, 0, o.depth);
  for_own_quads(at, [&](int row, int column) {
    const index_t whole_row = at.batch * o.rows + at.row + row;
    here.enter_row(whole_row);
    here.enter_column(at.column + column);
    here.sums = stored.data == nullptr
                    ? tile.sums() + row * tile_side + column
                    : static_cast<const T*>(stored.data) +
                          (whole_row * stored.row_stride + (at.column + column) * stored.column_stride);
    own.run_quad(here);
  });
  if (stored.data == nullptr) __syncthreads();  // before the next tile replaces the sums
}

template <hash_t Id, class T, class Nest> WEFT_DETAIL_DEVICE void run_product(const product_arguments<Nest>& given) {
  machine<Id> own;
  product_place<Nest, T> here(given.range, given.sums);
  if (!own.begin(here)) return;
  for (index_t number = block_number(); number < given.tiles.count; number += block_count()) {
    run_tile(own, here, given.operands, 0, given.tiles.at(given.operands, number),
             *shared_at<product_tile<T>>(facts_of<Id>::uniform_bytes));
  }
}

template <hash_t Id, class T, class Nest>
WEFT_DETAIL_KERNEL multiply_tiles(WEFT_DETAIL_ARGUMENTS product_arguments<Nest> given) {
  WEFT_DETAIL_ON_DEVICE(run_product<Id, T>(given);)
}

// Stands for a library that the program is built without.
struct no_library {
  static index_t scratch_elements(const launch&) { return 0; }
  template <class T> static stored_sums multiply(device&, const product_operands&, T*, T*) { return {}; }
};

// Below this many multiply-adds, a launch of its own costs more than a library's faster code saves.
inline constexpr index_t least_library_work = index_t{1} << 24U;

inline bool suits_libraries(const product_shape& shape) {
  return shape.depth > 0 && shape.results() >= divide_up(least_library_work, shape.depth);
}

// Where a library can write the sums of a step whose epilogue only stores them, or null. A library does not stop after
// a failed check, so it must not write a variable then.
inline std::byte* direct_destination(const launch& l, const kernel_facts& facts) {
  const instruction_facts& last = facts.instructions.back();
  if (facts.instructions.size() != 2 || last.code != opcode::store) return nullptr;
  if (l.writes_variables && l.device->may_have_failed()) return nullptr;
  for (int loop = 0; loop < l.step->loops; ++loop) {
    if (l.lengths()[loop] != 1 && l.strides(0)[loop] != l.span(0, loop)) return nullptr;
  }
  return l.base(0) + l.origins[0] * last.element_size;
}

// A library's `multiply` prefers to write row-major sums to its first pointer, and has its second for anything else.
template <class Target, class T> struct product_sums {
  static kernel::workspace need(const void*, const launch& l) {
    const product_shape shape(l);
    index_t elements = product_parts::most_elements(shape);
    if (std::floating_point<T> && suits_libraries(shape))
      elements = max(elements, max(Target::blas::scratch_elements(l), Target::dnn::scratch_elements(l)));
    return {prologue_bytes + elements * index_t{sizeof(T)}};
  }

  static stored_sums make(const launch& l, const product_operands& o, [[maybe_unused]] std::byte* direct) {
    T* const scratch = reinterpret_cast<T*>(l.shared_scratch + prologue_bytes);
    stored_sums made;
    if constexpr (std::floating_point<T>) {
      T* const preferred = direct != nullptr ? reinterpret_cast<T*>(direct) : scratch;
      if (suits_libraries(o)) made = Target::blas::multiply(*l.device, o, preferred, scratch);
      if (suits_libraries(o) && made.data == nullptr) made = Target::dnn::multiply(*l.device, o, preferred, scratch);
    }
    return made.data != nullptr ? made : product_parts::multiply<T>(*l.device, o, scratch);
  }
};

template <class Target, class T, class Nest>
void start_product(void (*kernel)(product_arguments<Nest>), const kernel_facts& facts, const launch& l) {
  const product_operands o(l, sizeof(T));
  std::byte* const direct = direct_destination(l, facts);
  product_arguments<Nest> arguments{Nest(l, facts), o, tiling(o), product_sums<Target, T>::make(l, o, direct)};
  if (direct != nullptr && arguments.sums.data == direct) return;
  const index_t blocks = min(max<index_t>(arguments.tiles.count, 1), grid::most_blocks);
  start_loops(kernel, {blocks, block_threads, arguments.sums.data == nullptr ? product_tile<T>::bytes() : 0}, arguments,
              l, facts);
}

template <class Target, hash_t Id, class T, class Nest> struct product_driver : product_sums<Target, T> {
  static void run(const void*, const launch& l) {
    start_product<Target, T, Nest>(&multiply_tiles<Id, T, Nest>, facts_of<Id>::value, l);
  }
};

}  // namespace weft::detail::cuda_backend
