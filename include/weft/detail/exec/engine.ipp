#pragma once

#include <string>
#include <weft/detail/exec/engine.hpp>
#include <weft/detail/exec/stored_reads.hpp>
#include <weft/ops/elementwise/user_operation.hpp>

namespace weft::detail::exec {

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE engine::engine(const session_options& options) {
  if (options.threads < 0 || options.threads > max_threads) {
    fail("session",
         "threads must be in [0, " + std::to_string(max_threads) + "], not " + std::to_string(options.threads));
  }
  if (options.slice_bytes < 0) fail("session", "slice_bytes cannot be negative");
  state_.options = options;
  state_.draws().seed = options.seed.value_or(0);
  state_.draws().stream = options.stream.value_or(0);
}

WEFT_DETAIL_SEPARABLE engine::engine(engine& parent, const fork_options& given)
    : engine(session_options{given.seed, given.stream, given.threads.value_or(parent.state_.options.threads),
                             given.profile.value_or(parent.state_.options.profile),
                             parent.state_.options.slice_bytes}) {
  parent.require_idle("fork");
  parent.steady_.clear();
  if (parent.state_.device) attach(parent.state_.device->fork());
  state_.globals = parent.state_.globals;
  fork_draws(parent.state_);
  state_.functions.copy_from(parent.state_.functions);
  state_.printer = parent.state_.printer;
  state_.read_only = "this session is a fork";
  state_.has_forks = parent.state_.has_forks = true;
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE engine::~engine() {}  // GCC refuses `noinline` on `= default` here

WEFT_DETAIL_SEPARABLE void engine::attach(owned<device_memory> device) {
  state_.device = std::move(device);
  state_.options.threads = 1;
  state_.options.slice_bytes = 0;
}

WEFT_DETAIL_SEPARABLE const executor& engine::executor_for(const compiled_program& program) {
  const memory_space::device_guard visit(state_.space());
  executor& runner = *find_or_add(program).runner;
  runner.assume_nominal_sizes();
  return runner;
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE void engine::fork_draws(session_state& parent) {
  const auto lock = parent.draw_store->exclusive();
  state_.draw_store = &state_.locals;
  draw_state &forked = state_.draws(), &original = parent.draws();
  original.counters.for_each(
      [&](hash_t key, const draw_counter& counter) { forked.counters.obtain(key).runs = counter.runs.load(); });
  forked.seed = state_.options.seed.value_or(original.seed);
  forked.stream =
      state_.options.stream ? *state_.options.stream : hash({hash_text("fork"), original.stream, ++original.forks});
}

WEFT_DETAIL_SEPARABLE void engine::require_idle(const char* operation) const {
  if (state_.running) fail(operation, "a host call cannot use the session that is running it");
}

WEFT_DETAIL_SEPARABLE engine::known_program& engine::find_or_add(const compiled_program& program) {
  known_program* const known = programs_.find(key_of(program));
  return known != nullptr ? *known : add(program);
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE engine::known_program& engine::add(const compiled_program& program) {
  require_distinct_operations();
  const int threads = state_.options.threads > 0 ? state_.options.threads : program.available_threads();
  return programs_.obtain(key_of(program), program, state_, threads);
}

WEFT_DETAIL_SEPARABLE void engine::require_permitted(const known_program& p) const {
  const char* const written = p.runner->written_global();
  if (written != nullptr && state_.read_only != nullptr)
    fail("run", message() << "the global variable \"" << written << "\" cannot be written: " << state_.read_only);
}

WEFT_DETAIL_SEPARABLE void engine::hold_if_frozen(known_program& p) const {
  if (state_.globals->frozen && !std::exchange(p.holds_variables, true)) hold_variables(*p.runner, *state_.globals);
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE void engine::prepare(const compiled_program& program,
                                                            const extent_values& largest) {
  constexpr index_t max_classes = 4096;
  require_idle("prepare");
  index_t classes = 1;
  const auto count = [&](const extent_values::binding& dim) {
    index_t own = 0;
    size_class::for_each_up_to(dim, [&](index_t) { ++own; });
    classes = capped_product(classes, own);
  };
  for (const extent_values::binding& dim : largest.bindings()) count(dim);
  for (int take = 0; take < length_of(program.tables.taken); ++take)
    count(size_class(largest).largest_take(program.tables, take));
  if (classes > max_classes) {
    fail("prepare", message() << "the extents make " << classes << " combinations of powers of two, and the most is "
                              << max_classes << "; lower their bounds, make some static, or give smaller feeds");
  }
  const memory_space::device_guard visit(state_.space());
  known_program& p = find_or_add(program);
  require_permitted(p);
  hold_if_frozen(p);
  extent_values extents({});
  prepare_each(*p.runner, largest.bindings(), extents);
  p.prepared_sizes.append(largest.bindings().data(), largest.count());
  p.prepared_sizes.push({nullptr, 0});
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE void engine::freeze() {
  const bool can_write = idle_state("freeze").read_only == nullptr;
  state_.read_only = "this session is frozen";
  if (!can_write) return;  // a fork's parent may go on writing
  {
    const variable_store::access_lock turn(state_.has_forks ? state_.globals.get() : nullptr, true);
    state_.globals->frozen = true;
  }
  programs_.for_each([&](hash_t, known_program& p) {
    if (p.prepared_sizes.empty() || p.runner->written_global() != nullptr) return;
    const memory_space::device_guard visit(state_.space());
    hold_if_frozen(p);
    extent_values extents({});
    const extent_values::binding* first = p.prepared_sizes.begin();
    for (const extent_values::binding& item : p.prepared_sizes) {
      if (item.dim == nullptr) prepare_each(*p.runner, {std::exchange(first, &item + 1), &item}, extents);
    }
  });
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE void engine::prepare_each(executor& runner,
                                                                 list_view<extent_values::binding> open,
                                                                 extent_values& extents) {
  if (open.empty()) return runner.prepare({}, extents, true);
  size_class::for_each_up_to(open[0], [&](index_t value) {
    extents.bind(*open[0].dim, value);
    prepare_each(runner, open.part(1, open.size() - 1), extents);
    extents.keep_first(extents.count() - 1);
  });
}

WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE void engine::execute(known_program& p, list_view<input> inputs,
                                                                extent_values& extents, list_view<output> outputs) {
  require_permitted(p);
  p.runner->check_constraints(extents);
  const running_guard mark(state_.running);
  const variable_store::access_lock turn(state_.has_forks ? state_.globals.get() : nullptr,
                                         p.runner->written_global() != nullptr);
  const memory_space::device_guard visit(state_.space());  // leaving waits for the device, before a fork takes its turn
  hold_if_frozen(p);
  for (draw_counter* counter : p.counters) counter->drew = false;
  auto steps = [&] { p.runner->run(inputs, extents, outputs, p.pool.size() > 1 ? &p.pool : nullptr, 0); };
  p.pool.run([](void* erased) { (*static_cast<decltype(steps)*>(erased))(); }, &steps, !p.runner->calls_host());
  state_.space().synchronize();
  // With forks, runs take turns unless nobody can write.
  if (const steady_code code = p.runner->steady(); code.run != nullptr && (!state_.has_forks || state_.globals->frozen))
    steady_.add(p.program, code.buffers);
  for (draw_counter* counter : p.counters) {
    if (std::exchange(counter->drew, false)) counter->runs.store(counter->runs + 1, std::memory_order_relaxed);
  }
}

}  // namespace weft::detail::exec
