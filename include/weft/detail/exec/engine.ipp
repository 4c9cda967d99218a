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
  executor& runner = *prepared_for(program).runner;
  runner.assume_nominal_sizes();
  return runner;
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE void engine::fork_draws(session_state& parent) {
  const auto lock = parent.draw_store->exclusive();
  state_.draw_store = &state_.locals;
  draw_state &forked = state_.draws(), &original = parent.draws();
  forked.counters.copy_from(original.counters);
  forked.seed = state_.options.seed.value_or(original.seed);
  forked.stream =
      state_.options.stream ? *state_.options.stream : hash({hash_text("fork"), original.stream, ++original.forks});
}

WEFT_DETAIL_SEPARABLE void engine::require_idle(const char* operation) const {
  if (state_.running) fail(operation, "a host call cannot use the session that is running it");
}

WEFT_DETAIL_SEPARABLE engine::prepared& engine::prepared_for(const compiled_program& program) {
  prepared* const known = programs_.find(key_of(program));
  return known != nullptr ? *known : prepare(program);
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE engine::prepared& engine::prepare(const compiled_program& program) {
  require_distinct_operations();
  const int threads = state_.options.threads > 0 ? state_.options.threads : program.available_threads();
  return programs_.obtain(key_of(program), program, state_, threads);
}

WEFT_DETAIL_COLD WEFT_DETAIL_SEPARABLE void engine::refuse_write(const char* variable) const {
  fail("run", std::string("the global variable \"") + variable + "\" cannot be written: " + state_.read_only);
}

WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE void engine::execute(prepared& p, list_view<input> inputs,
                                                                extent_values& extents, list_view<output> outputs) {
  const char* const written = p.runner->written_global();
  if (written != nullptr && state_.read_only != nullptr) refuse_write(written);
  p.runner->check_constraints(extents);
  const running_guard mark(state_.running);
  const variable_store::access_lock turn(state_.has_forks ? state_.globals.get() : nullptr, written != nullptr);
  const memory_space::device_guard visit(state_.space());  // leaving waits for the device, before a fork takes its turn
  if (state_.globals->frozen && !std::exchange(p.holds_variables, true)) hold_variables(*p.runner, *state_.globals);
  for (draw_counter* counter : p.counters) counter->drew = false;
  auto steps = [&] { p.runner->run(inputs, extents, outputs, p.pool.size() > 1 ? &p.pool : nullptr, 0); };
  p.pool.run([](void* erased) { (*static_cast<decltype(steps)*>(erased))(); }, &steps, !p.runner->calls_host());
  state_.space().synchronize();
  // With forks, runs take turns unless nobody can write.
  if (const steady_code code = p.runner->steady(); code.run != nullptr && (!state_.has_forks || state_.globals->frozen))
    steady_.add(p.program, code.buffers);
  if (p.counters.empty()) return;
  const auto lock = state_.draw_store->exclusive();  // a fork may be saving them
  for (draw_counter* counter : p.counters) counter->runs += std::exchange(counter->drew, false) ? 1 : 0;
}

}  // namespace weft::detail::exec
