// One program in one session: its buffers and its state, whichever back end runs the steps.
#pragma once

#include <string>
#include <weft/detail/exec/draw_keys.hpp>
#include <weft/detail/exec/program_variables.hpp>
#include <weft/detail/exec/sized_program.hpp>
#include <weft/detail/support/failure_of.hpp>
#include <weft/detail/support/list_view.hpp>

namespace weft::detail::exec {

// Where a fetch goes.
struct output {
  void* data = nullptr;
  bool fresh = true;        // nobody else can see it yet
  bool in_session = false;  // it is in the session's own memory space, even if that is not the host's
};

// Throws if a destination cannot take a result whose extents are known by now.
struct destination_check {
  void (*run)(const void* fetches, const extent_values&) = nullptr;
  const void* fetches = nullptr;

  void operator()(const extent_values& extents) const {
    if (run != nullptr) run(fetches, extents);
  }
};

class executor : public sized_program {
 public:
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  WEFT_DETAIL_COLD ~executor() override = default;

  // Without outputs, the results wait for `deliver`.
  virtual void run(list_view<input> inputs, extent_values& extents, list_view<output> outputs,
                   kernel::thread_pool* pool, draw_place place) = 0;

  // In a loop's body: the placeholder has one value in all iterations.
  virtual void expect_fixed(hash_t) {}
  virtual void begin_loop(index_t max_iterations) = 0;
  // In a loop that is in a tile group, each run is for one tile of one layer.
  void select_tile(index_t tile, index_t layer) { only_tile_ = tile, layer_ = layer; }

  // Takes the layout for these extents, and the memory that it needs.
  void reserve(const extent_values& extents) {
    if (!is_sized_for(extents)) select_layout(size_class(extents));
    reserve_memory(extents);
  }

  // Allocates and packs all that runs in the size class would, whatever their `take`s give, and runs no step. An input
  // has data only if that lies in a variable. `stages` says whether a result may need memory of the executor's own.
  WEFT_DETAIL_COLD void prepare(list_view<input> inputs, extent_values& extents, bool stages, int first_take = 0) {
    for (int take = first_take; take < length_of(program_.taken); ++take) {
      const symbol& dim = *program_.taken[take];
      if (extents.of(dim) != extent_values::unknown) continue;
      size_class::for_each_up_to(size_class(extents).largest_take(program_, take), [&](index_t value) {
        extents.bind(dim, value);
        prepare(inputs, extents, stages, take + 1);
        extents.keep_first(extents.count() - 1);
      });
    }
    take_sizes(extents);
    if (space_.device() == nullptr) memory_.touch();
    for (int r = 0; stages && r < results_.size(); ++r) use_staging(results_[r]);
    prepare_steps(inputs, extents);
  }

  // For the next run. A `take` then fails on a destination of the wrong size, before the writes that follow it.
  void expect_destinations(destination_check check) { check_destinations_ = check; }

  WEFT_DETAIL_NOINLINE void deliver(list_view<output> outputs) const {
    for (const result& r : results_) {
      void* const destination = outputs[program_.buffers[r.buffer].index].data;
      if (buffers_[r.buffer] != destination) space_.copy(destination, buffers_[r.buffer], range_of(r.buffer).bytes);
    }
  }

  // Those on extents that are not bound yet are checked when they are.
  WEFT_DETAIL_NOINLINE void check_constraints(const extent_values& extents) const {
    for (const plan::constraint& c : program_.constraints) {
      const index_t left = extents.of(c.left);
      const index_t right = extents.of(c.right);
      if (left == extent_values::unknown || right == extent_values::unknown) continue;
      if (c.at_most ? left <= right : left == right) continue;
      refuse(c, left, right);
    }
    if (!has_calls_) return;
    for (const auto& call : calls_) {
      if (call) call->check_constraints(extents);
    }
  }

  void list_counters(constexpr_vector<draw_counter*>& counters) const {
    draws_.list_counters(counters);
    for (const auto& call : calls_) {
      if (call) call->list_counters(counters);
    }
  }

  // Whether the host must wait for values in the middle of a run.
  [[nodiscard]] virtual bool needs_host() const { return true; }
  [[nodiscard]] steady_code steady() const { return steady_; }
  [[nodiscard]] bool calls_host() const { return calls_host_; }
  [[nodiscard]] bool binds_extents() const { return !program_.taken.empty(); }
  [[nodiscard]] const char* written_global() const { return variables_.written_global(); }
  [[nodiscard]] lockstep_code lockstep_needs() const { return lockstep_code_; }
  [[nodiscard]] bool is_collective_step(int step) const {
    return calls_[step] && calls_[step]->lockstep_needs().make != nullptr;
  }

  // Whether the step is a gemm that needs only a packed copy of a frozen B.
  [[nodiscard]] virtual bool reads_only_packed(int /*step*/) const { return false; }
  [[nodiscard]] const program_variables& variables() const { return variables_; }
  [[nodiscard]] const call_step* call_of(int step) const { return calls_[step] ? &*calls_[step] : nullptr; }
  [[nodiscard]] const step_time& time_of(int step) const { return times_[step]; }
  [[nodiscard]] const executor* body_of(int step) const { return calls_[step] ? calls_[step]->body() : nullptr; }

 protected:
  struct result {
    int buffer;
    scratch_memory staging;
  };

  WEFT_DETAIL_COLD executor(const compiled_program& program, const executor_context& context)
      : sized_program(program.tables),
        kernels_(program.kernels),
        space_(context.state.space()),
        memory_(context.memory),
        profiles_(context.state.options.profile),
        variables_(program_, context.state),
        draws_(program_, context.state),
        buffers_(length_of(program_.buffers)),
        results_(length_of(program_.buffers)),
        calls_(length_of(program_.steps)),
        times_(length_of(program_.steps)) {
    make_calls(context.state, context.threads);
    bind_buffers();
    if (lockstep_code_.make != nullptr) lockstep_ = lockstep_code_.make(*this, variables_, context.state);
  }

  void begin_run(const extent_values& extents, draw_place place) {
    if (lockstep_) lockstep_->begin();
    take_sizes(extents);
    variables_.begin_run();
    draws_.begin_run(place);
  }

  // The back end's part of `prepare`, once the executor has the sizes.
  virtual void prepare_steps(list_view<input>, extent_values&) {}

  void locate_scratch(kernel::launch& l) const {
    l.shared_scratch = bound_arena_ + layout_->arena.bytes;
    l.thread_scratch = l.shared_scratch + layout_->scratch.shared;
    l.thread_scratch_bytes = layout_->scratch.per_thread;
  }

  // The `take` of an extent that is still unknown lay in a branch that was not taken.
  void bind_untaken(extent_values& extents) const {
    for (const symbol* dim : program_.taken) {
      if (extents.of(*dim) == extent_values::unknown) extents.bind(*dim, 0);
    }
  }

  [[nodiscard]] memory_range range_of(int buffer) const {
    const plan::buffer& b = program_.buffers[buffer];
    return {buffers_[buffer], evaluate(b.count, symbols_.begin()) * size_of(b.type)};
  }

  // The compiler has made sure that each is there. `at` is where the search starts and ends.
  const input& input_for(int feed, list_view<input> inputs, std::size_t& at) const {
    while (inputs[at].id != program_.placeholders[program_.buffers[feed].index].id) at = (at + 1) % inputs.size();
    return inputs[at];
  }

  // Whether the result, as it is bound, could overwrite a feed that is still to be read.
  [[nodiscard]] bool overwrites_a_feed(int buffer) const {
    const memory_range to = range_of(buffer);
    for (const int feed : feeds_) {
      if (!layout_->aliases->may_overwrite(buffer, to, feed, range_of(feed))) return true;
    }
    return false;
  }

  // `deliver` will copy it.
  WEFT_DETAIL_NOINLINE void use_staging(result& r) {
    r.staging.reserve(layout_->arena.buffers[r.buffer].bytes, space_);
    buffers_[r.buffer] = r.staging.data();
  }

  // These two are for the CPU, which works in the caller's memory.
  void bind_host_feeds(list_view<input> inputs) {
    std::size_t at = 0;
    for (const int b : feeds_) buffers_[b] = static_cast<std::byte*>(const_cast<void*>(input_for(b, inputs, at).data));
  }

  // A result that could overwrite a feed, or be left half written, is staged. Returns whether any needs `deliver` now.
  bool bind_host_outputs(list_view<output> outputs) {
    bool stages = false;
    for (result& r : results_) {
      if (!outputs.empty()) {
        const output& destination = outputs[program_.buffers[r.buffer].index];
        buffers_[r.buffer] = static_cast<std::byte*>(destination.data);
        if (destination.fresh || (!layout_->aliases->precedes_a_check(r.buffer) && !overwrites_a_feed(r.buffer)) ||
            range_of(r.buffer).bytes == 0)
          continue;
        stages = true;
      }
      use_staging(r);
    }
    return stages;
  }

  // Whether the branches of the guard are taken in this run.
  [[nodiscard]] WEFT_DETAIL_NOINLINE bool holds(int g) const {
    if (g == always || g == none) return g == always;
    const auto& branch = program_.guards[g];
    return (holds(branch.parent) && space_.read<bool>(buffers_[branch.predicate]) == branch.taken) ||
           holds(branch.otherwise);
  }

  void select_step(kernel::launch& l, const plan::step& s) const {
    l.step = &s;
    l.accesses = program_.accesses.data() + s.first_access;
    l.origins = origins_.begin() + s.first_access;
  }

  // A `take` may change the layout, but not its stages so far.
  void run_call(int number, kernel::launch& l, extent_values& extents) {
    undo_on_failure(l.step->first_check, [&] {
      calls_[number]->run(l, extents);
      if (!program_.undos.empty()) space_.synchronize();
      if (!code_of_call(number).binds) return;
      check_constraints(extents);
      check_destinations(number, extents);
      follow_take(number, extents);
      locate_scratch(l);
    });
  }

  // A step whose branch is not taken.
  void skip(int number, extent_values& extents) {
    if (number != last_take_) return;
    undo_on_failure(program_.steps[number].first_check, [&] { check_destinations(number, extents); });
  }

  list_view<kernel::compiled> kernels_;
  memory_space space_;
  scratch_memory& memory_;
  bool profiles_;
  bool calls_host_ = false;
  index_t only_tile_ = 0, layer_ = 0;  // only with outer_tiling_
  program_variables variables_;
  draw_keys draws_;
  std::byte* bound_arena_ = nullptr;
  constexpr_vector<std::byte*> buffers_;
  constexpr_vector<int> feeds_;
  constexpr_vector<result> results_;
  constexpr_vector<owned<call_step>> calls_;  // for each step
  constexpr_vector<step_time> times_;
  steady_code steady_;
  lockstep_code lockstep_code_;
  owned<lockstep> lockstep_;

 private:
  // Not in a destructor, since undoing on a GPU may throw.
  void undo_on_failure(int check, auto work) {
    if (const std::exception_ptr failure = failure_of(work)) {
      variables_.undo_for(check);
      std::rethrow_exception(failure);
    }
  }

  [[nodiscard]] const call_code& code_of_call(int number) const {
    return *static_cast<const call_code*>(kernels_[program_.steps[number].ir].code);
  }

  void check_destinations(int take, extent_values& extents) const {
    const int bound = extents.count();
    if (take == last_take_) bind_untaken(extents);
    check_destinations_(extents);
    extents.keep_first(bound);
  }

  [[noreturn]] WEFT_DETAIL_COLD static void refuse(const plan::constraint& c, index_t left, index_t right) {
    const auto shown = [](const extent& e, index_t value) {
      return (e.degree == 0 ? "" : to_text(e) + " = ") + std::to_string(value);
    };
    fail(c.operation, c.message + (": " + shown(c.left, left)) + " against " + shown(c.right, right));
  }

  void take_sizes(const extent_values& extents) {
    const bool is_sized = is_sized_for(extents);
    if (!is_sized) select_layout(size_class(extents));
    reserve_memory(extents);
    if (!is_sized) resize(extents);
    if (variables_.has_layers()) {
      variables_.select_layers();
      bind_variables();
    }
    if (memory_.data() != bound_arena_ || layout_ != bound_layout_) bind_arena(none);
  }

  void reserve_memory(const extent_values& extents) {
    memory_.reserve(layout_->bytes, space_);
    if (!layout_->has_reserved_calls) reserve_calls(extents, none);
  }

  // Those after a step.
  WEFT_DETAIL_COLD void reserve_calls(const extent_values& extents, int after) {
    for (int number = after + 1; number < calls_.size(); ++number) {
      const owned<loop_tiling>& tiling = layout_->order.loops[number];
      if (calls_[number]) calls_[number]->reserve(extents, tiling ? &*tiling : nullptr);
    }
    layout_->has_reserved_calls = true;
  }

  // What the run has computed stays where it is, even if the rest needs a new block.
  WEFT_DETAIL_NOINLINE void follow_take(int number, const extent_values& extents) {
    const program_layout* const before = layout_;
    select_layout(size_class(extents));
    if (layout_ != before) {
      int at = 0;
      while (layout_->order.stages[at].step != number) ++at;
      memory_.reserve_beside(layout_->bytes, space_);
      bind_arena(at);
      for (result& r : results_) {
        if (buffers_[r.buffer] == r.staging.data() && layout_->arena.buffers[r.buffer].first > at) use_staging(r);
      }
      if (!layout_->has_reserved_calls) reserve_calls(extents, number);
    }
    resize(extents);
  }

  void make_calls(session_state& state, int threads) {
    for (int number = 0; number < calls_.size(); ++number) {
      if (program_.steps[number].kind != plan::step_kind::call) continue;
      const call_code& code = code_of_call(number);
      calls_[number] = code.make(state, threads);
      if (code.binds) last_take_ = number;
      calls_host_ = calls_host_ || calls_[number]->calls_host();
      lockstep_code_.join(calls_[number]->lockstep_needs());
    }
  }

  void bind_buffers() {
    int outputs = 0;
    for (int b = 0; b < buffers_.size(); ++b) {
      const plan::buffer& memory = program_.buffers[b];
      if (memory.where == plan::storage::extent) buffers_[b] = reinterpret_cast<std::byte*>(&sizes_[memory.index]);
      if (memory.where == plan::storage::key) buffers_[b] = draws_.memory(memory.index);
      if (memory.where == plan::storage::feed) feeds_.push(b);
      if (memory.where == plan::storage::output) results_[outputs++].buffer = b;
    }
    results_.truncate(outputs);
    bind_variables();
  }

  void bind_variables() {
    for (int b = 0; b < buffers_.size(); ++b) {
      const plan::buffer& memory = program_.buffers[b];
      if (memory.where == plan::storage::variable) buffers_[b] = variables_.address(memory.index);
    }
  }

  // The buffers that begin after a stage, or all of them.
  WEFT_DETAIL_NOINLINE void bind_arena(int after) {
    bound_arena_ = memory_.data();
    bound_layout_ = after == none ? layout_ : nullptr;
    for (int b = 0; b < buffers_.size(); ++b) {
      const lifetime& life = layout_->arena.buffers[b];
      if (program_.buffers[b].where == plan::storage::arena && (after == none || life.first > after))
        buffers_[b] = bound_arena_ + life.offset;
    }
  }

  const program_layout* bound_layout_ = nullptr;  // that buffers_ are for
  destination_check check_destinations_;
  int last_take_ = none;
};

}  // namespace weft::detail::exec
