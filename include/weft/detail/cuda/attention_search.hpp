// Finds attention, and whatever else has its form: a shallow product, passes over the rows of its result, and a narrow
// product of those rows. One block can take a tile of rows through all three, so the scores never exist as a whole.
#pragma once

#include <weft/detail/cuda/gemm_tile.hpp>
#include <weft/detail/exec/arena.hpp>

namespace weft::detail::cuda_backend {

inline constexpr int chain_steps = 3;
inline constexpr index_t most_chain_blocks = 512;

class chain_search {
 public:
  constexpr explicit chain_search(const plan::program_tables& program)
      : program_(program), bounds_(plan::symbol_bounds(program)) {}

  // The first step of each chain.
  [[nodiscard]] constexpr constexpr_vector<int> find_all() const {
    constexpr_vector<int> firsts;
    for (int s = 0; s + chain_steps <= length_of(program_.steps); ++s) {
      if (!begins_chain(&program_.steps[s])) continue;
      firsts.push(s);
      s += chain_steps - 1;
    }
    return firsts;
  }

  // Makes each chain a band, in which the two values that pass from step to step have room for one tile a block.
  [[nodiscard]] plan::arena_layout lay_out(list_view<int> firsts, plan::execution_order& order) const {
    for (const int first : firsts) {
      const int tile_group =
          order.tile_groups.push({first, first + chain_steps, plan::unit_size, 1, 1, plan::tiling_purpose::memory});
      for (int s = first; s < first + chain_steps; ++s) order.stages[s].tile_group = tile_group;
    }
    constexpr_vector<plan::lifetime> lives = plan::find_lifetimes(program_, order);
    for (const int first : firsts) {
      const plan::step& s = program_.steps[first];
      const index_t rows = bound(geometry(s, 1));
      const index_t blocks = min(bound(geometry(s, 0)) * divide_up<index_t>(rows, tile_side), most_chain_blocks);
      const index_t elements = blocks * min<index_t>(rows, tile_side) * bound(geometry(s, 3));
      for (const int passed : {only_written(s), only_written(program_.steps[first + 1])})
        lives[passed].bytes = round_up(elements * size_of(program_.buffers[passed].type), plan::buffer_alignment);
    }
    return plan::place_temporaries(program_, std::move(lives));
  }

 private:
  // Beyond these, a library's products are worth a trip through memory.
  static constexpr index_t most_depth = 128, least_rows = 32;
  static constexpr int most_accesses = 64;

  [[nodiscard]] constexpr index_t bound(plan::size s) const { return evaluate(s, bounds_.begin()); }
  [[nodiscard]] constexpr plan::size geometry(const plan::step& s, int i) const {
    return program_.sizes[s.first_geometry + i];
  }
  [[nodiscard]] constexpr list_view<plan::access> accesses(const plan::step& s) const {
    return program_.accesses.part(s.first_access, s.accesses);
  }

  [[nodiscard]] constexpr plan::size span(const plan::step& s, int first, int end) const {
    plan::size product = plan::unit_size;
    for (int loop = first; loop < end; ++loop) product = product * program_.sizes[s.first_size + loop];
    return product;
  }

  [[nodiscard]] constexpr bool begins_chain(const plan::step* s) const {
    using enum plan::step_kind;
    if (s[0].kind != gemm || s[1].kind != rows || s[2].kind != gemm) return false;
    const plan::size length = geometry(s[0], 3);
    if (geometry(s[0], 0) != geometry(s[2], 0) || geometry(s[0], 1) != geometry(s[2], 1) ||
        geometry(s[2], 2) != length || span(s[1], 0, s[1].row_loops) != length ||
        span(s[1], s[1].row_loops, s[1].loops) != geometry(s[0], 0) * geometry(s[0], 1))
      return false;
    if (bound(geometry(s[0], 2)) > most_depth || bound(geometry(s[2], 3)) > most_depth ||
        bound(geometry(s[0], 1)) < least_rows)
      return false;
    for (int i = 0; i < chain_steps; ++i) {
      if (s[i].guard != s[0].guard || s[i].accesses > most_accesses || !is_plain(s[i])) return false;
    }
    const int scores = only_written(s[0]), weights = only_written(s[1]);
    if (scores == none || weights == none || accesses(s[2])[s[2].loop_accesses].buffer != weights) return false;
    return count_uses(scores) == count_in_order(s[0], scores) + count_in_order(s[1], scores) &&
           count_uses(weights) == count_in_order(s[1], weights) + 1 && has_row_major_left(s[2]) &&
           !overwrites_an_input(s);
  }

  // Without checks, and without stores in section 0.
  [[nodiscard]] constexpr bool is_plain(const plan::step& s) const {
    const plan::kernel_ir& own = program_.kernel_irs[s.ir];
    for (const plan::instruction& i : program_.instructions.part(own.first, own.count)) {
      if (i.code == opcode::check || (i.code == opcode::store && i.section == 0)) return false;
    }
    return true;
  }

  // The temporary that a step writes, if it writes nothing else.
  [[nodiscard]] constexpr int only_written(const plan::step& s) const {
    int found = none;
    for (const plan::access& a : accesses(s)) {
      if (a.way == plan::direction::read) continue;
      if (found != none || a.way != plan::direction::write || program_.buffers[a.buffer].where != plan::storage::arena)
        return none;
      found = a.buffer;
    }
    return found;
  }

  [[nodiscard]] constexpr int count_uses(int buffer) const {
    int count = 0;
    for (const plan::access& a : program_.accesses) count += a.buffer == buffer ? 1 : 0;
    return count;
  }

  [[nodiscard]] constexpr bool starts_at_zero(const plan::access& a) const {
    for (const plan::size term : program_.sizes.part(a.first_offset, a.offsets)) {
      if (term != plan::zero_size) return false;
    }
    return true;
  }

  // The accesses to a buffer that touch element i in iteration i.
  [[nodiscard]] constexpr int count_in_order(const plan::step& s, int buffer) const {
    int count = 0;
    for (int a = 0; a < s.loop_accesses; ++a) {
      bool in_order = accesses(s)[a].buffer == buffer && accesses(s)[a].in_step && starts_at_zero(accesses(s)[a]);
      for (int loop = 0; loop < s.loops && in_order; ++loop) {
        in_order = span(s, loop, loop + 1) == plan::unit_size ||
                   program_.sizes[s.first_size + (a + 1) * s.loops + loop] == span(s, 0, loop);
      }
      count += in_order ? 1 : 0;
    }
    return count;
  }

  // See product_operands for the order of the geometry.
  [[nodiscard]] constexpr bool has_row_major_left(const plan::step& s) const {
    plan::size spanned = plan::unit_size;
    for (int axis = 0, at = 4; axis < 3; ++axis) {
      for (index_t left = geometry(s, at++).factor; left > 0; --left, at += 2) {
        if (geometry(s, at) != plan::unit_size && geometry(s, at + 1) != spanned) return false;
        spanned = spanned * geometry(s, at);
      }
    }
    return starts_at_zero(accesses(s)[s.loop_accesses]);
  }

  // One block may be at its last step while another is at its first.
  [[nodiscard]] constexpr bool overwrites_an_input(const plan::step* s) const {
    for (const plan::access& written : accesses(s[2])) {
      for (int i = 0; i < chain_steps && written.way != plan::direction::read; ++i) {
        for (const plan::access& a : accesses(s[i])) {
          if (a.buffer == written.buffer && a.way == plan::direction::read) return true;
        }
      }
    }
    return false;
  }

  plan::program_tables program_;
  constexpr_vector<index_t> bounds_;
};

}  // namespace weft::detail::cuda_backend
