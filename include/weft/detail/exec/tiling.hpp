// Finds the runs of steps whose temporaries are large, and has them take a slice of the outermost axis at a time. So
// attention's scores stay in the cache, and a training step's memory hardly grows with its batch. What is sliced
// depends on the bounds of the shapes alone, so results do not depend on the number of threads. In a loop's body, steps
// that sum nothing over that axis are also cut into one slice for each thread.
#pragma once

#include <weft/detail/exec/arena.hpp>
#include <weft/detail/exec/tiling_search.hpp>

namespace weft::detail::plan {

class tiling_planner {
 public:
  tiling_planner(const program_tables& program, tiling_purpose purpose, index_t slice_bytes, int threads,
                 execution_order& out)
      : program_(program),
        purpose_(purpose),
        slice_bytes_(slice_bytes),
        threads_(threads),
        out_(out),
        bounds_(symbol_bounds(program)),
        cutter_(program, bounds_.begin(), purpose == tiling_purpose::threads ? threads : 0),
        accesses_(length_of(program.buffers)) {
    for (const access& a : program.accesses) ++accesses_[a.buffer];
    for (const guard& g : program.guards) {
      if (g.predicate != none) ++accesses_[g.predicate];
    }
  }

  // No step moves past one that may fail or may not run.
  WEFT_DETAIL_COLD void run() {
    out_.stages.truncate(0);
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const step& s = program_.steps[number];
      const int next_check =
          number + 1 < length_of(program_.steps) ? program_.steps[number + 1].first_check : length_of(program_.checks);
      if (s.kind != step_kind::call && s.guard == always && s.first_check == next_check) {
        waiting_.push({number});
      } else {
        arrange_waiting();
        out_.stages.push({number});
      }
    }
    arrange_waiting();
  }

 private:
  WEFT_DETAIL_COLD void arrange_waiting() {
    for (int next = 0; next < waiting_.size();) {
      if (purpose_ == tiling_purpose::threads ? try_thread_group(next)
                                              : try_memory_group(next, true) || try_memory_group(next, false)) {
        next = 0;
      } else {
        out_.stages.push(waiting_[next++]);
      }
    }
    waiting_.truncate(0);
  }

  [[nodiscard]] index_t bytes_of(int buffer) const {
    return cutter_.bound(program_.buffers[buffer].count) * size_of(program_.buffers[buffer].type);
  }

  [[nodiscard]] bool writes_large_temporary(const step& s) const {
    for (const access& a : program_.accesses.part(s.first_access, s.accesses)) {
      if (a.way != direction::read && program_.buffers[a.buffer].where == storage::arena &&
          bytes_of(a.buffer) >= slice_bytes_ / 64)
        return true;
    }
    return false;
  }

  // On success, `waiting_` holds what comes after the band.
  WEFT_DETAIL_COLD bool try_memory_group(int next, bool may_sum) {
    if (!writes_large_temporary(program_.steps[waiting_[next].step])) return false;
    tiling_search found(program_, cutter_, may_sum);
    found.grow(waiting_.begin() + next, waiting_.end());
    if (found.inside.size() < 2) return false;
    constexpr_vector<int> own;
    const index_t peak = find_own_buffers(found.inside, own), units = cutter_.bound(found.units);
    // A thread's own slice should fit its L2 cache.
    const index_t room = max<index_t>(found.in_order ? slice_bytes_ : slice_bytes_ / 8, 1);
    const index_t wanted = peak / 2 < room ? 1 : divide_up(peak, room);
    const index_t per_slice = divide_up(units, max<index_t>(min(wanted, found.most_slices), 1));
    const index_t slices = divide_up(units, per_slice);
    if (slices < 2 || 2 * bytes_of_sums(found.inside) > peak - peak / slices) return false;
    adopt(found, own, per_slice, found.in_order || slices < threads_ ? 1 : threads_);
    return true;
  }

  WEFT_DETAIL_COLD bool try_thread_group(int next) {
    constexpr index_t least_products = index_t{1} << 17U;  // for each thread, to repay waking it
    tiling_search found(program_, cutter_, false);
    found.grow(waiting_.begin() + next, waiting_.end());
    if (found.inside.size() < 2 || found.in_order || products_in(found.inside) < least_products * threads_)
      return false;
    const index_t units = cutter_.bound(found.units), per_slice = divide_up<index_t>(units, threads_);
    if (divide_up(units, per_slice) != threads_) return false;
    constexpr_vector<int> own;
    find_own_buffers(found.inside, own);
    adopt(found, own, per_slice, threads_);
    return true;
  }

  [[nodiscard]] index_t products_in(const constexpr_vector<stage>& stages) const {
    index_t count = 0;
    for (const stage& own : stages) {
      if (program_.steps[own.step].kind != step_kind::gemm) continue;
      index_t terms = 1;
      for (const size& length : program_.sizes.part(program_.steps[own.step].first_geometry, 4))
        terms *= cutter_.bound(length);
      count += terms;
    }
    return count;
  }

  void adopt(const tiling_search& found, const constexpr_vector<int>& own, index_t per_slice, int copies) {
    for (const stage& earlier : found.before) out_.stages.push(earlier);
    const int first = out_.stages.size();
    const int number =
        out_.tile_groups.push({first, first + found.inside.size(), found.units, per_slice, copies, purpose_});
    for (const stage& member : found.inside) out_.stages.push({member.step, number, member.tiling});
    for (const int buffer : own) out_.home[buffer] = number;
    waiting_.truncate(0);
    for (const stage& later : found.after) waiting_.push(later);
  }

  // Lists the temporaries that nothing else uses, and returns the most bytes of them that are alive at once.
  WEFT_DETAIL_COLD index_t find_own_buffers(const constexpr_vector<stage>& stages, constexpr_vector<int>& own) const {
    constexpr_vector<int> in_step(accesses_.size()), first(accesses_.size());
    constexpr_vector<index_t> change(stages.size() + 1);
    for (int at = 0; at < stages.size(); ++at) {
      const step& s = program_.steps[stages[at].step];
      const access_range range(s, stages[at].tiling.kind);
      for (int a = range.first; a < range.end; ++a) {
        const int b = program_.accesses[s.first_access + a].buffer;
        if (program_.buffers[b].where != storage::arena ||
            cutter_.travel(s, stages[at].tiling, a) != program_.buffers[b].count)
          continue;
        if (in_step[b]++ == 0) first[b] = at;
        if (in_step[b] < accesses_[b]) continue;
        own.push(b);
        change[first[b]] += bytes_of(b);
        change[at + 1] -= bytes_of(b);
      }
    }
    index_t alive = 0, peak = 0;
    for (const index_t bytes : change) peak = max(peak, alive += bytes);
    return peak;
  }

  [[nodiscard]] index_t bytes_of_sums(const constexpr_vector<stage>& stages) const {
    index_t bytes = 0;
    for (const stage& own : stages)
      bytes +=
          own.tiling.kind == tiling_kind::depth ? sums_bytes(program_, program_.steps[own.step], bounds_.begin()) : 0;
    return bytes;
  }

  const program_tables& program_;
  tiling_purpose purpose_;
  index_t slice_bytes_;
  int threads_;
  execution_order& out_;
  constexpr_vector<index_t> bounds_;
  step_tiler cutter_;
  constexpr_vector<int> accesses_;  // how many each buffer has
  constexpr_vector<stage> waiting_;
};

// Gives the bands' own buffers, and the sums that wait for later slices, their places.
WEFT_DETAIL_COLD inline arena_layout place_with_tiles(const program_tables& program, execution_order& order) {
  const constexpr_vector<index_t> bounds = symbol_bounds(program);
  arena_layout layout{find_lifetimes(program, order)};
  constexpr_vector<lifetime>& lives = layout.buffers;
  const int buffers = lives.size();
  for (int number = 0; number < order.tile_groups.size(); ++number) {
    tile_group& own = order.tile_groups[number];
    constexpr_vector<int> members;
    for (int b = 0; b < buffers; ++b) {
      if (order.home[b] != number) continue;
      const buffer& memory = program.buffers[b];
      lives[b].bytes = round_up(evaluate(memory.count, bounds.begin()) / evaluate(own.units, bounds.begin()) *
                                    own.units_per_slice * size_of(memory.type),
                                buffer_alignment);
      members.push(b);
    }
    own.block = lives.push({own.first, own.end - 1, place(lives, members) * own.copies});
  }
  for (int at = 0; at < order.stages.size(); ++at) {
    stage& own = order.stages[at];
    if (own.tiling.kind != tiling_kind::depth) continue;
    int last = at;
    while (order.stages[++last].step != own.step) {
    }
    const index_t bytes = round_up(sums_bytes(program, program.steps[own.step], bounds.begin()), buffer_alignment);
    own.sums = order.stages[last].sums = lives.push({order.tile_groups[own.tile_group].first, last, bytes});
  }
  constexpr_vector<int> shared;
  for (int b = 0; b < lives.size(); ++b) {
    if (b >= buffers || (program.buffers[b].where == storage::arena && order.home[b] == none)) shared.push(b);
  }
  layout.bytes = place(lives, shared);
  for (int b = 0; b < buffers; ++b) {
    if (order.home[b] != none) lives[b].offset += lives[order.tile_groups[order.home[b]].block].offset;
  }
  return layout;
}

// `slice_bytes` of 0 slices nothing.
WEFT_DETAIL_COLD inline arena_layout plan_tiling(const program_tables& program, index_t slice_bytes, int threads,
                                                 execution_order& order) {
  if (slice_bytes > 0 && program.undos.empty())
    tiling_planner(program, tiling_purpose::memory, slice_bytes, threads, order).run();
  return place_with_tiles(program, order);
}

WEFT_DETAIL_COLD inline arena_layout plan_loop_tiling(const program_tables& body, index_t slice_bytes, int threads,
                                                      execution_order& order) {
  if (slice_bytes > 0 && body.undos.empty()) {
    tiling_planner(body, tiling_purpose::memory, slice_bytes, threads, order).run();
    if (order.tile_groups.empty() && threads > 1)
      tiling_planner(body, tiling_purpose::threads, slice_bytes, threads, order).run();
  }
  return place_with_tiles(body, order);
}

}  // namespace weft::detail::plan
