// A gemm and its epilogue. A small one is a single kernel. For a large one, a library or split-k computes C first, and
// the kernel runs only the epilogue.
#pragma once

#include <concepts>
#include <weft/detail/cuda/evaluator.hpp>
#include <weft/detail/cuda/split_k.hpp>

namespace weft::detail::cuda_backend {

template <class LoopNest> struct gemm_arguments {
  LoopNest loops;
  gemm_operands operands;
  tile_grid tiles;
  stored_result c;
};

template <class LoopNest, class T> struct gemm_position : loop_position<LoopNest> {
  const stored_result& stored;
  const T* c = nullptr;  // at this vector

  WEFT_DETAIL_DEVICE gemm_position(const LoopNest& loop_arguments, const stored_result& precomputed)
      : loop_position<LoopNest>(loop_arguments), stored(precomputed) {}

  WEFT_DETAIL_DEVICE void load_gemm_result(fragment<T, vector_width>& result) const {
    if (stored.data == nullptr) return load_vector(result, c);
    if (stored.column_stride != 1) return load<movement::strided>(result, c, stored.column_stride, this->count);
    load<movement::contiguous>(result, c, 1, this->count);
    for (index_t split_index = 1; split_index < stored.splits; ++split_index) {
      fragment<T, vector_width> more;
      load<movement::contiguous>(more, c + split_index * stored.split_stride, 1, this->count);
      WEFT_DETAIL_UNROLL
      for (int i = 0; i < vector_width; ++i) result.items[i] = result[i] + more[i];
    }
  }
};

// Multiplies one tile, unless C is stored, and runs the epilogue on it. All threads of the block call it. `a_shift` is
// added to A's offsets.
template <hash_t Id, class LoopNest, class T>
WEFT_DETAIL_DEVICE void run_tile(ir_evaluator<Id>& evaluator, gemm_position<LoopNest, T>& position,
                                 const gemm_operands& gemm, index_t a_shift, const tile_position& at,
                                 gemm_tile<T>& tile) {
  const stored_result& stored = position.stored;
  if (stored.data == nullptr) tile.multiply(gemm, a_shift, at, 0, gemm.k);
  for_each_tile_vector(at, [&](int row, int column) {
    const index_t whole_row = at.batch * gemm.m + at.row + row;
    position.enter_row(whole_row);
    position.enter_column(at.column + column);
    position.c = stored.data == nullptr
                     ? tile.c() + row * tile_side + column
                     : static_cast<const T*>(stored.data) +
                           (whole_row * stored.row_stride + (at.column + column) * stored.column_stride);
    evaluator.run_vector(position);
  });
  if (stored.data == nullptr) __syncthreads();  // before the next tile replaces C
}

template <hash_t Id, class T, class LoopNest>
WEFT_DETAIL_DEVICE void run_gemm(const gemm_arguments<LoopNest>& arguments) {
  ir_evaluator<Id> evaluator;
  gemm_position<LoopNest, T> position(arguments.loops, arguments.c);
  if (!evaluator.begin(position)) return;
  for (index_t number = block_index(); number < arguments.tiles.count; number += block_count()) {
    run_tile(evaluator, position, arguments.operands, 0, arguments.tiles.at(arguments.operands, number),
             *shared_at<gemm_tile<T>>(kernel_info_of<Id>::uniform_bytes));
  }
}

template <hash_t Id, class T, class LoopNest>
WEFT_DETAIL_KERNEL gemm_kernel(WEFT_DETAIL_ARGUMENTS gemm_arguments<LoopNest> arguments) {
  WEFT_DETAIL_ON_DEVICE(run_gemm<Id, T>(arguments);)
}

// Stands for a library that the program is built without.
struct no_library {
  static index_t scratch_elements(const kernel::launch&) { return 0; }
  template <class T> static stored_result multiply(device&, const gemm_operands&, T*, T*) { return {}; }
};

// Below this many multiply-adds, a launch of its own costs more than a library's faster code saves.
inline constexpr index_t min_library_work = index_t{1} << 24U;

inline bool suits_libraries(const gemm_problem& shape) {
  return shape.k > 0 && shape.results() >= divide_up(min_library_work, shape.k);
}

// Where a library can write the C of a step whose epilogue only stores it, or null. A library does not stop after a
// failed check, so it must not write a variable then.
inline std::byte* direct_destination(const kernel::launch& launch, const kernel_info& info) {
  const instruction_info& last = info.instructions.back();
  if (info.instructions.size() != 2 || last.code != opcode::store) return nullptr;
  if (launch.writes_variables && launch.device->may_have_failed()) return nullptr;
  for (int loop = 0; loop < launch.step->loops; ++loop) {
    if (launch.lengths()[loop] != 1 && launch.strides(0)[loop] != launch.span(0, loop)) return nullptr;
  }
  return launch.base(0) + launch.origins[0] * last.element_size;
}

// Computes C before the epilogue's launch, where that pays. A library's `multiply` prefers to write a row-major C to
// its first pointer, and has its second for anything else.
template <class Target, class T> struct gemm_dispatch {
  static kernel::workspace need(const void*, const kernel::launch& launch) {
    const gemm_problem shape(launch);
    index_t elements = split_k::max_elements(shape);
    if (std::floating_point<T> && suits_libraries(shape))
      elements = max(elements, max(Target::blas::scratch_elements(launch), Target::dnn::scratch_elements(launch)));
    return {.shared = prologue_bytes + elements * index_t{sizeof(T)}};
  }

  static stored_result compute(const kernel::launch& launch, const gemm_operands& gemm,
                               [[maybe_unused]] std::byte* direct) {
    T* const scratch = reinterpret_cast<T*>(launch.shared_scratch + prologue_bytes);
    stored_result computed;
    if constexpr (std::floating_point<T>) {
      T* const preferred = direct != nullptr ? reinterpret_cast<T*>(direct) : scratch;
      if (suits_libraries(gemm)) computed = Target::blas::multiply(*launch.device, gemm, preferred, scratch);
      if (suits_libraries(gemm) && computed.data == nullptr)
        computed = Target::dnn::multiply(*launch.device, gemm, preferred, scratch);
    }
    return computed.data != nullptr ? computed : split_k::multiply<T>(*launch.device, gemm, scratch);
  }
};

template <class Target, class T, class LoopNest>
void launch_gemm(void (*function)(gemm_arguments<LoopNest>), const kernel_info& info, const kernel::launch& launch) {
  const gemm_operands gemm(launch, sizeof(T));
  std::byte* const direct = direct_destination(launch, info);
  gemm_arguments<LoopNest> arguments{.loops = LoopNest(launch, info),
                                     .operands = gemm,
                                     .tiles = tile_grid(gemm),
                                     .c = gemm_dispatch<Target, T>::compute(launch, gemm, direct)};
  if (direct != nullptr && arguments.c.data == direct) return;
  const index_t blocks = min(max<index_t>(arguments.tiles.count, 1), launch_config::max_blocks);
  launch_loops(function,
               {.blocks = blocks,
                .threads = block_threads,
                .shared_bytes = arguments.c.data == nullptr ? gemm_tile<T>::bytes() : 0},
               arguments, launch, info);
}

template <class Target, hash_t Id, class T, class LoopNest> struct gemm_driver : gemm_dispatch<Target, T> {
  static void run(const void*, const kernel::launch& launch) {
    launch_gemm<Target, T, LoopNest>(&gemm_kernel<Id, T, LoopNest>, kernel_info_of<Id>::value, launch);
  }
};

}  // namespace weft::detail::cuda_backend
