// Which programs are small: all their extents are static, and they do so little that reading sizes from tables would be
// much of their time. Threads and tiles gain nothing there, so the CPU compiles their sizes into their code.
#pragma once

#include <weft/detail/plan/planner.hpp>
#include <weft/detail/plan/step_sizes.hpp>

namespace weft::detail::plan {

// Work is counted in operations on the widest pack. Of a step, it is less than what pays for a second thread.
inline constexpr index_t max_small_step_work = 16'384, max_small_work = 8 * max_small_step_work;
// With the temporaries of neighbouring steps, a range of so many elements stays in the L2 cache.
inline constexpr index_t max_small_range = 32'768;
// Steps with constant sizes share no code, so compile time grows with the instructions of them all.
inline constexpr int max_small_instructions = 640;

// The iterations of the loops [first_loop, end_loop) of a step that has no run-time size.
constexpr index_t span_of(const step& s, const size* sizes, int first_loop, int end_loop) {
  index_t product = 1;
  for (int loop = first_loop; loop < end_loop; ++loop) product *= sizes[length_position(s, loop)].factor;
  return product;
}
constexpr index_t range_of(const step& s, const size* sizes) { return span_of(s, sizes, 0, s.loops); }

// For a step whose range is at most max_small_range.
constexpr index_t work_of(const step& s, const size* sizes) {
  if (s.loops == 0) return 0;
  const index_t length = max<index_t>(sizes[length_position(s, 0)].factor, 1);
  const index_t packs = range_of(s, sizes) / length * divide_up(length, widest_pack);
  if (s.kind != step_kind::gemm) return packs;
  const gemm_shape<size> gemm = step_sizes(s, sizes).gemm();
  return gemm.batch.factor * gemm.m.factor * divide_up(gemm.n.factor, widest_pack) *
         min(gemm.k.factor, max_small_step_work + 1);
}

constexpr bool is_small(const planner& planned) {
  if (planned.diagnostic.failed() || !planned.sizes.symbols.empty()) return false;
  // What depends on no feed and no variable, as an initializer, is hardly run twice.
  bool has_inputs = !planned.flow.placeholders.empty();
  int instructions = 0;
  index_t work = 0;
  const size* const sizes = planned.out.sizes.begin();
  for (const step& s : planned.out.steps) {
    instructions += planned.out.kernels.kernel_irs[s.ir].count;
    if (instructions > max_small_instructions || range_of(s, sizes) > max_small_range) return false;
    const index_t step_work = work_of(s, sizes);
    work += step_work;
    if (step_work > max_small_step_work || work > max_small_work) return false;
    for (int a = s.first_access; !has_inputs && a < s.first_access + s.accesses; ++a) {
      const access& use = planned.out.accesses[a];
      has_inputs = use.direction != direction::write && planned.flow.buffers[use.buffer].where == storage::variable;
    }
  }
  // Loops, routines and scatters have work that is not counted here, and large operands may want tiles.
  for (const buffer& memory : planned.flow.buffers) {
    if (memory.where == storage::arena && memory.count.factor > max_small_range) return false;
  }
  return has_inputs;
}

}  // namespace weft::detail::plan
