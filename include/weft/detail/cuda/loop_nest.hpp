// A step's loops and accesses as a kernel's arguments, and a thread's position in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/detail/cuda/device.hpp>
#include <weft/detail/cuda/fast_divisor.hpp>
#include <weft/detail/cuda/fragment.hpp>
#include <weft/detail/cuda/kernel_info.hpp>

namespace weft::detail::cuda_backend {

// The scratch memory of every step begins with room for a prologue's values.
inline constexpr index_t prologue_bytes = round_up<index_t>(8 * plan::max_fused_nodes * (plan::max_arity + 2), 256);

// Where a block gets the values of section 0: it computes them, or reads what a launch before it has saved.
struct prologue {
  unsigned* block_counter;
  std::uint64_t* saved;  // null if each block computes them
  bool is_this_launch;   // this launch only computes and saves them
};

// A step with fewer loops than its kernel gets loops of length 1.
template <int Accesses, int RowLoops, int OuterLoops> struct loop_nest {
  static constexpr int row_loops = RowLoops, rank = RowLoops + OuterLoops;
  static constexpr int row_major = Accesses;  // an extra access, whose offset is the element's row-major index

  struct access {
    std::byte* base;
    index_t origin;
    index_t strides[rank];
    index_t limit, index_stride;  // of a gather's axis
  };

  error_guard guard;
  prologue uniforms;
  index_t segment_length;      // of loop 0
  fast_divisor lengths[rank];  // loop 0 counts vectors
  access accesses[Accesses + 1];

  loop_nest(const kernel::launch& launch, const kernel_info& info)
      : guard{},
        uniforms{.block_counter = launch.device->block_counter(), .saved = nullptr, .is_this_launch = false},
        segment_length(launch.lengths()[0]),
        lengths{},
        accesses{} {
    index_t span = 1;
    for (int loop = 0; loop < rank; ++loop) {
      const int step_loop = loop < row_loops ? loop : loop - row_loops + launch.step->row_loops;
      const bool exists = step_loop < (loop < row_loops ? launch.step->row_loops : launch.step->loops);
      const index_t length = exists ? launch.lengths()[step_loop] : 1;
      lengths[loop] = fast_divisor::of(loop == 0 ? divide_up<index_t>(length, vector_width) : length);
      for (int index = 0; index < Accesses && exists; ++index)
        accesses[index].strides[loop] = launch.strides(index)[step_loop];
      accesses[row_major].strides[loop] = span;
      span *= length;
    }
    for (int index = 0; index < Accesses; ++index) {
      accesses[index].base = launch.base(index);
      accesses[index].origin = launch.origins[index];
    }
    for (const instruction_info& instruction : info.instructions) {
      if (instruction.code != opcode::gather && instruction.code != opcode::gather_row) continue;
      const plan::gather_axis<index_t> axis = launch.gather(instruction.gather);
      accesses[instruction.access].limit = axis.length;
      accesses[instruction.access].index_stride = axis.stride;
    }
  }
};

inline index_t vectors_in_row(const kernel::launch& launch) {
  return divide_up<index_t>(launch.lengths()[0], vector_width) * launch.span(1, launch.step->row_loops);
}

// Launches a kernel whose arguments have `loops`. `config` leaves out the shared memory of section 0.
template <class Arguments> void launch_loops(void (*function)(Arguments), launch_config config, Arguments& arguments,
                                             const kernel::launch& launch, const kernel_info& info) {
  auto& loops = arguments.loops;
  config.shared_bytes += info.uniform_bytes();
  if (config.blocks > 1 && info.needs_prologue(launch)) {
    loops.uniforms.saved = reinterpret_cast<std::uint64_t*>(launch.shared_scratch);
    loops.uniforms.is_this_launch = true;
    loops.guard = launch.device->next_guard();
    launch.device->launch_kernel(function, {.blocks = 1, .threads = warp_size, .shared_bytes = info.uniform_bytes()},
                                 arguments);
    loops.uniforms.is_this_launch = false;
  }
  loops.guard = launch.device->next_guard(info.count(opcode::check) > 0 ? launch.checks : nullptr);
  launch.device->launch_kernel(function, config, arguments);
}

// A thread's position in the iteration space.
template <class LoopNest> struct loop_position {
  const LoopNest& loops;
  index_t coordinates[LoopNest::rank]{};
  int count = 1;          // of the vector's elements that exist
  bool is_leader = true;  // does the stores and checks of its row
  // In fused attention: a bit for each access that goes to the block's tile of scores, and what is added to its offset.
  std::uint64_t shifted = 0;
  index_t shift = 0;

  WEFT_DETAIL_DEVICE explicit loop_position(const LoopNest& loop_arguments) : loops(loop_arguments) {}

  // Sets the coordinates of the loops [First, End) from a linear index over them.
  template <int First, int End> WEFT_DETAIL_DEVICE void enter(index_t linear) {
    WEFT_DETAIL_UNROLL
    for (int loop = First; loop < End; ++loop)
      coordinates[loop] = loop + 1 < End ? loops.lengths[loop].divmod(linear) : linear;
  }

  WEFT_DETAIL_DEVICE void enter_row(index_t row) { enter<LoopNest::row_loops, LoopNest::rank>(row); }

  WEFT_DETAIL_DEVICE void enter_vector(index_t vector) {
    enter<0, LoopNest::row_loops>(vector);
    enter_column(coordinates[0] * vector_width);
  }

  WEFT_DETAIL_DEVICE void enter_column(index_t column) {
    coordinates[0] = column;
    count = static_cast<int>(min<index_t>(loops.segment_length - column, vector_width));
  }

  template <movement Move> [[nodiscard]] WEFT_DETAIL_DEVICE index_t stride(int access) const {
    return Move == movement::strided ? loops.accesses[access].strides[0] : index_t{Move == movement::contiguous};
  }

  // From the loops [First, End).
  template <movement Move, int First = 0, int End = LoopNest::rank>
  [[nodiscard]] WEFT_DETAIL_DEVICE index_t offset(int access) const {
    index_t sum = loops.accesses[access].origin + (access < 64 && (shifted >> access & 1U) != 0 ? shift : 0);
    WEFT_DETAIL_UNROLL
    for (int loop = First; loop < End; ++loop)
      sum += coordinates[loop] * (loop == 0 ? stride<Move>(access) : loops.accesses[access].strides[loop]);
    return sum;
  }

  template <class T> [[nodiscard]] WEFT_DETAIL_DEVICE T* base(int access) const {
    return reinterpret_cast<T*>(loops.accesses[access].base);
  }
};

}  // namespace weft::detail::cuda_backend
