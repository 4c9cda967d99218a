// A step's loops and accesses, as a kernel's arguments. A step with fewer loops than its kernel gets loops of length 1.
#pragma once

#include <cstddef>
#include <cstdint>
#include <weft/detail/cuda/device.hpp>
#include <weft/detail/cuda/divisor.hpp>
#include <weft/detail/cuda/quad.hpp>
#include <weft/detail/support/list_view.hpp>

namespace weft::detail::cuda_backend {

using kernel::launch;
using plan::opcode;

// What the host knows of one instruction.
struct instruction_facts {
  opcode code;
  int section, slot, parameter;
  index_t element_size;
};

// And of a kernel.
struct kernel_facts {
  list_view<instruction_facts> instructions;

  [[nodiscard]] constexpr int count(opcode code) const {
    int found = 0;
    for (const instruction_facts& i : instructions) found += i.code == code ? 1 : 0;
    return found;
  }

  // Shared memory begins with the values of section 0, whose instructions come first.
  [[nodiscard]] constexpr index_t uniform_bytes() const {
    index_t bytes = 0;
    for (const instruction_facts& i : instructions) bytes += i.section == 0 ? 8 : 0;
    return round_up<index_t>(bytes, 16);
  }

  // Each block computes section 0 anew, and the last of them does its stores. That is wrong if the loops overwrite what
  // it reads, or if anything reads what it has stored.
  [[nodiscard]] bool needs_prologue(const launch& l) const {
    for (const instruction_facts& own : instructions) {
      if (own.section != 0) break;
      if (!plan::uses_access(own.code) || own.code == opcode::position) continue;
      for (const instruction_facts* later = &own + 1; later != instructions.end(); ++later) {
        const bool conflicts = plan::uses_access(later->code) && (own.code == opcode::store || later->section != 0) &&
                               (own.code == opcode::store || later->code == opcode::store);
        if (conflicts && l.base(later->slot) == l.base(own.slot)) return true;
      }
    }
    return false;
  }
};

// The scratch memory of every step begins with room for a prologue's values.
inline constexpr index_t prologue_bytes = round_up<index_t>(8 * plan::most_nodes * (plan::max_arity + 2), 256);

// Where a block gets the values of section 0.
struct prologue {
  unsigned* ticket;
  std::uint64_t* saved;  // null if each block computes them
  bool is_this_launch;
};

template <int Accesses, int RowLoops, int OuterLoops> struct nest {
  static constexpr int row_loops = RowLoops, loops = RowLoops + OuterLoops;
  static constexpr int row_major = Accesses;  // an extra access, whose offset is the element's place in the range

  struct access {
    std::byte* base;
    index_t origin;
    index_t strides[loops];
    index_t limit, index_stride;  // of a gather's axis
  };

  watch guard;
  prologue uniforms;
  index_t segment_length;  // of loop 0
  divisor lengths[loops];  // loop 0 counts quads
  access accesses[Accesses + 1];

  nest(const launch& l, const kernel_facts& facts)
      : guard{}, uniforms{l.device->ticket(), nullptr, false}, segment_length(l.lengths()[0]), lengths{}, accesses{} {
    index_t span = 1;
    for (int loop = 0; loop < loops; ++loop) {
      const int own = loop < row_loops ? loop : loop - row_loops + l.step->row_loops;
      const bool exists = own < (loop < row_loops ? l.step->row_loops : l.step->loops);
      const index_t length = exists ? l.lengths()[own] : 1;
      lengths[loop] = divisor::of(loop == 0 ? divide_up<index_t>(length, quad_lanes) : length);
      for (int a = 0; a < Accesses && exists; ++a) accesses[a].strides[loop] = l.strides(a)[own];
      accesses[row_major].strides[loop] = span;
      span *= length;
    }
    for (int a = 0; a < Accesses; ++a) accesses[a].base = l.base(a), accesses[a].origin = l.origins[a];
    for (const instruction_facts& i : facts.instructions) {
      if (i.code != opcode::gather && i.code != opcode::gather_row) continue;
      accesses[i.slot].limit = l.parameters()[i.parameter];
      accesses[i.slot].index_stride = l.parameters()[i.parameter + 1];
    }
  }
};

inline index_t quads_in_row(const launch& l) {
  return divide_up<index_t>(l.lengths()[0], quad_lanes) * l.span(1, l.step->row_loops);
}

// Starts a kernel whose arguments have a `range`. `size` leaves out the shared memory of section 0.
template <class Arguments> void start_loops(void (*kernel)(Arguments), grid size, Arguments& arguments, const launch& l,
                                            const kernel_facts& facts) {
  auto& range = arguments.range;
  size.shared_bytes += facts.uniform_bytes();
  if (size.blocks > 1 && facts.needs_prologue(l)) {
    range.uniforms.saved = reinterpret_cast<std::uint64_t*>(l.shared_scratch);
    range.uniforms.is_this_launch = true;
    range.guard = l.device->next_watch();
    l.device->start(kernel, {1, warp_threads, facts.uniform_bytes()}, arguments);
    range.uniforms.is_this_launch = false;
  }
  range.guard = l.device->next_watch(facts.count(opcode::check) > 0 ? l.checks : nullptr);
  l.device->start(kernel, size, arguments);
}

// A thread's place in the range.
template <class Nest> struct place {
  const Nest& range;
  index_t at[Nest::loops]{};
  int count = 1;              // of the quad's lanes that exist
  bool leads = true;          // does the stores and checks of its row
  std::uint64_t shifted = 0;  // in a chain: a bit for each access to the block's own memory, which `shift` leads to
  index_t shift = 0;

  WEFT_DETAIL_DEVICE explicit place(const Nest& given) : range(given) {}

  template <int First, int End> WEFT_DETAIL_DEVICE void enter(index_t number) {
    WEFT_DETAIL_UNROLL
    for (int loop = First; loop < End; ++loop) at[loop] = loop + 1 < End ? range.lengths[loop].split(number) : number;
  }

  WEFT_DETAIL_DEVICE void enter_row(index_t row) { enter<Nest::row_loops, Nest::loops>(row); }

  WEFT_DETAIL_DEVICE void enter_quad(index_t quad) {
    enter<0, Nest::row_loops>(quad);
    enter_column(at[0] * quad_lanes);
  }

  WEFT_DETAIL_DEVICE void enter_column(index_t column) {
    at[0] = column;
    count = static_cast<int>(min<index_t>(range.segment_length - column, quad_lanes));
  }

  template <movement Move> [[nodiscard]] WEFT_DETAIL_DEVICE index_t stride(int access) const {
    return Move == movement::strided ? range.accesses[access].strides[0] : index_t{Move == movement::contiguous};
  }

  // From the loops [First, End).
  template <movement Move, int First = 0, int End = Nest::loops>
  [[nodiscard]] WEFT_DETAIL_DEVICE index_t offset(int access) const {
    index_t sum = range.accesses[access].origin + (access < 64 && (shifted >> access & 1U) != 0 ? shift : 0);
    WEFT_DETAIL_UNROLL
    for (int loop = First; loop < End; ++loop)
      sum += at[loop] * (loop == 0 ? stride<Move>(access) : range.accesses[access].strides[loop]);
    return sum;
  }

  template <class T> [[nodiscard]] WEFT_DETAIL_DEVICE T* base(int access) const {
    return reinterpret_cast<T*>(range.accesses[access].base);
  }
};

}  // namespace weft::detail::cuda_backend
