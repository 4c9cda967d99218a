// The steps that a session runs itself, where a back end has no kernel: a loop, the binding of an extent, a host call
// or a collective.
#pragma once

#include <weft/detail/exec/execution_order.hpp>
#include <weft/detail/exec/session_state.hpp>
#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail::exec {

class executor;
class program_variables;

// Keeps the ranks that run a program together, through branches and failures. See mesh/detail/lockstep.hpp.
class lockstep {
 public:
  virtual ~lockstep() = default;

  virtual void begin() = 0;
  // Before each step, even one whose branch is not taken.
  virtual void reach(int step, bool runs) = 0;
  virtual void end() = 0;
  // After a failure on this rank.
  virtual void abandon() = 0;
};

struct lockstep_code {
  owned<lockstep> (*make)(const executor&, program_variables&, const session_state&) = nullptr;
  bool has_layout = false;

  void join(const lockstep_code& other) {
    if (other.make != nullptr) *this = {other.make, has_layout || other.has_layout};
  }
};

// One tile of a tile group, which has the units [first_unit, first_unit + units) of all_units.
struct tile_position {
  index_t index;
  bool is_last;
  index_t first_unit, units, all_units;
  const int* group_of;  // see execution_order
  const loop_tiling* tiling;
};

class call_step {
 public:
  call_step() = default;
  call_step(const call_step&) = delete;
  call_step& operator=(const call_step&) = delete;
  virtual ~call_step() = default;

  // The launch's accesses are the operands, then the results.
  virtual void run(const kernel::launch& l, extent_values& extents) = 0;
  // Gets the memory for runs in the size class, so that none fails halfway for want of it. `tiling` is null unless the
  // step is a loop in a tile group.
  virtual void reserve(const extent_values&, const loop_tiling* /*tiling*/) {}
  // See executor::prepare. Only the operands that lie in variables have memory.
  virtual void prepare(const kernel::launch&, extent_values&, const loop_tiling* /*tiling*/) {}
  // Only for a loop in a tile group: says which tile the next run is for.
  virtual void select_tile(const tile_position&) {}
  // Whether it runs the user's code, which may want the threads for itself.
  [[nodiscard]] virtual bool calls_host() const { return false; }
  // Whether it waits for a value that a device has made.
  [[nodiscard]] virtual bool needs_host() const { return true; }
  // Empty unless it is a collective or holds one.
  [[nodiscard]] virtual lockstep_code lockstep_needs() const { return {}; }

  // See stored_reads.hpp.
  [[nodiscard]] virtual bool reads_as_stored(int /*access*/) const { return true; }

  // For the programs inside a loop.
  [[nodiscard]] virtual const executor* body() const { return nullptr; }
  virtual void check_constraints(const extent_values&) const {}
  virtual void list_counters(constexpr_vector<draw_counter*>&) const {}
};

// What kernel::compiled::code points to for such a step.
struct call_code {
  owned<call_step> (*make)(session_state&, int threads);
  bool binds;                // an extent
  tileable_loop tileable{};  // only for a `repeat`
};

}  // namespace weft::detail::exec
