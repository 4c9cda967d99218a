// Runs a program's steps on a GPU. The host starts them all without waiting, unless it has to decide something. A
// failed check stops the later kernels there (detail/cuda/error_flag.hpp), and is thrown at the next wait.
#pragma once

#include <cstdint>
#include <weft/detail/cuda/attention_search.hpp>
#include <weft/detail/cuda/device_memory.hpp>
#include <weft/detail/cuda/graph_cache.hpp>
#include <weft/detail/exec/executor.hpp>

namespace weft::detail::cuda_backend {

class device_executor final : public exec::executor {
 public:
  static owned<exec::executor> make(const exec::compiled_program& program, const exec::executor_context& context) {
    return owned<exec::executor>(new device_executor(program, context));
  }

  WEFT_DETAIL_COLD device_executor(const exec::compiled_program& program, const exec::executor_context& context)
      : exec::executor(program, context),
        attentions_(program.fused_attentions),
        cuda_(static_cast<cuda_memory&>(*space_.device())),
        is_outermost_(&context.memory == &context.state.arena),
        feed_copies_(feeds_.size()) {
    for (const plan::step& s : program_.steps) has_branches_ = has_branches_ || s.guard != always;
    move_scalars();
  }

  void run(list_view<exec::input> inputs, exec::extent_values& extents, list_view<exec::output> outputs,
           kernel::thread_pool*, exec::draw_place place) override {
    begin_run(extents, place);
    hash_t signature = mix(extents.digest(), reinterpret_cast<std::uintptr_t>(bound_arena_));
    bind_inputs(inputs, signature);
    bind_outputs(outputs, signature);
    signature = mix(signature, cuda_.moves);  // a loop has memory of its own
    send_scalars();
    const auto steps = [&] { run_steps(extents); };
    if (!is_outermost_ || !cuda_.device.options().graphs || program_.steps.empty() || needs_host()) {
      steps();
    } else if (!graphs_.run(cuda_.device, signature, steps)) {
      for (const plan::step& s : program_.steps) draws_.after_step(s);
    }
    bind_untaken(extents);
    if (is_outermost_ && cuda_.device.may_have_failed()) space_.synchronize();  // a failed run delivers nothing
    if (!outputs.empty()) deliver(outputs);
  }

  // A graph of the program around the loop may have left other values on the device.
  void begin_loop(index_t) override { scalars_sent_ = false; }

  [[nodiscard]] bool needs_host() const override {
    for (const auto& call : calls_) {
      if (call && call->needs_host()) return true;
    }
    return has_branches_ || goes_stepwise();
  }

 private:
  WEFT_DETAIL_COLD void lay_out(exec::program_layout& layout, const exec::size_class&) const override {
    constexpr_vector<int> first_steps;
    for (const exec::fused_attention_code& attention : attentions_) first_steps.push(attention.first_step);
    layout.arena = attention_search(program_).lay_out({first_steps.begin(), first_steps.end()},
                                                      layout.capacities.begin(), layout.order);
    const constexpr_vector<index_t> sizes = layout.largest_sizes(program_);
    for (const exec::stage& current : layout.order.stages) {
      const plan::step& s = program_.steps[current.step];
      const kernel::compiled& code = kernels_[s.ir];
      if (s.kind == plan::step_kind::call || (s.kind == plan::step_kind::gemm && current.tile_group != none)) continue;
      layout.scratch.shared = max(layout.scratch.shared, code.need(code.code, {&s, sizes.begin()}).shared);
    }
    layout.bytes = layout.arena.bytes + layout.scratch.shared;
  }

  // The host's own records, of variables and of times, must not run ahead of the device.
  [[nodiscard]] bool goes_stepwise() const {
    return profiles_ || !program_.undos.empty() || !variables_.all_have_values();
  }

  // Extents and keys are made on the host, and kernels read copies.
  void move_scalars() {
    const auto is_scalar = [](const plan::buffer& b) {
      return b.where == plan::storage::extent || b.where == plan::storage::key;
    };
    index_t count = 0;
    for (const plan::buffer& b : program_.buffers) count += is_scalar(b) ? 1 : 0;
    if (count > 0) scalar_copies_ = space_.allocate(8 * count);
    for (int b = 0; b < buffers_.size(); ++b) {
      if (!is_scalar(program_.buffers[b])) continue;
      scalars_.push(reinterpret_cast<const std::uint64_t*>(buffers_[b]));
      buffers_[b] = scalar_copies_.get() + 8 * sent_scalars_.push(0);
    }
  }

  void send_scalars() {
    bool changed = !std::exchange(scalars_sent_, false);
    for (int i = 0; i < scalars_.size(); ++i)
      changed = std::exchange(sent_scalars_[i], *scalars_[i]) != *scalars_[i] || changed;
    if (changed) cuda_.device.store(scalar_copies_.get(), sent_scalars_.begin(), scalars_.size());
    scalars_sent_ = true;
  }

  void after_resize() override { scalars_sent_ = false; }

  void bind_inputs(list_view<exec::input> inputs, hash_t& signature) {
    std::size_t at = 0;
    for (int i = 0; i < feeds_.size(); ++i) {
      const int b = feeds_[i];
      const exec::input& feed = input_for(b, inputs, at);
      buffers_[b] = static_cast<std::byte*>(const_cast<void*>(feed.data));
      if (!feed.in_session) {
        feed_copies_[i].reserve(layout_->arena.buffers[b].bytes, space_);
        buffers_[b] = feed_copies_[i].data();
        space_.copy(buffers_[b], feed.data, range_of(b).bytes);
      } else if (is_outermost_ && range_of(b).bytes > 0) {
        require_on_sessions_device(feed.data, program_.placeholders[program_.buffers[b].index].name);
      }
      signature = mix(signature, reinterpret_cast<std::uintptr_t>(buffers_[b]));
    }
  }

  // Copies and libraries go on after a failed check, so a program with checks writes no caller's memory itself.
  void bind_outputs(list_view<exec::output> outputs, hash_t& signature) {
    for (result& r : results_) {
      const exec::output destination = outputs.empty() ? exec::output{} : outputs[program_.buffers[r.buffer].index];
      buffers_[r.buffer] = static_cast<std::byte*>(destination.data);
      if (!destination.in_session || (!destination.fresh && (!program_.checks.empty() || overwrites_a_feed(r.buffer))))
        use_staging(r);
      signature = mix(signature, reinterpret_cast<std::uintptr_t>(buffers_[r.buffer]));
    }
  }

  void run_steps(exec::extent_values& extents) {
    kernel::launch l{nullptr, sizes_.begin(), nullptr, nullptr, buffers_.begin()};
    locate_scratch(l);
    l.device = &cuda_.device;
    const bool stepwise = goes_stepwise();
    if (stepwise) space_.synchronize();
    int known_guard = always;  // steps of one branch come together, and asking costs a wait
    bool is_taken = true;
    for (int number = 0; number < length_of(program_.steps); ++number) {
      const plan::step& s = program_.steps[number];
      if (std::exchange(known_guard, s.guard) != s.guard) is_taken = holds(s.guard);
      const int tile_group = layout_->order.stages[number].tile_group;
      for (int i = 0; lockstep_ && i < (tile_group == none ? 1 : attention_steps); ++i)
        lockstep_->reach(number + i, is_taken);
      if (is_taken)
        tile_group == none ? run_step(number, l, extents, stepwise)
                           : run_attention(attentions_[tile_group], l, stepwise);
      if (!is_taken) skip(number, extents);
      if (tile_group != none) number += attention_steps - 1;
    }
    if (lockstep_) lockstep_->end();
  }

  void prepare(int number, kernel::launch& l) {
    const plan::step& s = program_.steps[number];
    variables_.before_step(s, number);
    select_step(l, s);
    l.checks = program_.checks.data() + s.first_check;
    l.writes_variables = variables_.is_written_by(s);
  }

  void conclude(int number) {
    ++times_[number].runs;
    variables_.after_step(program_.steps[number]);
    draws_.after_step(program_.steps[number]);
  }

  void run_step(int number, kernel::launch& l, exec::extent_values& extents, bool stepwise) {
    const plan::step& s = program_.steps[number];
    prepare(number, l);
    {
      const exec::stopwatch watch(profiles_ ? &times_[number] : nullptr);
      s.kind == plan::step_kind::call ? run_call(number, l, extents) : kernels_[s.ir].run(kernels_[s.ir].code, l);
      if (stepwise) {
        cuda_.synchronize_or([&](const plan::check_entry& check) {
          if (lockstep_) lockstep_->abandon();
          if (s.kind != plan::step_kind::call) variables_.undo_for(static_cast<int>(&check - program_.checks.data()));
        });
      }
    }
    if (!scalars_sent_) send_scalars();
    conclude(number);
  }

  // Its time counts as that of its first step.
  void run_attention(const exec::fused_attention_code& attention, const kernel::launch& l, bool stepwise) {
    kernel::launch all[attention_steps] = {l, l, l};
    for (int i = 0; i < attention_steps; ++i) prepare(attention.first_step + i, all[i]);
    {
      const exec::stopwatch watch(profiles_ ? &times_[attention.first_step] : nullptr);
      attention.run(all);
      if (stepwise) space_.synchronize();
    }
    for (int i = 0; i < attention_steps; ++i) conclude(attention.first_step + i);
  }

  list_view<exec::fused_attention_code> attentions_;  // one for each tile group
  cuda_memory& cuda_;
  bool is_outermost_;  // not inside a loop
  bool has_branches_ = false;
  constexpr_vector<exec::scratch_memory> feed_copies_;
  constexpr_vector<const std::uint64_t*> scalars_;
  constexpr_vector<std::uint64_t> sent_scalars_;
  memory_block scalar_copies_;
  bool scalars_sent_ = false;
  graph_cache graphs_;
};

}  // namespace weft::detail::cuda_backend
