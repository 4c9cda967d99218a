// Runs a program's steps on the host's processors.
#pragma once

#include <weft/detail/exec/executor.hpp>
#include <weft/detail/exec/failure_text.hpp>

namespace weft::detail {

class host_executor final : public executor {
 public:
  WEFT_DETAIL_COLD host_executor(const compiled_program& program, session_state& state, scratch_memory& memory,
                                 int threads)
      : executor(program, state, memory, threads, &lay_out),
        globals_(*state.globals),
        packed_(length_of(program_.steps)) {
    if (!order_.tile_groups.empty()) tile_runner_ = program.slicing->make(program, order_, arena_, threads);
    if (program.make_packer != nullptr) packer_ = program.make_packer(program);
    after_resize();
    reserve_memory(threads);
  }

  void run(list_view<input> inputs, extent_values& extents, list_view<output> outputs, kernel::thread_pool* pool,
           draw_place place) override {
    begin_run(extents, place);
    std::size_t at = 0;
    for (const int b : feeds_) buffers_[b] = static_cast<std::byte*>(const_cast<void*>(input_for(b, inputs, at).data));
    bind_outputs(outputs);
    kernel::check_failure failure;
    std::byte* const shared = bound_arena_ + arena_.bytes;
    kernel::launch l{nullptr,
                     sizes_.begin(),
                     nullptr,
                     origins_.begin(),
                     buffers_.begin(),
                     shared,
                     shared + scratch_.shared,
                     scratch_.per_thread,
                     pool,
                     &failure};
    if (packer_) pack_operands(l);
    for (const plan::stage* own = order_.stages.begin(); own != order_.stages.end(); ++own) {
      const int guard = program_.steps[own->step].guard;
      if (own->tile_group != none) {
        run_tile_group(own->tile_group, l);
        own = &order_.stages[order_.tile_groups[own->tile_group].end - 1];
      } else {
        const bool runs = guard == always || holds(guard);
        if (lockstep_) lockstep_->reach(own->step, runs);
        runs ? run_step(*own, l, extents) : skip(own->step, extents);
      }
    }
    if (lockstep_) lockstep_->end();
    bind_untaken(extents);
    if (!outputs.empty()) deliver(outputs);
  }

  void expect_fixed(hash_t placeholder) override {
    if (packer_ && !binds_extents()) packer_->expect_fixed(placeholder, sizes_.begin());
  }
  void begin_loop(index_t most_iterations) override { coming_iterations_ = most_iterations, in_loop_ = true; }

 private:
  static plan::arena_layout lay_out(const compiled_program& program, index_t slice_bytes, int threads,
                                    plan::execution_order& order) {
    if (program.slicing == nullptr) return plan::place_in_arena(program.tables, order);
    return program.slicing->plan(program.tables, slice_bytes, threads, order);
  }

  void after_resize() override {
    if (tile_runner_) tile_runner_->resize(symbols_.begin(), sizes_.begin());
  }

  [[noreturn]] WEFT_DETAIL_COLD void give_up(int check, const kernel::check_failure::finding& found) {
    lockstep_ ? lockstep_->abandon() : variables_.undo_for(check);
    fail(program_.checks[check].operation, failure_text(program_.checks[check], found));
  }

  void reserve_memory(int threads) {
    index_t shared_in_threads = 0;
    for (const plan::stage& own : order_.stages) {
      const plan::step& s = program_.steps[own.step];
      if (s.kind == plan::step_kind::call || own.tiling.kind == plan::tiling_kind::epilogue) continue;
      const kernel::compiled& code = kernels_[s.ir];
      const kernel::workspace need =
          code.need(code.code, own.tile_group == none ? kernel::launch{&s, sizes_.begin()}
                                                      : tile_runner_->largest_launch(own, sizes_.begin()));
      const index_t shared = round_up(need.shared, plan::buffer_alignment);
      scratch_.shared = max(scratch_.shared, shared);
      thread_bytes_ = max(thread_bytes_, round_up(need.per_thread, plan::buffer_alignment));
      if (own.tile_group != none && order_.tile_groups[own.tile_group].copies > 1)
        shared_in_threads = max(shared_in_threads, shared);
    }
    scratch_.per_thread = thread_bytes_ + shared_in_threads;
    memory_.reserve(arena_.bytes + scratch_.shared + threads * scratch_.per_thread);
  }

  // A result that could spoil a feed, or be left half written, is staged.
  void bind_outputs(list_view<output> outputs) {
    for (result& r : results_) {
      if (!outputs.empty()) {
        const output& given = outputs[program_.buffers[r.buffer].index];
        buffers_[r.buffer] = static_cast<std::byte*>(given.data);
        if (given.fresh || (!aliases_.precedes_a_check(r.buffer) && !spoils_a_feed(r.buffer)) ||
            range_of(r.buffer).bytes == 0)
          continue;
      }
      stage(r);
    }
  }

  void pack_operands(const kernel::launch& l) {
    constexpr index_t least_iterations = 4;  // that repay a copy
    if (globals_.frozen && (in_loop_ || !weights_found_)) {
      if (!weights_found_) packer_->find_weights(l, variables_, globals_, in_loop_);
      packer_->pack_weights(l, globals_, packed_.begin());
      weights_found_ = true;
    }
    if (coming_iterations_ > 0)
      packer_->pack_fixed(l, std::exchange(coming_iterations_, 0) >= least_iterations, packed_.begin());
  }

  // No step of a band writes a variable or can fail.
  WEFT_DETAIL_NOINLINE void run_tile_group(int tile_group, const kernel::launch& l) {
    for (int at = order_.tile_groups[tile_group].first; at < order_.tile_groups[tile_group].end; ++at) {
      const plan::stage& own = order_.stages[at];
      if (lockstep_) lockstep_->reach(own.step, true);
      variables_.require_values_for(program_.steps[own.step], own.tiling.kind);
      draws_.after_step(program_.steps[own.step]);
      times_[own.step].runs += own.tiling.kind == plan::tiling_kind::depth ? 0 : 1;
    }
    tile_runner_->run(
        tile_group, l,
        {origins_.begin(), packed_.begin(), bound_arena_, thread_bytes_, profiles_ ? times_.begin() : nullptr});
  }

  void run_step(const plan::stage& own, kernel::launch& l, extent_values& extents) {
    const plan::step& s = program_.steps[own.step];
    variables_.before_step(s, own.step);
    aim(l, s);
    l.packed = packed_[own.step];
    l.part.sums = own.sums == none ? nullptr : bound_arena_ + arena_.buffers[own.sums].offset;
    const kernel::compiled& code = kernels_[s.ir];
    {
      const stopwatch watch(profiles_ ? &times_[own.step] : nullptr);
      s.kind == plan::step_kind::call ? run_call(own.step, l, extents) : code.run(code.code, l);
    }
    ++times_[own.step].runs;
    if (const auto& found = l.failure->first(); found.check != none) give_up(s.first_check + found.check, found);
    variables_.after_step(s);
    draws_.after_step(s);
  }

  variable_store& globals_;
  kernel::workspace scratch_;
  constexpr_vector<const std::byte*> packed_;  // for each step
  owned<tile_runner> tile_runner_;
  owned<packed_operands> packer_;
  index_t thread_bytes_ = 0;
  index_t coming_iterations_ = 0;
  bool in_loop_ = false;
  bool weights_found_ = false;
};

}  // namespace weft::detail
