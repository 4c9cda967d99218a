// Finds the runs of steps whose temporaries are large, and has them take a tile of the outermost axis at a time. So
// attention's scores stay in the cache, and a training step's memory hardly grows with its batch. What is tiled depends
// on the size class alone, so results do not depend on the number of threads. In a loop's body, steps that
// sum nothing over that axis are also cut into one tile for each thread.
#pragma once

#include <weft/detail/exec/tiled_arena.hpp>
#include <weft/detail/exec/tiling_search.hpp>

namespace weft::detail::exec {

class tiling_planner {
 public:
  tiling_planner(const plan::program_tables& program, const tiling_request& request, execution_order& order,
                 bool is_body)
      : program_(program),
        request_(request),
        order_(order),
        shares_rows_(is_body && request.threads > 1),
        capacities_(request.sizes.capacities(program)),
        tiler_(program, capacities_.begin()),
        accesses_(count_accesses(program)) {
    for (int b = 0; b < accesses_.size(); ++b) accesses_[b] += program.buffers[b].where == plan::storage::arena ? 0 : 1;
    for (const tileable_loop& loop : request.loops) {
      const bool suits = loop.tile != nullptr && is_straight_line(loop.signature->body());
      loops_.push(suits ? loop : tileable_loop{});
      has_loops_ = has_loops_ || suits;
    }
  }

  WEFT_DETAIL_COLD arena_layout run() {
    if (request_.slice_bytes > 0 && program_.undos.empty()) arrange();
    return place_with_tiles(program_, capacities_.begin(), order_);
  }

 private:
  // What a group may hold, from the most to the least.
  enum class reach : std::uint8_t { loops, reductions, independent_tiles };

  // No step moves past one that may fail or may not run. So the order up to a `take` does not depend on its count.
  WEFT_DETAIL_COLD void arrange() {
    order_.stages.truncate(0);
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::step& s = program_.steps[number];
      const bool is_safe =
          s.kind == plan::step_kind::call ? has_loops_ && loops_[s.ir].tile != nullptr : !may_fail(program_, number);
      if (is_safe && s.guard == always) {
        waiting_.push({number});
      } else {
        arrange_waiting();
        order_.stages.push({number});
      }
    }
    arrange_waiting();
  }

  WEFT_DETAIL_COLD void arrange_waiting() {
    const int first = order_.stages.size(), groups = order_.tile_groups.size();
    group_waiting(tiling_purpose::memory);
    if (!shares_rows_ || order_.tile_groups.size() > groups) return;
    waiting_.append(order_.stages.begin() + first, order_.stages.size() - first);
    order_.stages.truncate(first);
    group_waiting(tiling_purpose::threads);
  }

  WEFT_DETAIL_COLD void group_waiting(tiling_purpose purpose) {
    for (int next = 0; next < waiting_.size();) {
      if (purpose == tiling_purpose::threads ? try_thread_group(next) : try_memory_group(next)) {
        next = 0;
      } else {
        order_.stages.push(waiting_[next++]);
      }
    }
    waiting_.truncate(0);
  }

  // On success, `waiting_` holds what comes after the group.
  bool try_memory_group(int next) {
    if (!writes_large_temporary(waiting_[next].step)) return false;
    return (has_loops_ && try_memory_group(next, reach::loops)) || try_memory_group(next, reach::reductions) ||
           try_memory_group(next, reach::independent_tiles);
  }

  [[nodiscard]] bool writes_large_temporary(int step) const {
    const plan::step& s = program_.steps[step];
    for (const plan::access& a : program_.accesses.part(s.first_access, s.accesses)) {
      if (a.direction != plan::direction::read && program_.buffers[a.buffer].where == plan::storage::arena &&
          tiler_.bytes_of(a.buffer) >= request_.slice_bytes / 64)
        return true;
    }
    return false;
  }

  WEFT_DETAIL_COLD bool try_memory_group(int next, reach allowed) {
    tiling_search search(program_, tiler_, allowed != reach::independent_tiles,
                         {loops_.begin(), allowed == reach::loops ? loops_.end() : loops_.begin()}, &request_.sizes);
    search.grow_from(waiting_.begin() + next, waiting_.end());
    if (search.inside.size() < 2) return false;
    constexpr_vector<int> tile_buffers;
    const index_t peak = search.find_tile_buffers(accesses_, tile_buffers), units = tiler_.capacity(search.units);
    // Without a history to shrink, a loop does better to tile its own body, which threads can share.
    bool shrinks_a_history = false;
    for (const int b : tile_buffers)
      shrinks_a_history = shrinks_a_history || (search.uses[b] & use::written_by_layer) != 0;
    if (allowed == reach::loops && !shrinks_a_history) return false;
    // A thread's own tile should fit its L2 cache.
    const bool is_independent = !search.is_sequential && !search.sums_across_tiles;
    const index_t room = max<index_t>(is_independent ? request_.slice_bytes / 8 : request_.slice_bytes, 1);
    const index_t wanted = peak / 2 < room ? 1 : easily_shared(divide_up(peak, room));
    const index_t per_tile = divide_up(units, max<index_t>(min(wanted, search.max_tiles), 1));
    const index_t tiles = divide_up(units, per_tile);
    if (tiles < 2 || 2 * search.bytes_of_accumulators(capacities_.begin()) > peak - peak / tiles) return false;
    adopt(search, tiling_purpose::memory, tile_buffers, per_tile,
          suits_a_tile_for_each_thread(search, tiles) ? request_.threads : 1);
    return true;
  }

  // At least so many tiles, and a number that the usual thread counts divide.
  static index_t easily_shared(index_t tiles) { return round_up<index_t>(tiles, tiles > 4 ? 4 : 2); }

  // Then a tile's temporaries never leave one core's cache. A stage that sums across tiles runs for one after another,
  // so the threads follow each other at a distance of the longest such stage, which must be short.
  [[nodiscard]] bool suits_a_tile_for_each_thread(const tiling_search& search, index_t tiles) const {
    const index_t threads = request_.threads;
    if (search.is_sequential || tiles < threads) return false;
    constexpr index_t multiplications_per_access = 16;
    index_t total = 0, longest = 0;
    for (const stage& member : search.inside) {
      const plan::step& s = program_.steps[member.step];
      index_t accessed = s.loop_accesses;
      for (int loop = 0; loop < s.loops; ++loop) accessed *= tiler_.capacity(program_.sizes_of(s).length(loop));
      const index_t work = (multiplications_in(s) + multiplications_per_access * accessed) / tiles;
      total += work;
      if (member.tiling.kind != tiling_kind::independent) longest = max(longest, work);
    }
    const index_t lag = (threads - 1) * longest;
    return lag + longest <= total && 4 * lag <= tiles / threads * total;
  }

  WEFT_DETAIL_COLD bool try_thread_group(int next) {
    constexpr index_t min_multiplications = index_t{1} << 17U;  // for each thread, to repay waking it
    const int threads = request_.threads;
    const step_tiler tiler(program_, capacities_.begin(), threads);
    tiling_search search(program_, tiler, false);
    search.grow_from(waiting_.begin() + next, waiting_.end());
    index_t multiplications = 0;
    for (const stage& member : search.inside) multiplications += multiplications_in(program_.steps[member.step]);
    if (search.inside.size() < 2 || search.is_sequential || multiplications < min_multiplications * threads)
      return false;
    const index_t units = tiler_.capacity(search.units), per_tile = divide_up<index_t>(units, threads);
    if (divide_up(units, per_tile) != threads) return false;
    constexpr_vector<int> tile_buffers;
    search.find_tile_buffers(accesses_, tile_buffers);
    adopt(search, tiling_purpose::threads, tile_buffers, per_tile, threads);
    return true;
  }

  [[nodiscard]] index_t multiplications_in(const plan::step& s) const {
    if (s.kind != plan::step_kind::gemm) return 0;
    const auto [batch, m, n, k] = program_.sizes_of(s).gemm();
    return tiler_.capacity(batch) * tiler_.capacity(m) * tiler_.capacity(n) * tiler_.capacity(k);
  }

  void adopt(tiling_search& search, tiling_purpose purpose, const constexpr_vector<int>& tile_buffers, index_t per_tile,
             int copies) {
    order_.stages.append(search.before.begin(), search.before.size());
    order_.add_group(search.inside, tile_buffers,
                     {.units = search.units, .units_per_tile = per_tile, .copies = copies, .purpose = purpose});
    for (const stage& member : search.inside) {
      if (member.tiling.kind != tiling_kind::loop) continue;
      loop_tiling& body = *(order_.loops[member.step] = std::move(search.loops[member.step]));
      body.units = translated(search.units, program_, loops_[program_.steps[member.step].ir].signature->body());
      body.units_per_tile = per_tile;
    }
    waiting_.truncate(0);
    waiting_.append(search.after.begin(), search.after.size());
  }

  const plan::program_tables& program_;
  const tiling_request& request_;
  execution_order& order_;
  bool shares_rows_;  // among threads, where nothing is tiled for the sake of memory
  constexpr_vector<index_t> capacities_;
  step_tiler tiler_;
  constexpr_vector<int> accesses_;  // of each buffer. One that is no temporary has one more, its owner's.
  constexpr_vector<tileable_loop> loops_;
  bool has_loops_ = false;
  constexpr_vector<stage> waiting_;
};

WEFT_DETAIL_COLD inline arena_layout plan_tiling(const plan::program_tables& program, const tiling_request& request,
                                                 execution_order& order) {
  return tiling_planner(program, request, order, false).run();
}

WEFT_DETAIL_COLD inline arena_layout plan_body_tiling(const plan::program_tables& body, const tiling_request& request,
                                                      execution_order& order) {
  if (const loop_tiling* const outer = request.outer) {
    order.stages.truncate(0);
    order.stages.append(outer->before.begin(), outer->before.size());
    order.add_group(outer->inside, outer->tile_buffers,
                    {.units = outer->units, .units_per_tile = outer->units_per_tile});
    order.stages.append(outer->after.begin(), outer->after.size());
    return place_with_tiles(body, request.sizes.capacities(body).begin(), order, outer->layers);
  }
  return tiling_planner(body, request, order, true).run();
}

}  // namespace weft::detail::exec
