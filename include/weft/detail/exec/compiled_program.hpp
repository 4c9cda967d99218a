// A program for one target, and the parts of the session that only some programs need, and so compile.
#pragma once

#include <weft/detail/exec/arena.hpp>
#include <weft/detail/exec/session_state.hpp>
#include <weft/detail/exec/step_time.hpp>
#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/plan/program.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail {

struct compiled_program;
class executor;
class program_variables;

// What a band needs beside a launch.
struct tile_group_context {
  const index_t* origins;          // of all accesses
  const std::byte* const* packed;  // for each step
  std::byte* arena;
  index_t thread_bytes;  // of a thread's scratch memory; the rest stands in for the shared one
  step_time* times;      // null unless the session profiles
};

// See band_runner.hpp.
class tile_runner {
 public:
  virtual ~tile_runner() = default;
  virtual void resize(const index_t* symbols, const index_t* sizes) = 0;
  // For kernel::compiled::need.
  [[nodiscard]] virtual kernel::launch largest_launch(const plan::stage&, const index_t* sizes) const = 0;
  virtual void run(int tile_group, const kernel::launch&, const tile_group_context&) = 0;
};

struct slicing_code {
  plan::arena_layout (*plan)(const plan::program_tables&, index_t slice_bytes, int threads, plan::execution_order&);
  owned<tile_runner> (*make)(const compiled_program&, const plan::execution_order&, const plan::arena_layout&,
                             int threads);
};

// See operand_packer.hpp. A launch here has the origins of all accesses, and `packed` has an entry for each step.
class packed_operands {
 public:
  virtual ~packed_operands() = default;
  virtual void find_weights(kernel::launch, const program_variables&, variable_store&, bool in_loop) = 0;
  virtual void pack_weights(kernel::launch, variable_store&, const std::byte** packed) = 0;
  virtual void expect_fixed(hash_t placeholder, const index_t* bounds) = 0;
  virtual void pack_fixed(kernel::launch, bool worthwhile, const std::byte** packed) const = 0;
};

// One kernel for three steps. See detail/cuda/attention_search.hpp.
struct fused_attention_code {
  int first_step;
  void (*run)(const kernel::launch* three);
};

struct compiled_program {
  plan::program_tables tables;
  list_view<kernel::compiled> kernels;
  owned<executor> (*make_executor)(const compiled_program&, session_state&, scratch_memory&, int threads);
  int (*available_threads)();
  kernel::thread_starter start_threads;
  const slicing_code* slicing;                                     // null if all temporaries are small
  owned<packed_operands> (*make_packer)(const compiled_program&);  // null without products
  list_view<fused_attention_code> fused_attentions{};
};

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

// A step that the session runs itself: a loop, the binding of an extent, a host call or a collective.
class call_step {
 public:
  call_step() = default;
  call_step(const call_step&) = delete;
  call_step& operator=(const call_step&) = delete;
  virtual ~call_step() = default;

  // The launch's accesses are the operands, then the results.
  virtual void run(const kernel::launch& l, extent_values& extents) = 0;

  // Whether it runs the user's code, which may want the threads for itself.
  [[nodiscard]] virtual bool calls_host() const { return false; }

  // Whether it waits for a value that a device has made.
  [[nodiscard]] virtual bool needs_host() const { return true; }

  // Empty unless it is a collective or holds one.
  [[nodiscard]] virtual lockstep_code joint() const { return {}; }

  // For the programs inside a loop.
  [[nodiscard]] virtual const executor* body() const { return nullptr; }
  virtual void check_constraints(const extent_values&) const {}
  virtual void list_counters(constexpr_vector<draw_counter*>&) const {}
};

// What kernel::compiled::code points to for such a step.
struct call_code {
  owned<call_step> (*make)(session_state&, int threads);
  bool binds;
};

}  // namespace weft::detail
