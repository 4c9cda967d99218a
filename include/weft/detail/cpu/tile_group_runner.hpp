// Runs the tile groups of one program, tile by tile. See detail/exec/tiling.hpp.
#pragma once

#include <atomic>
#include <weft/detail/exec/compiled_program.hpp>

namespace weft::detail::cpu_backend {

class WEFT_DETAIL_LOCAL tile_group_runner final : public exec::tile_runner {
 public:
  WEFT_DETAIL_COLD tile_group_runner(const exec::compiled_program& program, const exec::execution_order& order,
                                     const exec::arena_layout& arena, int threads)
      : program_(program.tables),
        kernels_(program.kernels),
        order_(order),
        arena_(arena),
        tile_sizes_(length_of(program_.sizes)),
        last_tile_sizes_(length_of(program_.sizes)),
        travels_(length_of(program_.accesses)),
        tile_strides_(length_of(program_.accesses)),
        divisions_(order.tile_groups.size()),
        turns_(order.stages.size()) {
    const exec::step_tiler tiler(program_, nullptr);
    for (const exec::stage& member : order.stages) {
      const plan::step& s = program_.steps[member.step];
      // Each thread's origins keep a cache line apart from the next one's.
      origins_per_thread_ = max(origins_per_thread_, round_up(s.accesses, 8) + 8);
      if (member.tile_group == none || member.tiling.kind == exec::tiling_kind::loop) continue;
      const exec::access_range range(s, member.tiling.kind);
      for (int a = range.first; a < range.end; ++a) travels_[s.first_access + a] = tiler.travel(s, member.tiling, a);
    }
    origins_.reserve(threads * origins_per_thread_);
  }

  WEFT_DETAIL_COLD void resize(const index_t* symbols, const index_t* sizes) override {
    for (int i = 0; i < tile_sizes_.size(); ++i) tile_sizes_[i] = last_tile_sizes_[i] = sizes[i];
    for (int number = 0; number < order_.tile_groups.size(); ++number) {
      const exec::tile_group& group = order_.tile_groups[number];
      const index_t units = evaluate(group.units, symbols);
      const index_t share =
          group.purpose == exec::tiling_purpose::threads ? divide_up<index_t>(units, group.copies) : units;
      const index_t per_tile = min(share, group.units_per_tile);
      const index_t tiles = units == 0 ? 1 : divide_up(units, per_tile);
      divisions_[number] = {.units = units, .units_per_tile = per_tile, .tiles = tiles};
      for (int at = group.first; at < group.end && units > 0; ++at) {
        const exec::stage& member = order_.stages[at];
        for (const int i : list_view<int>(member.tiling.scaled, member.tiling.scaled_count)) {
          tile_sizes_[i] = sizes[i] / units * per_tile;
          last_tile_sizes_[i] = sizes[i] - (tiles - 1) * tile_sizes_[i];
        }
        const plan::step& s = program_.steps[member.step];
        for (int a = s.first_access; a < s.first_access + s.accesses; ++a)
          tile_strides_[a] = evaluate(travels_[a], symbols) / units * per_tile;
      }
    }
  }

  [[nodiscard]] kernel::launch largest_launch(const exec::stage& member, const index_t* sizes) const override {
    kernel::launch l{&program_.steps[member.step], tile_sizes_.begin()};
    l.part.terms = member.tiling.kind == exec::tiling_kind::reduction ? terms_of(*l.step, sizes) : 0;
    return l;
  }

  [[nodiscard]] index_t tiles_in(int group) const override { return divisions_[group].tiles; }

  // Whole rounds of tiles go to a thread each, and those left over to all threads together.
  void run(int group, const kernel::launch& whole, const exec::tile_group_context& context) override {
    const int copies = order_.tile_groups[group].copies;
    const index_t tiles = divisions_[group].tiles;
    const index_t dealt_out =
        copies == 1 || whole.pool == nullptr ? 0 : (tiles >= 8 * index_t{copies} ? tiles : tiles - tiles % copies);
    if (dealt_out > 0) deal_out(group, dealt_out, whole, context);
    for (index_t tile = dealt_out; tile < tiles; ++tile) run_tile(group, tile, 0, whole, context);
  }

  void run_one(int group, index_t tile, const kernel::launch& whole, const exec::tile_group_context& context) override {
    run_tile(group, tile, 0, whole, context);
  }

 private:
  // Of a group, in this run.
  struct division {
    index_t units, units_per_tile, tiles;
  };

  // Of a stage that sums across tiles, while threads have tiles of their own: the tile that may run it next.
  struct alignas(64) turn {
    std::atomic<index_t> tile;
  };

  static constexpr index_t large_job = index_t{1} << 30U;

  // Tiles that take turns are begun in their order, so that none waits for one that no thread has.
  void deal_out(int group, index_t tiles, const kernel::launch& whole, const exec::tile_group_context& context) {
    bool takes_turns = false;
    for (int at = order_.tile_groups[group].first; at < order_.tile_groups[group].end; ++at) {
      if (order_.stages[at].tiling.kind == exec::tiling_kind::independent) continue;
      turns_[at].tile.store(0, std::memory_order_relaxed);
      takes_turns = true;
    }
    std::atomic<index_t> begun = 0;
    whole.pool->workers_for(large_job);  // so that the workers stand by in the next run
    whole.parallel_for(order_.tile_groups[group].copies, tiles, [&](kernel::thread_pool::task_cursor& thread) {
      kernel::launch alone = whole;
      alone.pool = nullptr;
      alone.thread_scratch = whole.scratch_of(thread.worker);
      alone.shared_scratch = alone.thread_scratch + context.thread_bytes;
      do {
        const index_t tile = takes_turns ? begun.fetch_add(1, std::memory_order_relaxed) : thread.task;
        run_tile(group, tile, thread.worker, alone, context, takes_turns);
      } while (thread.next());
    });
  }

  static index_t terms_of(const plan::step& s, const index_t* sizes) {
    const kernel::launch l{&s, sizes};
    return s.kind == plan::step_kind::columns ? l.columns().terms : l.row_length();
  }

  [[nodiscard]] exec::tile_position position_of(int group, index_t tile, int step) const {
    const auto [units, per_tile, tiles] = divisions_[group];
    return {.index = tile,
            .is_last = tile + 1 == tiles,
            .first_unit = tile * per_tile,
            .units = min(per_tile, units - tile * per_tile),
            .all_units = units,
            .group_of = order_.group_of.begin(),
            .tiling = &*order_.loops[step]};
  }

  void run_tile(int number, index_t tile, int worker, kernel::launch l, const exec::tile_group_context& context,
                bool takes_turns = false) {
    const exec::tile_group& group = order_.tile_groups[number];
    const bool is_last = tile + 1 == divisions_[number].tiles;
    const index_t* const whole_sizes = l.sizes;
    const index_t worker_offset = arena_.buffers[group.block].bytes / group.copies * worker;
    index_t* const origins = origins_.begin() + worker * origins_per_thread_;
    l.sizes = is_last ? last_tile_sizes_.begin() : tile_sizes_.begin();
    l.origins = origins;
    for (int at = group.first; at < group.end; ++at) {
      const exec::stage& member = order_.stages[at];
      const exec::tiling_kind kind = member.tiling.kind;
      const plan::step& s = *(l.step = &program_.steps[member.step]);
      const bool has_turn = takes_turns && kind != exec::tiling_kind::independent;
      for (int waited = 0; has_turn && turns_[at].tile.load(std::memory_order_acquire) != tile;) back_off(waited);
      const exec::stopwatch watch(context.times != nullptr && worker == 0 ? context.times + member.step : nullptr);
      l.accesses = &program_.accesses[s.first_access];
      if (kind == exec::tiling_kind::loop) {
        context.calls[member.step]->select_tile(position_of(number, tile, member.step));
        context.calls[member.step]->run(l, *context.extents);
        continue;
      }
      for (int a = 0; a < s.accesses; ++a) {
        const int buffer = l.accesses[a].buffer;
        origins[a] = context.origins[s.first_access + a] + (order_.group_of[buffer] != none
                                                                ? worker_offset / size_of(program_.buffers[buffer].type)
                                                                : tile * tile_strides_[s.first_access + a]);
      }
      l.part = {};
      if (group.purpose == exec::tiling_purpose::threads) l.part.whole_sizes = whole_sizes;
      if (kind == exec::tiling_kind::reduction)
        l.part = {.first = tile == 0, .last = is_last, .terms = terms_of(s, whole_sizes)};
      if (kind == exec::tiling_kind::split_k) {
        l.part = {.first = tile == 0,
                  .last = false,
                  .sums = context.accumulators + arena_.buffers[member.accumulator].offset};
      }
      l.packed = kind == exec::tiling_kind::split_k ? nullptr : context.packed[member.step];
      kernels_[s.ir].run(kernels_[s.ir].code, l);
      if (has_turn) turns_[at].tile.store(tile + 1, std::memory_order_release);
    }
  }

  plan::program_tables program_;
  list_view<kernel::compiled> kernels_;
  const exec::execution_order& order_;
  const exec::arena_layout& arena_;
  constexpr_vector<index_t> tile_sizes_, last_tile_sizes_;  // the program's sizes, for a tile
  constexpr_vector<plan::size> travels_;                    // of each access
  constexpr_vector<index_t> tile_strides_;                  // of each access, from one tile to the next
  constexpr_vector<division> divisions_;
  constexpr_vector<turn> turns_;       // for each stage
  constexpr_vector<index_t> origins_;  // for each thread
  int origins_per_thread_ = 0;
};

}  // namespace weft::detail::cpu_backend
