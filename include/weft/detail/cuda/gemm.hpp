// A gemm and its epilogue. A small one is a single kernel. For a large one, a library or split-k computes C first, and
// the kernel runs only the epilogue.
#pragma once

#include <type_traits>
#include <utility>
#include <weft/detail/cuda/evaluator.hpp>
#include <weft/detail/cuda/gemm_dispatch.hpp>

namespace weft::detail::cuda_backend {

template <class LoopNest> struct gemm_arguments {
  LoopNest loops;
  gemm_operands operands;
  tile_grid tiles;
  stored_result c;
};

// Whether the instruction ignores the register Sums, or only rounds it to Half.
template <class I, class Sums, class Half> constexpr bool only_rounds() {
  if constexpr (!mp::mp_contains<typename I::inputs, Sums>::value) {
    return true;
  } else if constexpr (I::code == opcode::map) {
    return I::op::converts && std::is_same_v<typename I::value_type, Half>;
  } else {
    return false;
  }
}

template <hash_t Id, int Gemm, int... N>
constexpr auto find_stored_type(std::integer_sequence<int, Gemm>, std::integer_sequence<int, N...>) {
  using left = typename kernel::gemm_types<Id>::left;
  if constexpr (half_precision<left>) {
    constexpr bool rounds = (only_rounds<kernel::nth<Id, N>, kernel::reg<Gemm, float>, left>() && ...);
    return std::conditional_t<rounds, left, float>{};
  } else {
    return left{};
  }
}

// The type in which a library stores C. It may round the sums if the epilogue would do nothing else with them.
template <hash_t Id> using stored_type =
    decltype(find_stored_type<Id>(kernel::instructions_with<Id, kernel::any_section, opcode::gemm>{},
                                  kernel::instructions_in<Id, kernel::any_section>{}));

template <class LoopNest, class T, class Stored = T> struct gemm_position : loop_position<LoopNest> {
  const stored_result& stored;
  const T* in_tile = nullptr;  // this vector of C, unless that is stored
  index_t in_stored = 0;       // and otherwise its offset

  WEFT_DETAIL_DEVICE gemm_position(const LoopNest& loop_arguments, const stored_result& precomputed)
      : loop_position<LoopNest>(loop_arguments), stored(precomputed) {}

  WEFT_DETAIL_DEVICE void load_gemm_result(fragment<T, vector_width>& result) const {
    if (stored.data == nullptr) return load_vector(result, in_tile);
    result = half_precision<Stored> && stored.is_rounded ? load_stored<Stored>(in_stored) : load_stored<T>(in_stored);
    for (index_t split_index = 1; split_index < stored.splits; ++split_index) {
      const fragment<T, vector_width> more = load_stored<T>(in_stored + split_index * stored.split_stride);
      WEFT_DETAIL_UNROLL
      for (int i = 0; i < vector_width; ++i) result.items[i] = result[i] + more[i];
    }
  }

 private:
  template <class From> [[nodiscard]] WEFT_DETAIL_DEVICE fragment<T, vector_width> load_stored(index_t at) const {
    const From* const from = static_cast<const From*>(stored.data) + at;
    fragment<From, vector_width> values;
    if (stored.column_stride == 1) {
      load<movement::contiguous>(values, from, 1, this->count);
    } else {
      load<movement::strided>(values, from, stored.column_stride, this->count);
    }
    return values.template to<T>();
  }
};

// Multiplies one tile, unless C is stored, and runs the epilogue on it. All threads of the block call it. `a_shift` is
// added to A's offsets.
template <hash_t Id, class LoopNest, class T, class Stored>
WEFT_DETAIL_DEVICE void run_tile(ir_evaluator<Id>& evaluator, gemm_position<LoopNest, T, Stored>& position,
                                 const gemm_operands& gemm, index_t a_shift, const tile_position& at,
                                 gemm_tile<T>& tile) {
  const stored_result& stored = position.stored;
  if (stored.data == nullptr) tile.template multiply<kernel::gemm_types<Id>>(gemm, a_shift, at, 0, gemm.k);
  for_each_tile_vector(at, [&](int row, int column) {
    const index_t whole_row = at.batch * gemm.m + at.row + row;
    position.enter_row(whole_row);
    position.enter_column(at.column + column);
    position.in_tile = tile.c() + row * tile_side + column;
    position.in_stored = at.batch * stored.batch_stride + (at.row + row) * stored.row_stride +
                         (at.column + column) * stored.column_stride;
    evaluator.run_vector(position);
  });
  if (stored.data == nullptr) __syncthreads();  // before the next tile replaces C
}

template <hash_t Id, class LoopNest> WEFT_DETAIL_DEVICE void run_gemm(const gemm_arguments<LoopNest>& arguments) {
  using T = kernel::gemm_type<Id>;
  ir_evaluator<Id> evaluator;
  gemm_position<LoopNest, T, stored_type<Id>> position(arguments.loops, arguments.c);
  if (!evaluator.begin(position)) return;
  for (index_t number = block_index(); number < arguments.tiles.count; number += block_count()) {
    run_tile(evaluator, position, arguments.operands, 0, arguments.tiles.at(arguments.operands, number),
             *shared_at<gemm_tile<T>>(kernel_info_of<Id>::uniform_bytes));
  }
}

template <hash_t Id, class LoopNest>
WEFT_DETAIL_KERNEL gemm_kernel(WEFT_DETAIL_ARGUMENTS gemm_arguments<LoopNest> arguments) {
  WEFT_DETAIL_ON_DEVICE(run_gemm<Id>(arguments);)
}

// Where a library can write the C of a step whose epilogue only stores it, after rounding it if `rounds`; or null. A
// library does not stop after a failed check, so it must not write a variable then.
inline std::byte* direct_destination(const kernel::launch& launch, const kernel_info& info, bool rounds) {
  const instruction_info& last = info.instructions.back();
  if (info.instructions.size() != (rounds ? 3U : 2U) || last.code != opcode::store) return nullptr;
  if (launch.writes_variables && launch.device->may_have_failed()) return nullptr;
  for (int loop = 0; loop < launch.step->loops; ++loop) {
    if (launch.lengths()[loop] != 1 && launch.strides(0)[loop] != launch.span(0, loop)) return nullptr;
  }
  return launch.base(0) + launch.origins[0] * last.element_size;
}

template <class Target, class Types, class Stored, class LoopNest>
void launch_gemm(void (*function)(gemm_arguments<LoopNest>), const kernel_info& info, const kernel::launch& launch) {
  using T = typename Types::sum;
  const gemm_operands gemm = gemm_operands::of<Types>(launch);
  std::byte* const direct = direct_destination(launch, info, half_precision<Stored>);
  gemm_arguments<LoopNest> arguments{.loops = LoopNest(launch, info),
                                     .operands = gemm,
                                     .tiles = tile_grid(gemm),
                                     .c = gemm_dispatch<Target, Types, Stored>::compute(launch, gemm, direct)};
  if (direct != nullptr && arguments.c.data == direct) return;
  const index_t blocks = min(max<index_t>(arguments.tiles.count, 1), launch_config::max_blocks);
  launch_loops(function,
               {.blocks = blocks,
                .threads = block_threads,
                .shared_bytes = arguments.c.data == nullptr ? gemm_tile<T>::bytes() : 0},
               arguments, launch, info);
}

template <class Target, hash_t Id, class LoopNest> struct gemm_driver
    : gemm_dispatch<Target, kernel::gemm_types<Id>, stored_type<Id>> {
  static void run(const void*, const kernel::launch& launch) {
    launch_gemm<Target, kernel::gemm_types<Id>, stored_type<Id>, LoopNest>(&gemm_kernel<Id, LoopNest>,
                                                                           kernel_info_of<Id>::value, launch);
  }
};

}  // namespace weft::detail::cuda_backend
