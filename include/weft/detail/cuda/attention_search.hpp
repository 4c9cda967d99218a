// Finds attention, and whatever else has its form: a gemm with a small k, passes over the rows of its result, and a
// gemm with a small n of those rows. One block can take a tile of rows through all three, so the scores never exist as
// a whole.
#pragma once

#include <weft/detail/cuda/gemm_tile.hpp>
#include <weft/detail/exec/arena.hpp>

namespace weft::detail::cuda_backend {

inline constexpr int attention_steps = 3;
inline constexpr index_t max_attention_blocks = 512;

class attention_search {
 public:
  constexpr explicit attention_search(const plan::program_tables& program) : program_(program) {
    for (const symbol* s : program.symbols) bounds_.push(s->bound);
  }

  // The first step of each fused attention.
  [[nodiscard]] constexpr constexpr_vector<int> find_all() const {
    constexpr_vector<int> firsts;
    for (int number = 0; number + attention_steps <= length_of(program_.steps); ++number) {
      if (!begins_attention(&program_.steps[number])) continue;
      firsts.push(number);
      number += attention_steps - 1;
    }
    return firsts;
  }

  // Makes each a tile group, in which the two values that pass from step to step have room for one tile in each block.
  [[nodiscard]] exec::arena_layout lay_out(list_view<int> firsts, const index_t* capacities,
                                           exec::execution_order& order) const {
    for (const int first : firsts) {
      const int tile_group = order.tile_groups.push({.first = first,
                                                     .end = first + attention_steps,
                                                     .units = plan::unit_size,
                                                     .units_per_tile = 1,
                                                     .copies = 1,
                                                     .purpose = exec::tiling_purpose::memory});
      for (int number = first; number < first + attention_steps; ++number) order.stages[number].tile_group = tile_group;
    }
    constexpr_vector<exec::lifetime> lifetimes = exec::find_lifetimes(program_, capacities, order);
    for (const int first : firsts) {
      const plan::step& step = program_.steps[first];
      const plan::gemm_shape<plan::size> scores = gemm_of(step);
      const index_t rows = evaluate(scores.m, capacities);
      const index_t blocks =
          min(evaluate(scores.batch, capacities) * divide_up<index_t>(rows, tile_side), max_attention_blocks);
      const index_t elements = blocks * min<index_t>(rows, tile_side) * evaluate(scores.n, capacities);
      for (const int passed : {only_written(step), only_written(program_.steps[first + 1])})
        lifetimes[passed].bytes = round_up(elements * size_of(program_.buffers[passed].type), exec::buffer_alignment);
    }
    return exec::place_temporaries(program_, std::move(lifetimes));
  }

 private:
  // Outside these limits, a library's gemms are worth a trip through memory.
  static constexpr index_t max_head_size = 128, min_queries = 32;
  // So are tensor cores, for half floats, while the scores are not too many to store.
  static constexpr index_t max_stored_scores = index_t{1} << 29U;
  static constexpr int max_accesses = 64;  // loop_position::shifted has a bit for each

  [[nodiscard]] constexpr index_t bound(plan::size length) const { return evaluate_capped(length, bounds_.begin()); }
  [[nodiscard]] constexpr plan::gemm_shape<plan::size> gemm_of(const plan::step& step) const {
    return program_.sizes_of(step).gemm();
  }
  [[nodiscard]] constexpr list_view<plan::access> accesses(const plan::step& step) const {
    return program_.accesses.part(step.first_access, step.accesses);
  }

  [[nodiscard]] constexpr plan::size span(const plan::step& step, int first, int end) const {
    plan::size product = plan::unit_size;
    for (int loop = first; loop < end; ++loop) product = product * program_.sizes_of(step).length(loop);
    return product;
  }

  // Looks at three steps.
  [[nodiscard]] constexpr bool begins_attention(const plan::step* steps) const {
    using enum plan::step_kind;
    if (steps[0].kind != gemm || steps[1].kind != rows || steps[2].kind != gemm) return false;
    const plan::gemm_shape<plan::size> first = gemm_of(steps[0]), last = gemm_of(steps[2]);
    if (first.batch != last.batch || first.m != last.m || last.k != first.n ||
        span(steps[1], 0, steps[1].row_loops) != first.n ||
        span(steps[1], steps[1].row_loops, steps[1].loops) != first.batch * first.m)
      return false;
    if (bound(first.k) > max_head_size || bound(last.n) > max_head_size || bound(first.m) < min_queries) return false;
    if (suits_tensor_cores(steps[0])) return false;
    for (int i = 0; i < attention_steps; ++i) {
      if (steps[i].guard != steps[0].guard || steps[i].accesses > max_accesses || !is_plain(steps[i])) return false;
    }
    const int scores = only_written(steps[0]), weights = only_written(steps[1]);
    if (scores == none || weights == none || accesses(steps[2])[steps[2].loop_accesses].buffer != weights) return false;
    return count_uses(scores) == count_in_order(steps[0], scores) + count_in_order(steps[1], scores) &&
           count_uses(weights) == count_in_order(steps[1], weights) + 1 && has_row_major_a(steps[2]) &&
           !overwrites_an_input(steps);
  }

  [[nodiscard]] constexpr bool suits_tensor_cores(const plan::step& step) const {
    if (!is_half(program_.buffers[accesses(step)[step.loop_accesses].buffer].type)) return false;
    const plan::gemm_shape<plan::size> gemm = gemm_of(step);
    const index_t scores = capped_product(capped_product(bound(gemm.batch), bound(gemm.m)), bound(gemm.n));
    return scores <= max_stored_scores && scores * bound(gemm.k) >= min_library_work;
  }

  // Without checks, and without stores in section 0.
  [[nodiscard]] constexpr bool is_plain(const plan::step& step) const {
    const plan::kernel_ir& ir = program_.kernel_irs[step.ir];
    for (const plan::instruction& instruction : program_.instructions.part(ir.first, ir.count)) {
      if (instruction.code == opcode::check || (instruction.code == opcode::store && instruction.section == 0))
        return false;
    }
    return true;
  }

  // The temporary that a step writes, if it writes nothing else.
  [[nodiscard]] constexpr int only_written(const plan::step& step) const {
    int written = none;
    for (const plan::access& access : accesses(step)) {
      if (access.direction == plan::direction::read) continue;
      if (written != none || access.direction != plan::direction::write ||
          program_.buffers[access.buffer].where != plan::storage::arena)
        return none;
      written = access.buffer;
    }
    return written;
  }

  [[nodiscard]] constexpr int count_uses(int buffer) const {
    int count = 0;
    for (const plan::access& access : program_.accesses) count += access.buffer == buffer ? 1 : 0;
    return count;
  }

  [[nodiscard]] constexpr bool starts_at_zero(const plan::access& access) const {
    for (const plan::size term : program_.sizes.part(access.first_offset, access.offsets)) {
      if (term != plan::zero_size) return false;
    }
    return true;
  }

  // The accesses to a buffer that touch element i in iteration i.
  [[nodiscard]] constexpr int count_in_order(const plan::step& step, int buffer) const {
    int count = 0;
    for (int index = 0; index < step.loop_accesses; ++index) {
      bool in_order = accesses(step)[index].buffer == buffer && accesses(step)[index].is_pointwise &&
                      starts_at_zero(accesses(step)[index]);
      for (int loop = 0; loop < step.loops && in_order; ++loop) {
        in_order = span(step, loop, loop + 1) == plan::unit_size ||
                   program_.sizes_of(step).stride(index, loop) == span(step, 0, loop);
      }
      count += in_order ? 1 : 0;
    }
    return count;
  }

  [[nodiscard]] constexpr bool has_row_major_a(const plan::step& step) const {
    plan::size spanned = plan::unit_size;
    const plan::gemm_axes<plan::size> axes = program_.sizes_of(step).operand_axes();
    const auto continues = [&](const plan::operand_axis<plan::size>& axis) {
      for (int mode = 0; mode < axis.modes; ++mode) {
        if (axis.length(mode) != plan::unit_size && axis.stride(mode) != spanned) return false;
        spanned = spanned * axis.length(mode);
      }
      return true;
    };
    return continues(axes.a_k) && continues(axes.a_m) && continues(axes.a_batch) &&
           starts_at_zero(accesses(step)[step.loop_accesses]);
  }

  // One block may be at its last step while another is at its first.
  [[nodiscard]] constexpr bool overwrites_an_input(const plan::step* steps) const {
    for (const plan::access& written : accesses(steps[2])) {
      for (int i = 0; i < attention_steps && written.direction != plan::direction::read; ++i) {
        for (const plan::access& access : accesses(steps[i])) {
          if (access.buffer == written.buffer && access.direction == plan::direction::read) return true;
        }
      }
    }
    return false;
  }

  plan::program_tables program_;
  constexpr_vector<index_t> bounds_;
};

}  // namespace weft::detail::cuda_backend
