// Runs a program's steps on the host's processors.
#pragma once

#include <weft/detail/exec/executor.hpp>
#include <weft/detail/exec/failure_text.hpp>

namespace weft::detail::cpu_backend {

class host_executor final : public exec::executor {
 public:
  WEFT_DETAIL_COLD host_executor(const exec::compiled_program& program, const exec::executor_context& context)
      : exec::executor(program, context, &lay_out),
        compiled_(program),
        globals_(*context.state.globals),
        packed_(length_of(program_.steps)) {
    if (!order_.tile_groups.empty())
      tile_runner_ = program.tiling->make_runner(program, order_, arena_, context.threads);
    if (program.make_packer != nullptr) packer_ = program.make_packer(program, order_);
    after_resize();
    reserve_memory(context.threads);
  }

  void run(list_view<exec::input> inputs, exec::extent_values& extents, list_view<exec::output> outputs,
           kernel::thread_pool* pool, exec::draw_place place) override {
    begin_run(extents, place);
    bind_host_feeds(inputs);
    const bool stages = bind_host_outputs(outputs);
    if (arena_.layer_stride != 0) bind_layer();

    kernel::check_failure failure;
    std::byte* const shared = bound_arena_ + arena_.bytes;
    kernel::launch l{.step = nullptr,
                     .sizes = sizes_.begin(),
                     .origins = origins_.begin(),
                     .buffers = buffers_.begin(),
                     .shared_scratch = shared,
                     .thread_scratch = shared + scratch_.shared,
                     .thread_scratch_bytes = scratch_.per_thread,
                     .pool = pool,
                     .failure = &failure};
    if (packer_) pack_operands(l);
    for (const exec::stage* next = order_.stages.begin(); next != order_.stages.end(); ++next) {
      if (next->tile_group != none) {
        if (!run_tile_group(next->tile_group, l, extents)) break;
        next = &order_.stages[order_.tile_groups[next->tile_group].end - 1];
      } else {
        const int guard = program_.steps[next->step].guard;
        const bool runs = guard == always || holds(guard);
        if (lockstep_) lockstep_->reach(next->step, runs);
        runs ? run_step(*next, l, extents) : skip(next->step, extents);
      }
    }
    if (lockstep_) lockstep_->end();
    bind_untaken(extents);
    if (stages) deliver(outputs);
  }

  void select_tile(index_t tile, index_t layer) override { only_tile_ = tile, layer_ = layer; }

  void expect_fixed(hash_t placeholder) override {
    if (packer_ && !binds_extents()) packer_->expect_fixed(placeholder, sizes_.begin());
  }
  void begin_loop(index_t max_iterations) override { coming_iterations_ = max_iterations, in_loop_ = true; }

 private:
  WEFT_DETAIL_COLD static exec::arena_layout lay_out(const exec::compiled_program& program,
                                                     const exec::executor_context& context,
                                                     exec::execution_order& order) {
    if (program.tiling == nullptr) return exec::place_in_arena(program.tables, order);
    constexpr_vector<exec::tileable_loop> loops(length_of(program.kernels));
    for (int ir = 0; ir < loops.size(); ++ir) {
      if (program.tables.kernel_irs[ir].kind == plan::step_kind::call)
        loops[ir] = static_cast<const exec::call_code*>(program.kernels[ir].code)->tileable;
    }
    const exec::tiling_request request{.slice_bytes = context.state.options.slice_bytes,
                                       .threads = context.threads,
                                       .loops = {loops.begin(), loops.end()},
                                       .outer = context.outer_tiling};
    return program.tiling->plan(program.tables, request, order);
  }

  // With one tile nothing waits for another, so all layers use the same memory, which is then in the cache.
  void bind_layer() {
    layer_offset_ = tile_runner_->tiles_in(0) > 1 ? layer_ * arena_.layer_stride : 0;
    for (int b = 0; b < buffers_.size(); ++b) {
      if (arena_.buffers[b].per_layer) buffers_[b] = bound_arena_ + layer_offset_ + arena_.buffers[b].offset;
    }
  }

  void after_resize() override {
    if (tile_runner_) tile_runner_->resize(symbols_.begin(), sizes_.begin());
  }

  [[nodiscard]] bool reads_only_packed(int step) const override { return packer_ && packer_->replaces_operand(step); }

  [[noreturn]] WEFT_DETAIL_COLD void fail_check(int check, const kernel::check_failure::finding& found) {
    lockstep_ ? lockstep_->abandon() : variables_.undo_for(check);
    fail(program_.checks[check].operation, exec::failure_text(program_.checks[check], found));
  }

  void reserve_memory(int threads) {
    index_t shared_in_threads = 0;
    for (const exec::stage& current : order_.stages) {
      const plan::step& s = program_.steps[current.step];
      if (s.kind == plan::step_kind::call || current.tiling.kind == exec::tiling_kind::epilogue) continue;
      const kernel::compiled& code = kernel_of(current.step);
      const kernel::workspace need =
          code.need(code.code, current.tile_group == none ? kernel::launch{&s, sizes_.begin()}
                                                          : tile_runner_->largest_launch(current, sizes_.begin()));
      const index_t shared = round_up(need.shared, exec::buffer_alignment);
      scratch_.shared = max(scratch_.shared, shared);
      thread_bytes_ = max(thread_bytes_, round_up(need.per_thread, exec::buffer_alignment));
      if (current.tile_group != none && order_.tile_groups[current.tile_group].copies > 1)
        shared_in_threads = max(shared_in_threads, shared);
    }
    scratch_.per_thread = thread_bytes_ + shared_in_threads;
    memory_.reserve(arena_.bytes + scratch_.shared + threads * scratch_.per_thread);
  }

  [[nodiscard]] const kernel::compiled& kernel_of(int step) const {
    const kernel::compiled* const own = compiled_.static_step(step);
    return own != nullptr ? *own : kernels_[program_.steps[step].ir];
  }

  void pack_operands(const kernel::launch& l) {
    constexpr index_t min_iterations = 4;  // that repay a copy
    if (globals_.frozen && (in_loop_ || !weights_found_)) {
      if (!weights_found_) packer_->find_weights(l, *this, variables_, globals_, in_loop_);
      packer_->pack_weights(l, globals_, packed_.begin());
      weights_found_ = true;
    }
    if (coming_iterations_ > 0)
      packer_->pack_fixed(l, std::exchange(coming_iterations_, 0) >= min_iterations, packed_.begin());
  }

  // Returns whether it has had its last tile. No step of a group can fail, and only a loop writes variables.
  WEFT_DETAIL_NOINLINE bool run_tile_group(int group, const kernel::launch& l, exec::extent_values& extents) {
    const bool finishes = only_tile_ == none || only_tile_ + 1 == tile_runner_->tiles_in(group);
    for (int at = order_.tile_groups[group].first; at < order_.tile_groups[group].end; ++at) {
      const exec::stage& member = order_.stages[at];
      if (lockstep_) lockstep_->reach(member.step, true);
      variables_.require_values_for(program_.steps[member.step], member.tiling.kind);
      draws_.after_step(program_.steps[member.step]);
      times_[member.step].runs += finishes && member.tiling.kind != exec::tiling_kind::split_k ? 1 : 0;
    }
    const exec::tile_group_context context{.origins = origins_.begin(),
                                           .packed = packed_.begin(),
                                           .accumulators = bound_arena_ + layer_offset_,
                                           .thread_bytes = thread_bytes_,
                                           .times = profiles_ ? times_.begin() : nullptr,
                                           .calls = calls_.begin(),
                                           .extents = &extents};
    only_tile_ == none ? tile_runner_->run(group, l, context) : tile_runner_->run_one(group, only_tile_, l, context);
    return finishes;
  }

  void run_step(const exec::stage& current, kernel::launch& l, exec::extent_values& extents) {
    const plan::step& s = program_.steps[current.step];
    variables_.before_step(s, current.step);
    select_step(l, s);
    l.packed = packed_[current.step];
    l.part.sums = current.accumulator == none
                      ? nullptr
                      : bound_arena_ + layer_offset_ + arena_.buffers[current.accumulator].offset;
    const kernel::compiled& code = kernel_of(current.step);
    {
      const exec::stopwatch watch(profiles_ ? &times_[current.step] : nullptr);
      s.kind == plan::step_kind::call ? run_call(current.step, l, extents) : code.run(code.code, l);
    }
    ++times_[current.step].runs;
    if (const auto& found = l.failure->first(); found.check != none) fail_check(s.first_check + found.check, found);
    variables_.after_step(s);
    draws_.after_step(s);
  }

  const exec::compiled_program& compiled_;
  exec::variable_store& globals_;
  kernel::workspace scratch_;
  constexpr_vector<const std::byte*> packed_;  // for each step
  owned<exec::tile_runner> tile_runner_;
  owned<exec::packed_operands> packer_;
  index_t thread_bytes_ = 0;
  index_t coming_iterations_ = 0;
  index_t only_tile_ = none, layer_ = 0, layer_offset_ = 0;  // see select_tile
  bool in_loop_ = false;
  bool weights_found_ = false;
};

}  // namespace weft::detail::cpu_backend
