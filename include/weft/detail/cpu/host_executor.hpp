// Runs a program's steps on the host's processors.
#pragma once

#include <weft/detail/cpu/caches.hpp>
#include <weft/detail/exec/executor.hpp>
#include <weft/detail/exec/failure_text.hpp>

namespace weft::detail::cpu_backend {

class WEFT_DETAIL_LOCAL host_executor final : public exec::executor {
 public:
  WEFT_DETAIL_COLD host_executor(const exec::compiled_program& program, const exec::executor_context& context)
      : exec::executor(program, context),
        compiled_(program),
        globals_(*context.state.globals),
        slice_bytes_(context.state.options.slice_bytes),
        threads_(context.threads),
        packed_(length_of(program_.steps)) {
    if (program.make_packer != nullptr) packer_ = program.make_packer(program);
  }

  void run(list_view<exec::input> inputs, exec::extent_values& extents, list_view<exec::output> outputs,
           kernel::thread_pool* pool, exec::draw_place place) override {
    begin_run(extents, place);
    bind_host_feeds(inputs);
    const bool stages = bind_host_outputs(outputs);
    layer_offset_ = 0;
    if (layout_->arena.layer_stride != 0) bind_layer();

    kernel::check_failure failure;
    kernel::launch l{.step = nullptr,
                     .sizes = sizes_.begin(),
                     .origins = origins_.begin(),
                     .buffers = buffers_.begin(),
                     .pool = pool,
                     .failure = &failure,
                     .caches = caches_};
    locate_scratch(l);
    if (packer_) pack_operands(l);
    reached_ = 0;
    for (int at = 0; at < layout_->order.stages.size(); ++at) {
      const exec::stage& next = layout_->order.stages[at];
      if (next.tile_group != none) {
        if (!run_tile_group(next.tile_group, l, extents)) break;
        at = layout_->order.tile_groups[next.tile_group].end - 1;
      } else {
        const int guard = program_.steps[next.step].guard;
        const bool runs = guard == always || holds(guard);
        if (lockstep_) reach(next.step, runs);
        runs ? run_step(next, l, extents) : skip(next.step, extents);
      }
    }
    if (lockstep_) lockstep_->end();
    bind_untaken(extents);
    if (stages) deliver(outputs);
  }

  void expect_fixed(hash_t placeholder) override {
    if (packer_ && !binds_extents()) packer_->expect_fixed(placeholder);
  }
  void begin_loop(index_t max_iterations) override { coming_iterations_ = max_iterations, in_loop_ = true; }
  [[nodiscard]] bool reads_only_packed(int step) const override { return packer_ && packer_->replaces_operand(step); }

 private:
  WEFT_DETAIL_COLD void prepare_steps(list_view<exec::input> inputs, exec::extent_values& extents) override {
    for (const int feed : feeds_) buffers_[feed] = nullptr;
    if (!inputs.empty()) bind_host_feeds(inputs);
    constexpr_vector<std::byte*> weights(buffers_.size());
    for (int b = 0; b < buffers_.size(); ++b) {
      const plan::storage where = program_.buffers[b].where;
      if (where == plan::storage::variable || where == plan::storage::feed) weights[b] = buffers_[b];
    }
    kernel::launch l{.step = nullptr,
                     .sizes = sizes_.begin(),
                     .origins = origins_.begin(),
                     .buffers = weights.begin(),
                     .caches = caches_};
    locate_scratch(l);
    if (packer_) pack_operands(l);
    for (int number = 0; number < calls_.size(); ++number) {
      if (!calls_[number]) continue;
      const owned<exec::loop_tiling>& tiling = layout_->order.loops[number];
      select_step(l, program_.steps[number]);
      calls_[number]->prepare(l, extents, tiling ? &*tiling : nullptr);
    }
  }

  WEFT_DETAIL_COLD void lay_out(exec::program_layout& layout, const exec::size_class& sizes) const override {
    layout.arena = compiled_.tiling == nullptr ? exec::place_in_arena(program_, layout.capacities.begin(), layout.order)
                                               : plan_tiles(sizes, layout.order);
    if (!layout.order.tile_groups.empty())
      layout.tiles = compiled_.tiling->make_runner(compiled_, layout.order, layout.arena, threads_);
    add_scratch(layout);
  }

  WEFT_DETAIL_COLD exec::arena_layout plan_tiles(const exec::size_class& sizes, exec::execution_order& order) const {
    constexpr_vector<exec::tileable_loop> loops(length_of(kernels_));
    for (int ir = 0; ir < loops.size(); ++ir) {
      if (program_.kernel_irs[ir].kind == plan::step_kind::call)
        loops[ir] = static_cast<const exec::call_code*>(kernels_[ir].code)->tileable;
    }
    const exec::tiling_request request{.sizes = sizes,
                                       .slice_bytes = slice_bytes_,
                                       .threads = threads_,
                                       .loops = {loops.begin(), loops.end()},
                                       .outer = outer_tiling_};
    return compiled_.tiling->plan(program_, request, order);
  }

  // Ranks with other sizes may have another order, so all report the steps in the program's own. Only steps that always
  // run and cannot fail are ever reordered.
  void reach(int step, bool runs) {
    for (; reached_ <= step; ++reached_) lockstep_->reach(reached_, runs || reached_ < step);
  }

  // With one tile nothing waits for another, so all layers use the same memory, which is then in the cache.
  void bind_layer() {
    layer_offset_ = layout_->tiles->tiles_in(0) > 1 ? layer_ * layout_->arena.layer_stride : 0;
    for (int b = 0; b < buffers_.size(); ++b) {
      if (layout_->arena.buffers[b].per_layer)
        buffers_[b] = bound_arena_ + layer_offset_ + layout_->arena.buffers[b].offset;
    }
  }

  void after_resize() override {
    if (layout_->tiles) layout_->tiles->resize(symbols_.begin(), sizes_.begin());
    if (packer_) packer_->set_order(layout_->order);
  }

  [[noreturn]] WEFT_DETAIL_COLD void fail_check(int check, const kernel::check_failure::finding& found) {
    lockstep_ ? lockstep_->abandon() : variables_.undo_for(check);
    fail(program_.checks[check].operation, exec::failure_text(program_.checks[check], found));
  }

  WEFT_DETAIL_COLD void add_scratch(exec::program_layout& layout) const {
    const constexpr_vector<index_t> sizes = layout.largest_sizes(program_);
    if (layout.tiles) layout.tiles->resize(layout.capacities.begin(), sizes.begin());
    index_t shared_in_threads = 0;
    for (const exec::stage& current : layout.order.stages) {
      const plan::step& s = program_.steps[current.step];
      if (s.kind == plan::step_kind::call || current.tiling.kind == exec::tiling_kind::epilogue) continue;
      const kernel::compiled& code = kernel_of(current.step);
      kernel::launch largest = current.tile_group == none ? kernel::launch{&s, sizes.begin()}
                                                          : layout.tiles->largest_launch(current, sizes.begin());
      largest.caches = caches_;
      const kernel::workspace need = code.need(code.code, largest);
      const index_t shared = round_up(need.shared, exec::buffer_alignment);
      layout.scratch.shared = max(layout.scratch.shared, shared);
      layout.thread_bytes = max(layout.thread_bytes, round_up(need.per_thread, exec::buffer_alignment));
      if (current.tile_group != none && layout.order.tile_groups[current.tile_group].copies > 1)
        shared_in_threads = max(shared_in_threads, shared);
    }
    layout.scratch.per_thread = layout.thread_bytes + shared_in_threads;
    layout.bytes = layout.arena.bytes + layout.scratch.shared + capped_product(layout.scratch.per_thread, threads_);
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
    const exec::execution_order& order = layout_->order;
    const bool finishes = outer_tiling_ == nullptr || only_tile_ + 1 == layout_->tiles->tiles_in(group);
    for (int at = order.tile_groups[group].first; at < order.tile_groups[group].end; ++at) {
      const exec::stage& member = order.stages[at];
      if (lockstep_) reach(member.step, true);
      variables_.require_values_for(program_.steps[member.step], member.tiling.kind);
      draws_.after_step(program_.steps[member.step]);
      times_[member.step].runs += finishes && member.tiling.kind != exec::tiling_kind::split_k ? 1 : 0;
    }
    const exec::tile_group_context context{.origins = origins_.begin(),
                                           .packed = packed_.begin(),
                                           .accumulators = bound_arena_ + layer_offset_,
                                           .thread_bytes = layout_->thread_bytes,
                                           .times = profiles_ ? times_.begin() : nullptr,
                                           .calls = calls_.begin(),
                                           .extents = &extents};
    outer_tiling_ == nullptr ? layout_->tiles->run(group, l, context)
                             : layout_->tiles->run_one(group, only_tile_, l, context);
    return finishes;
  }

  void run_step(const exec::stage& current, kernel::launch& l, exec::extent_values& extents) {
    const plan::step& s = program_.steps[current.step];
    variables_.before_step(s, current.step);
    select_step(l, s);
    l.packed = packed_[current.step];
    l.part.sums = current.accumulator == none
                      ? nullptr
                      : bound_arena_ + layer_offset_ + layout_->arena.buffers[current.accumulator].offset;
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
  index_t slice_bytes_;
  int threads_;
  kernel::cache_sizes caches_ = machine_caches();
  constexpr_vector<const std::byte*> packed_;  // for each step
  owned<exec::packed_operands> packer_;
  index_t coming_iterations_ = 0;
  index_t layer_offset_ = 0;  // see bind_layer
  int reached_ = 0;           // the steps that lockstep_ has been told of
  bool in_loop_ = false;
  bool weights_found_ = false;
};

}  // namespace weft::detail::cpu_backend
