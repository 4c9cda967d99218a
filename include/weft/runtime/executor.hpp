// One program in one session. It allocates when it is made, and not when it runs.
#pragma once

#include <cstring>

#include <string>
#include <weft/plan/arena.hpp>
#include <weft/runtime/aliasing.hpp>
#include <weft/runtime/compiled_program.hpp>
#include <weft/runtime/draw_keys.hpp>
#include <weft/runtime/failure_text.hpp>
#include <weft/runtime/program_variables.hpp>
#include <weft/support/list_view.hpp>

namespace weft::detail {

struct output {
  void* data = nullptr;
  bool fresh = true;  // nobody else can see it yet
};

class executor {
 public:
  WEFT_DETAIL_COLD executor(const compiled_program& program, session_state& state, scratch_memory& memory, int threads)
      : program_(program.tables),
        kernels_(program.kernels),
        memory_(memory),
        threads_(threads),
        profiles_(state.options.profile),
        globals_(*state.globals),
        order_(program_),
        arena_(program.slicing == nullptr
                   ? plan::place_in_arena(program_, order_)
                   : program.slicing->plan(program_, state.options.slice_bytes, threads, order_)),
        aliases_(program_, order_),
        variables_(program_, state),
        draws_(program_, state),
        symbols_(length_of(program_.symbols)),
        sizes_(length_of(program_.sizes)),
        origins_(length_of(program_.accesses)),
        buffers_(length_of(program_.buffers)),
        results_(length_of(program_.buffers)),
        calls_(length_of(program_.steps)),
        times_(length_of(program_.steps)),
        packed_(length_of(program_.steps)) {
    if (!order_.bands.empty()) slicer_ = program.slicing->make(program, order_, arena_, threads);
    if (program.make_packer != nullptr) packer_ = program.make_packer(program);
    for (int i = 0; i < symbols_.size(); ++i) symbols_[i] = program_.symbols[i]->bound;
    evaluate_sizes();
    prepare_steps(state);
    bind_buffers();
  }

  // Without outputs, the results wait for `deliver`.
  void run(list_view<input> inputs, extent_values& extents, list_view<output> outputs, kernel::team* crew,
           draw_place place = 0) {
    resize(extents);
    variables_.begin_run();
    draws_.begin_run(place);
    if (memory_.data() != bound_arena_) bind_arena();
    bind_inputs(inputs);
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
                     crew,
                     &failure};
    if (packer_) pack_operands(l);
    for (const plan::stage* own = order_.stages.begin(); own != order_.stages.end(); ++own) {
      const int guard = program_.steps[own->step].guard;
      if (own->band != none) {
        run_band(own->band, l);
        own = &order_.stages[order_.bands[own->band].end - 1];
      } else if (guard == always || holds(guard)) {
        run_step(*own, l, extents);
      }
    }
    for (const symbol* dim : program_.taken) {
      if (extents.of(*dim) == extent_values::unknown) extents.bind(*dim, 0);  // its `take` lay in a branch not taken
    }
    if (!outputs.empty()) deliver(outputs);
  }

  // In a loop's body: the placeholder has one value in all iterations.
  void expect_fixed(hash_t placeholder) {
    if (packer_ && !binds_extents()) packer_->expect_fixed(placeholder, sizes_.begin());
  }
  void begin_loop(index_t most_iterations) { coming_iterations_ = most_iterations; }

  void deliver(list_view<output> outputs) const {
    for (const result& r : results_) {
      void* const destination = outputs[program_.buffers[r.buffer].index].data;
      const index_t bytes = range_of(r.buffer).bytes;
      if (buffers_[r.buffer] != destination && bytes > 0)
        std::memcpy(destination, buffers_[r.buffer], static_cast<std::size_t>(bytes));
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

  void list_counters(table<draw_counter*>& counters) const {
    draws_.list_counters(counters);
    for (const auto& call : calls_) {
      if (call) call->list_counters(counters);
    }
  }

  [[nodiscard]] bool calls_host() const { return calls_host_; }
  [[nodiscard]] bool binds_extents() const { return !program_.taken.empty(); }
  [[nodiscard]] const char* written_global() const { return variables_.written_global(); }
  [[nodiscard]] list_view<step_time> times() const { return {times_.begin(), times_.end()}; }

 private:
  struct result {
    int buffer;
    scratch_memory staging;
  };

  [[noreturn]] WEFT_DETAIL_COLD static void refuse(const plan::constraint& c, index_t left, index_t right) {
    const auto shown = [](const extent& e, index_t value) {
      return (e.degree == 0 ? "" : to_text(e) + " = ") + std::to_string(value);
    };
    fail(c.operation, c.message + (": " + shown(c.left, left)) + " against " + shown(c.right, right));
  }

  [[noreturn]] WEFT_DETAIL_COLD void give_up(int check, const kernel::check_failure::finding& found) {
    variables_.undo_for(check);
    fail(program_.checks[check].operation, failure_text(program_.checks[check], found));
  }

  [[nodiscard]] memory_range range_of(int buffer) const {
    const plan::buffer& b = program_.buffers[buffer];
    return {buffers_[buffer], evaluate(b.count, symbols_.begin()) * size_of(b.type)};
  }

  WEFT_DETAIL_NOINLINE void evaluate_sizes() {
    for (int i = 0; i < sizes_.size(); ++i) sizes_[i] = evaluate(program_.sizes[i], symbols_.begin());
    for (int a = 0; a < origins_.size(); ++a) {
      const plan::access& own = program_.accesses[a];
      origins_[a] = 0;
      for (int term = 0; term < own.offsets; ++term) origins_[a] += sizes_[own.first_offset + term];
    }
    if (slicer_) slicer_->resize(symbols_.begin(), sizes_.begin());
  }

  WEFT_DETAIL_NOINLINE void resize(const extent_values& extents) {
    bool changed = false;
    for (int i = 0; i < symbols_.size(); ++i) {
      const index_t value = larger<index_t>(extents.of(*program_.symbols[i]), 0);
      changed = std::exchange(symbols_[i], value) != value || changed;
    }
    if (changed) evaluate_sizes();
  }

  void prepare_steps(session_state& state) {
    index_t shared_in_threads = 0;
    for (const plan::stage& own : order_.stages) {
      const plan::step& s = program_.steps[own.step];
      const kernel::compiled& code = kernels_[s.recipe];
      if (s.kind == plan::step_kind::call) {
        calls_[own.step] = static_cast<const call_code*>(code.code)->make(state, threads_);
        has_calls_ = true;
        calls_host_ = calls_host_ || calls_[own.step]->calls_host();
      } else if (own.cut.kind != plan::cut_kind::epilogue) {
        const kernel::workspace need =
            code.need(code.code, own.band == none ? kernel::launch{&s, sizes_.begin()}
                                                  : slicer_->largest_launch(own, sizes_.begin()));
        const index_t shared = round_up(need.shared, plan::buffer_alignment);
        scratch_.shared = larger(scratch_.shared, shared);
        thread_bytes_ = larger(thread_bytes_, round_up(need.per_thread, plan::buffer_alignment));
        if (own.band != none && order_.bands[own.band].copies > 1)
          shared_in_threads = larger(shared_in_threads, shared);
      }
    }
    scratch_.per_thread = thread_bytes_ + shared_in_threads;
    memory_.reserve(arena_.bytes + scratch_.shared + threads_ * scratch_.per_thread);
  }

  void bind_buffers() {
    int outputs = 0;
    for (int b = 0; b < buffers_.size(); ++b) {
      const plan::buffer& own = program_.buffers[b];
      if (own.where == plan::storage::variable) buffers_[b] = variables_.stored(own.index).memory.get();
      if (own.where == plan::storage::extent) buffers_[b] = reinterpret_cast<std::byte*>(&sizes_[own.index]);
      if (own.where == plan::storage::key) buffers_[b] = draws_.memory(own.index);
      if (own.where == plan::storage::feed) feeds_.push(b);
      if (own.where == plan::storage::output) results_[outputs++].buffer = b;
    }
    results_.truncate(outputs);
  }

  void bind_arena() {
    bound_arena_ = memory_.data();
    for (int b = 0; b < buffers_.size(); ++b) {
      if (program_.buffers[b].where == plan::storage::arena) buffers_[b] = bound_arena_ + arena_.buffers[b].offset;
    }
  }

  // The compiler has made sure that each is there.
  void bind_inputs(list_view<input> inputs) {
    std::size_t at = 0;
    for (const int b : feeds_) {
      while (inputs[at].id != program_.placeholders[program_.buffers[b].index].id) at = (at + 1) % inputs.size();
      buffers_[b] = const_cast<std::byte*>(static_cast<const std::byte*>(inputs[at].data));
    }
  }

  // A result that could spoil a feed, or be left half written, is staged and copied at the end.
  void bind_outputs(list_view<output> outputs) {
    for (result& r : results_) {
      if (!outputs.empty()) {
        const output& given = outputs[program_.buffers[r.buffer].index];
        buffers_[r.buffer] = static_cast<std::byte*>(given.data);
        if (given.fresh) continue;
        const memory_range to = range_of(r.buffer);
        bool direct = !aliases_.precedes_a_check(r.buffer);
        for (const int feed : feeds_) direct = direct && aliases_.may_overwrite(r.buffer, to, feed, range_of(feed));
        if (direct || to.bytes == 0) continue;
      }
      r.staging.reserve(arena_.buffers[r.buffer].bytes);
      buffers_[r.buffer] = r.staging.data();
    }
  }

  [[nodiscard]] WEFT_DETAIL_NOINLINE bool holds(int g) const {
    if (g == always || g == none) return g == always;
    const guard& own = program_.guards[g];
    return (holds(own.parent) && (*buffers_[own.predicate] != std::byte{0}) == own.taken) || holds(own.otherwise);
  }

  void pack_operands(const kernel::launch& l) {
    constexpr index_t least_iterations = 4;  // that repay a copy
    if (coming_iterations_ > 0)
      packer_->pack_fixed(l, std::exchange(coming_iterations_, 0) >= least_iterations, packed_.begin());
    if (weights_packed_ || !globals_.frozen) return;
    packer_->pack_weights(l, variables_, globals_, packed_.begin());
    weights_packed_ = true;
  }

  // No step of a band writes a variable or can fail.
  WEFT_DETAIL_NOINLINE void run_band(int band, const kernel::launch& l) {
    for (int at = order_.bands[band].first; at < order_.bands[band].end; ++at) {
      const plan::stage& own = order_.stages[at];
      variables_.require_values_for(program_.steps[own.step], own.cut.kind);
      draws_.after_step(program_.steps[own.step]);
      times_[own.step].runs += own.cut.kind == plan::cut_kind::depth ? 0 : 1;
    }
    slicer_->run(
        band, l,
        {origins_.begin(), packed_.begin(), bound_arena_, thread_bytes_, profiles_ ? times_.begin() : nullptr});
  }

  void run_step(const plan::stage& own, kernel::launch& l, extent_values& extents) {
    const plan::step& s = program_.steps[own.step];
    variables_.before_step(s, own.step);
    l.step = &s;
    l.accesses = program_.accesses.data() + s.first_access;
    l.origins = origins_.begin() + s.first_access;
    l.packed = packed_[own.step];
    l.part.sums = own.sums == none ? nullptr : bound_arena_ + arena_.buffers[own.sums].offset;
    const kernel::compiled& code = kernels_[s.recipe];
    {
      const stopwatch watch(profiles_ ? &times_[own.step] : nullptr);
      s.kind == plan::step_kind::call ? run_call(own.step, l, extents) : code.run(code.code, l);
    }
    ++times_[own.step].runs;
    if (const auto& found = l.failure->first(); found.check != none) give_up(s.first_check + found.check, found);
    variables_.after_step(s);
    draws_.after_step(s);
  }

  void run_call(int number, const kernel::launch& l, extent_values& extents) {
    try {
      calls_[number]->run(l, extents);
      if (!static_cast<const call_code*>(kernels_[l.step->recipe].code)->binds) return;
      check_constraints(extents);
      resize(extents);
    } catch (...) {
      variables_.undo_for(l.step->first_check);
      throw;
    }
  }

  plan::program_tables program_;
  list_view<kernel::compiled> kernels_;
  scratch_memory& memory_;
  int threads_;
  bool profiles_;
  bool has_calls_ = false, calls_host_ = false;
  variable_store& globals_;
  plan::timetable order_;
  plan::arena_layout arena_;
  alias_analysis aliases_;
  program_variables variables_;
  draw_keys draws_;
  kernel::workspace scratch_;
  std::byte* bound_arena_ = nullptr;
  table<index_t> symbols_, sizes_, origins_;
  table<std::byte*> buffers_;
  table<int> feeds_;
  table<result> results_;
  table<owned<call_step>> calls_;  // for each step
  table<step_time> times_;
  table<const std::byte*> packed_;  // for each step
  owned<slicer> slicer_;
  owned<packed_operands> packer_;
  index_t thread_bytes_ = 0;
  index_t coming_iterations_ = 0;
  bool weights_packed_ = false;
};

}  // namespace weft::detail
