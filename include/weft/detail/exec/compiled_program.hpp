// A program for one target. What only some programs need is reached through pointers, so that the rest do not compile
// it.
#pragma once

#include <weft/detail/exec/arena.hpp>
#include <weft/detail/exec/call_step.hpp>
#include <weft/detail/exec/step_time.hpp>
#include <weft/detail/exec/straight_line_code.hpp>
#include <weft/detail/support/list_view.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail::exec {

struct compiled_program;

// What a tile group needs beside a launch.
struct tile_group_context {
  const index_t* origins;          // of all accesses
  const std::byte* const* packed;  // for each step
  std::byte* accumulators;         // what their offsets in the arena count from
  index_t thread_bytes;            // of a thread's scratch memory; the rest stands in for the shared one
  step_time* times;                // null unless the session profiles
  const owned<call_step>* calls;   // for each step
  extent_values* extents;
};

// See detail/cpu/tile_group_runner.hpp.
class tile_runner {
 public:
  virtual ~tile_runner() = default;

  virtual void resize(const index_t* symbols, const index_t* sizes) = 0;
  // For kernel::compiled::need.
  [[nodiscard]] virtual kernel::launch largest_launch(const stage&, const index_t* sizes) const = 0;
  [[nodiscard]] virtual index_t tiles_in(int group) const = 0;
  virtual void run(int group, const kernel::launch&, const tile_group_context&) = 0;
  virtual void run_one(int group, index_t tile, const kernel::launch&, const tile_group_context&) = 0;
};

struct tiling_code {
  arena_layout (*plan)(const plan::program_tables&, const tiling_request&, execution_order&);
  owned<tile_runner> (*make_runner)(const compiled_program&, const execution_order&, const arena_layout&, int threads);
};

// See detail/cpu/operand_packer.hpp. A launch here has the origins of all accesses, and `packed` has an entry for each
// step.
class packed_operands {
 public:
  virtual ~packed_operands() = default;

  // Whether the step's B, if it is a frozen weight, is read only from a copy that can replace it.
  [[nodiscard]] virtual bool replaces_operand(int step) const = 0;
  virtual void find_weights(kernel::launch, const executor&, const program_variables&, variable_store&,
                            bool in_loop) = 0;
  virtual void pack_weights(kernel::launch, variable_store&, const std::byte** packed) = 0;
  virtual void expect_fixed(hash_t placeholder) = 0;
  virtual void pack_fixed(kernel::launch, bool worthwhile, const std::byte** packed) = 0;
  // That of the runs to come.
  virtual void set_order(const execution_order&) = 0;
};

// One kernel for three steps. See detail/cuda/attention_search.hpp.
struct fused_attention_code {
  int first_step;
  void (*run)(const kernel::launch* three);
};

struct executor_context {
  session_state& state;
  scratch_memory& memory;  // for the arena
  int threads;
};

struct compiled_program {
  plan::program_tables tables;
  list_view<kernel::compiled> kernels;  // for each kernel IR
  owned<executor> (*make_executor)(const compiled_program&, const executor_context&);
  int (*available_threads)();
  kernel::thread_starter start_threads = nullptr;
  const tiling_code* tiling = nullptr;                                       // null if all temporaries are small
  owned<packed_operands> (*make_packer)(const compiled_program&) = nullptr;  // for gemms
  list_view<fused_attention_code> fused_attentions{};
  // A small program on the CPU has one of these, and `kernels` has only what they leave out.
  straight_line_code straight_line = nullptr;
  list_view<kernel::compiled> static_steps{};  // for each step

  // Null unless the step has code of its own.
  [[nodiscard]] const kernel::compiled* static_step(int number) const {
    return static_steps.empty() || static_steps[number].run == nullptr ? nullptr : &static_steps[number];
  }
};

struct loop_code {
  const loop_signature* signature;
  const compiled_program* body;
  const compiled_program* test;  // or null
};

}  // namespace weft::detail::exec
