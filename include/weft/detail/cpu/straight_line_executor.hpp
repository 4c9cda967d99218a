// Runs a small program whose steps are all one function. See straight_line.hpp.
#pragma once

#include <cstdint>
#include <utility>
#include <weft/detail/exec/executor.hpp>

namespace weft::detail::cpu_backend {

// A base, so that it is made before the executor. The session's arena may move, and steady code would not notice.
struct own_arena {
  exec::scratch_memory temporaries;
};

class WEFT_DETAIL_LOCAL straight_line_executor final : own_arena, exec::step_observer, public exec::executor {
 public:
  WEFT_DETAIL_COLD straight_line_executor(const exec::compiled_program& program, const exec::executor_context& context)
      : exec::executor(program, {.state = context.state, .memory = temporaries, .threads = 1}),
        code_(program.straight_line),
        ports_(exec::port_count(program_)) {}

  void run(list_view<exec::input> inputs, exec::extent_values& extents, list_view<exec::output> outputs,
           kernel::thread_pool*, exec::draw_place place) override {
    if (steady_.run == nullptr) begin_run(extents, place);
    bind_host_feeds(inputs);
    const bool stages = bind_host_outputs(outputs);
    for (const int feed : feeds_) bind_port(feed);
    for (const result& r : results_) bind_port(r.buffer);
    if (profiles_) step_start_ = exec::stopwatch::now();
    code_(buffers_.begin(), ports_.begin(), steady_.run == nullptr ? this : nullptr);
    if (variables_.all_have_values() && !variables_.has_layers() && program_.draws.empty() &&
        program_.constraints.empty() && !profiles_)
      steady_ = {.run = code_, .buffers = buffers_.begin()};
    if (stages) deliver(outputs);
  }

  void begin_loop(index_t) override {}

 private:
  WEFT_DETAIL_COLD void lay_out(exec::program_layout& layout, const exec::size_class&) const override {
    layout.arena = exec::place_in_arena(program_, layout.capacities.begin(), layout.order);
    layout.bytes = layout.arena.bytes;
  }

  void bind_port(int buffer) { ports_[exec::port_of(program_, program_.buffers[buffer])] = buffers_[buffer]; }

  void after_step(int number) override {
    variables_.after_step(program_.steps[number]);
    draws_.after_step(program_.steps[number]);
    if (!profiles_) return;
    const std::int64_t start = std::exchange(step_start_, exec::stopwatch::now());
    ++times_[number].runs;
    times_[number].nanoseconds += step_start_ - start;
  }

  exec::straight_line_code code_;
  constexpr_vector<std::byte*> ports_;
  std::int64_t step_start_ = 0;
};

}  // namespace weft::detail::cpu_backend
