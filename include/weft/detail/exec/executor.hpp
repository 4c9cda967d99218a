// One program in one session: its sizes, its buffers and its state, whichever back end runs the steps.
#pragma once

#include <string>
#include <weft/detail/exec/draw_keys.hpp>
#include <weft/detail/exec/program_layout.hpp>
#include <weft/detail/exec/program_variables.hpp>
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

class executor {
 public:
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  WEFT_DETAIL_COLD virtual ~executor() = default;

  // Without outputs, the results wait for `deliver`.
  virtual void run(list_view<input> inputs, extent_values& extents, list_view<output> outputs,
                   kernel::thread_pool* pool, draw_place place) = 0;

  // In a loop's body: the placeholder has one value in all iterations.
  virtual void expect_fixed(hash_t) {}
  virtual void begin_loop(index_t max_iterations) = 0;
  // Null unless the loop is in a tile group. Then each run is for one tile of one layer.
  void select_tiling(const loop_tiling* outer) { outer_tiling_ = outer; }
  void select_tile(index_t tile, index_t layer) { only_tile_ = tile, layer_ = layer; }

  // Takes the layout for these extents, and the memory that it needs.
  void reserve(const extent_values& extents) {
    if (!is_sized_for(extents)) select_layout(size_class(extents));
    memory_.reserve(layout_->bytes, space_);
    if (!layout_->has_reserved_calls) reserve_calls(extents, none);
  }

  // Gives a profile a layout and sizes to show, if no run has.
  WEFT_DETAIL_COLD void assume_nominal_sizes() {
    if (layout_ != nullptr) return;
    select_layout(size_class::nominal(program_));
    for (int i = 0; i < symbols_.size(); ++i) symbols_[i] = layout_->capacities[i];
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

  // Before the first run in a frozen session: keeps those variables that it does not only read from packed copies.
  WEFT_DETAIL_COLD void hold_variables(variable_store& globals) const {
    const auto lock = globals.exclusive();
    for (int b = 0; b < buffers_.size(); ++b) {
      if (program_.buffers[b].where != plan::storage::variable || !reads_as_stored(b)) continue;
      const stored_variable& variable = variables_.stored(program_.buffers[b].index);
      variable.packed.hold(variable.memory.get(), variable.bytes);
    }
  }

  // Whether, in a frozen session, some step reads a weight in this buffer, and not a packed copy of it.
  [[nodiscard]] WEFT_DETAIL_COLD bool reads_as_stored(int buffer) const {
    for (int number = 0; number < calls_.size(); ++number) {
      const plan::step& s = program_.steps[number];
      for (int a = 0; a < s.accesses; ++a) {
        if (program_.accesses[s.first_access + a].buffer != buffer) continue;
        if (calls_[number] ? calls_[number]->reads_as_stored(a)
                           : a != s.loop_accesses + 1 || !reads_only_packed(number))
          return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool reads_feed_as_stored(hash_t placeholder) const {
    for (const int b : feeds_) {
      if (program_.placeholders[program_.buffers[b].index].id == placeholder && reads_as_stored(b)) return true;
    }
    return false;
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

  // For a profile. The layout and the symbols are those of the latest run.
  [[nodiscard]] const plan::program_tables& tables() const { return program_; }
  [[nodiscard]] const program_layout* current_layout() const { return layout_; }
  [[nodiscard]] const index_t* symbols() const { return symbols_.begin(); }
  [[nodiscard]] const step_time& time_of(int step) const { return times_[step]; }
  [[nodiscard]] const executor* body_of(int step) const { return calls_[step] ? calls_[step]->body() : nullptr; }

 protected:
  struct result {
    int buffer;
    scratch_memory staging;
  };

  WEFT_DETAIL_COLD executor(const compiled_program& program, const executor_context& context)
      : program_(program.tables),
        kernels_(program.kernels),
        space_(context.state.space()),
        memory_(context.memory),
        profiles_(context.state.options.profile),
        variables_(program_, context.state),
        draws_(program_, context.state),
        symbols_(length_of(program_.symbols)),
        sizes_(length_of(program_.sizes)),
        origins_(length_of(program_.accesses)),
        buffers_(length_of(program_.buffers)),
        results_(length_of(program_.buffers)),
        calls_(length_of(program_.steps)),
        times_(length_of(program_.steps)) {
    make_calls(context.state, context.threads);
    bind_buffers();
    if (lockstep_code_.make != nullptr) lockstep_ = lockstep_code_.make(*this, variables_, context.state);
  }

  // Arranges the order, and fills in the arena, the tiles, the scratch memory and the bytes.
  virtual void lay_out(program_layout&, const size_class&) const = 0;
  virtual void after_resize() {}
  // Whether the step is a gemm that needs only a packed copy of a frozen B.
  [[nodiscard]] virtual bool reads_only_packed(int /*step*/) const { return false; }

  void begin_run(const extent_values& extents, draw_place place) {
    if (lockstep_) lockstep_->begin();
    reserve(extents);
    if (!is_sized_for(extents)) resize(extents);
    variables_.begin_run();
    if (variables_.has_layers()) bind_variables();
    draws_.begin_run(place);
    if (memory_.data() != bound_arena_ || layout_ != bound_layout_) bind_arena(none);
  }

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
    try {
      calls_[number]->run(l, extents);
      if (!program_.undos.empty()) space_.synchronize();
      if (!code_of_call(number).binds) return;
      check_constraints(extents);
      check_destinations(number, extents);
      follow_take(number, extents);
      locate_scratch(l);
    } catch (...) {
      variables_.undo_for(l.step->first_check);
      throw;
    }
  }

  // A step whose branch is not taken.
  void skip(int number, extent_values& extents) {
    if (number != last_take_) return;
    try {
      check_destinations(number, extents);
    } catch (...) {
      variables_.undo_for(program_.steps[number].first_check);
      throw;
    }
  }

  plan::program_tables program_;
  list_view<kernel::compiled> kernels_;
  memory_space space_;
  scratch_memory& memory_;
  bool profiles_;
  bool has_calls_ = false, calls_host_ = false;
  program_layout* layout_ = nullptr;
  const loop_tiling* outer_tiling_ = nullptr;
  index_t only_tile_ = 0, layer_ = 0;  // only with outer_tiling_
  program_variables variables_;
  draw_keys draws_;
  std::byte* bound_arena_ = nullptr;
  constexpr_vector<index_t> symbols_, sizes_, origins_;
  constexpr_vector<std::byte*> buffers_;
  constexpr_vector<int> feeds_;
  constexpr_vector<result> results_;
  constexpr_vector<owned<call_step>> calls_;  // for each step
  constexpr_vector<step_time> times_;
  steady_code steady_;
  lockstep_code lockstep_code_;
  owned<lockstep> lockstep_;

 private:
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

  // Whether the layout and the sizes are still those for these extents, as in most runs and iterations.
  [[nodiscard]] bool is_sized_for(const extent_values& extents) const {
    const list_view<extent_values::binding> given = extents.bindings();
    bool same = layout_ != nullptr && layout_ == sized_layout_ && layout_->outer_tiling == outer_tiling_ &&
                length_of(given) == sized_extents_.size();
    for (int i = 0; same && i < sized_extents_.size(); ++i)
      same = given[i].dim == sized_extents_[i].dim && given[i].value == sized_extents_[i].value;
    return same;
  }

  WEFT_DETAIL_NOINLINE void select_layout(const size_class& sizes) {
    const bool is_static = symbols_.empty() && !has_calls_;
    const hash_t key = (is_static ? 0 : sizes.key()) + reinterpret_cast<std::uintptr_t>(outer_tiling_);
    const owned<program_layout>* known = layouts_.find(key);
    if (known == nullptr || !*known) known = &(layouts_.obtain(key) = make_layout(sizes));
    layout_ = &**known;
  }

  [[nodiscard]] WEFT_DETAIL_COLD owned<program_layout> make_layout(const size_class& sizes) const {
    owned<program_layout> made(new program_layout(program_, sizes, outer_tiling_));
    lay_out(*made, sizes);
    made->aliases = owned(new alias_analysis(program_, made->order));
    return made;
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

  WEFT_DETAIL_NOINLINE void evaluate_sizes() {
    for (int i = 0; i < sizes_.size(); ++i) sizes_[i] = evaluate(program_.sizes[i], symbols_.begin());
    for (int a = 0; a < origins_.size(); ++a) {
      const plan::access& access = program_.accesses[a];
      origins_[a] = 0;
      for (int term = 0; term < access.offsets; ++term) origins_[a] += sizes_[access.first_offset + term];
    }
  }

  WEFT_DETAIL_NOINLINE void resize(const extent_values& extents) {
    sized_extents_.truncate(0);
    sized_extents_.append(extents.bindings().data(), extents.count());
    bool changed = std::exchange(sized_layout_, layout_) != layout_;
    for (int i = 0; i < symbols_.size(); ++i) {
      const index_t value = max<index_t>(extents.of(*program_.symbols[i]), 0);
      changed = std::exchange(symbols_[i], value) != value || changed;
    }
    if (!changed) return;
    evaluate_sizes();
    after_resize();
  }

  void make_calls(session_state& state, int threads) {
    for (int number = 0; number < calls_.size(); ++number) {
      if (program_.steps[number].kind != plan::step_kind::call) continue;
      const call_code& code = code_of_call(number);
      calls_[number] = code.make(state, threads);
      if (code.binds) last_take_ = number;
      has_calls_ = true;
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

  directory<owned<program_layout>> layouts_;                                // by size class and outer tiling
  constexpr_vector<extent_values::binding> sized_extents_;                  // that symbols_ are for
  const program_layout *bound_layout_ = nullptr, *sized_layout_ = nullptr;  // that buffers_ and sizes_ are for
  destination_check check_destinations_;
  int last_take_ = none;
};

}  // namespace weft::detail::exec
