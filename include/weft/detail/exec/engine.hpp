// Runs programs on one session's state. Sessions and concrete expressions both come here.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/detail/exec/executor.hpp>
#include <weft/detail/exec/steady_programs.hpp>

namespace weft::detail::exec {

inline constexpr int max_threads = 1024;

class engine {
 public:
  explicit engine(const session_options& options);

  // A fork of `parent`.
  engine(engine& parent, const fork_options& given);

  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine();

  // Before the first run. A device has no use for the host's threads, or for tiles.
  void attach(owned<device_memory> device);

  // The caller may change what a run is allowed to do.
  session_state& idle_state(const char* operation) {
    require_idle(operation);
    steady_.clear();
    return state_;
  }

  const executor& executor_for(const compiled_program& program);

  // See session::prepare.
  void prepare(const compiled_program& program, const extent_values& largest);

  // A frozen session packs its weights, so what was prepared before is prepared again.
  void freeze();

  // Those of a steady straight line, if its code may be called now in place of `run`. Otherwise null.
  [[nodiscard]] WEFT_DETAIL_INLINE std::byte* const* steady_buffers(const compiled_program& program) const {
    return state_.running ? nullptr : steady_.buffers_of(program);
  }

  // Returns receive(extents, finish), where finish(outputs) brings the results there. The sizes of the results are
  // known to `receive`, even those that the program itself binds.
  template <class Receive>
  auto run(const compiled_program& program, list_view<input> inputs, Receive receive, destination_check check = {}) {
    extent_values extents(inputs);
    require_idle("run");
    const memory_space::device_guard visit(state_.space());
    known_program& p = find_or_add(program);
    if (p.runner->binds_extents()) {
      check(extents);
      p.runner->expect_destinations(check);
      execute(p, inputs, extents, {});
    }
    return receive(std::as_const(extents), [&](list_view<output> outputs) {
      p.runner->binds_extents() ? p.runner->deliver(outputs) : execute(p, inputs, extents, outputs);
      state_.space().synchronize();
    });
  }

 private:
  // A program that this session has run before.
  struct known_program {
    const compiled_program& program;
    owned<executor> runner;
    kernel::thread_pool pool;
    constexpr_vector<draw_counter*> counters;
    bool holds_variables = false;
    constexpr_vector<extent_values::binding> prepared_sizes;  // of each call of `prepare`, each ended by a null dim

    known_program(const compiled_program& code, session_state& state, int threads)
        : program(code),
          runner(program.make_executor(program, {state, state.arena, threads})),
          pool(threads, program.start_threads) {
      runner->list_counters(counters);
    }
  };

  struct running_guard {
    bool& running;
    explicit running_guard(bool& flag) : running(flag = true) {}
    running_guard(const running_guard&) = delete;
    running_guard& operator=(const running_guard&) = delete;
    ~running_guard() { running = false; }
  };

  static hash_t key_of(const compiled_program& program) { return reinterpret_cast<std::uintptr_t>(&program); }

  void fork_draws(session_state& parent);
  void require_idle(const char* operation) const;
  known_program& find_or_add(const compiled_program& program);
  known_program& add(const compiled_program& program);
  void require_permitted(const known_program& p) const;
  void hold_if_frozen(known_program& p) const;
  static void prepare_each(executor& runner, list_view<extent_values::binding> open, extent_values& extents);
  void execute(known_program& p, list_view<input> inputs, extent_values& extents, list_view<output> outputs);

  steady_programs steady_;
  session_state state_;
  directory<known_program> programs_;
};

}  // namespace weft::detail::exec

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/detail/exec/engine.ipp>
#endif
