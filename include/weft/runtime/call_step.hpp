// The steps that a session runs itself: loops, bindings of extents, and host calls.
#pragma once

#include <memory>
#include <span>
#include <weft/kernel/launch.hpp>
#include <weft/plan/program.hpp>
#include <weft/runtime/session_state.hpp>

namespace weft::detail {

struct compiled_program {
  plan::program_tables tables;
  std::span<const kernel::compiled> kernels;
  int (*available_threads)();
};

class call_step {
 public:
  call_step() = default;
  call_step(const call_step&) = delete;
  call_step& operator=(const call_step&) = delete;
  virtual ~call_step() = default;

  // The launch's accesses are the operands, then the results.
  virtual void run(const kernel::launch& l, extent_values& extents) = 0;

  // For the programs inside a loop.
  virtual void check_constraints(const extent_values&) const {}
  virtual void list_counters(table<draw_counter*>&) const {}
};

// What kernel::compiled::code points to for such a step.
struct call_code {
  std::unique_ptr<call_step> (*make)(session_state&, int threads);
  bool binds;
};

}  // namespace weft::detail
