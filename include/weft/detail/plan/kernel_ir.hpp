// The kernel IR: a fused kernel as a list of instructions, each of which defines one value. It mentions no node and no
// size, so equal layers share it.
#pragma once

#include <cstdint>
#include <weft/core/dtype.hpp>
#include <weft/detail/plan/size.hpp>
#include <weft/detail/support/enum_table.hpp>

namespace weft::detail::plan {

enum class step_kind : std::uint8_t {
  elements,   // any part of the range may run on its own
  rows,       // whole rows
  long_rows,  // rows that are reduced in pieces
  columns,    // rows that are reduced across
  gemm,       // a gemm and its epilogue. Its loop accesses are followed by the two operands.
  scatter,    // its accesses are the indices, the rows and the table
  routine,    // its accesses are the operands, then the results
  call,       // the same, then the variables that it writes; run by the session
};

struct step_kind_traits {
  step_kind kind;
  bool has_loops = false;           // its instructions run in a loop nest
  bool accumulates = false;         // its reductions are finished only after the loops
  bool takes_whole_arrays = false;  // its accesses are whole buffers
};

WEFT_DETAIL_LOCAL inline constexpr step_kind_traits step_kinds[] = {
    {.kind = step_kind::elements, .has_loops = true},
    {.kind = step_kind::rows, .has_loops = true},
    {.kind = step_kind::long_rows, .has_loops = true, .accumulates = true},
    {.kind = step_kind::columns, .has_loops = true, .accumulates = true},
    {.kind = step_kind::gemm, .has_loops = true},
    {.kind = step_kind::scatter},
    {.kind = step_kind::routine, .takes_whole_arrays = true},
    {.kind = step_kind::call, .takes_whole_arrays = true},
};
static_assert(has_a_row_for_each(step_kinds, step_kind::call));

constexpr const step_kind_traits& traits_of(step_kind kind) { return step_kinds[static_cast<int>(kind)]; }

// The inputs are in parentheses.
enum class opcode : std::uint8_t {
  constant,
  load,
  position,    // the offset of its access, as a value
  gemm,        // the gemm's accumulator
  map,         // (operands...)
  gather,      // (index)
  gather_row,  // (index), which is the same for a whole pack
  reduce,      // (term). Its value is the row's, once the pass has ended.
  partial,     // (term): as reduce, for a piece of a long row
  accumulate,  // (term): as partial, across rows
  check,       // (condition, left, right)
  store,       // (value)
  keep,        // (value): saves it in a row of scratch memory, for a later pass
  recall,      // loads what a keep saved
  scatter,     // all of a scatter step
  routine,     // the routine or call that a step runs
  result,      // follows a loop's `routine`, once for each value that the loop gives
};

struct opcode_traits {
  opcode kind;
  int arity = 0;             // `none` if its operation decides
  bool streams = false;      // its access moves with the loops
  bool is_reloaded = false;  // a later pass runs it again, rather than keep its value
  bool is_reduction = false;
  bool accumulates = false;  // a reduction that is finished only after the loops
  bool is_sink = false;      // it has no value for other instructions
};

WEFT_DETAIL_LOCAL inline constexpr opcode_traits opcodes[] = {
    {.kind = opcode::constant, .is_reloaded = true},
    {.kind = opcode::load, .streams = true, .is_reloaded = true},
    {.kind = opcode::position, .streams = true, .is_reloaded = true},
    {.kind = opcode::gemm, .is_reloaded = true},
    {.kind = opcode::map, .arity = none},
    {.kind = opcode::gather, .arity = 1, .streams = true},
    {.kind = opcode::gather_row, .arity = 1, .streams = true},
    {.kind = opcode::reduce, .arity = 1, .is_reduction = true},
    {.kind = opcode::partial, .arity = 1, .is_reduction = true, .accumulates = true, .is_sink = true},
    {.kind = opcode::accumulate, .arity = 1, .is_reduction = true, .accumulates = true, .is_sink = true},
    {.kind = opcode::check, .arity = 3, .is_sink = true},
    {.kind = opcode::store, .arity = 1, .streams = true, .is_sink = true},
    {.kind = opcode::keep, .arity = 1, .is_sink = true},
    {.kind = opcode::recall},
    {.kind = opcode::scatter, .is_sink = true},
    {.kind = opcode::routine, .is_sink = true},
    {.kind = opcode::result, .is_sink = true},
};
static_assert(has_a_row_for_each(opcodes, opcode::result));

constexpr const opcode_traits& traits_of(opcode code) { return opcodes[static_cast<int>(code)]; }

constexpr bool uses_access(opcode code) { return opcodes[static_cast<int>(code)].streams; }

// How an access moves along the innermost loop.
enum class movement : std::uint8_t { fixed, contiguous, strided };

// How often a value changes in a kernel's loops.
enum class loop_level : std::uint8_t { uniform, row, element };

constexpr loop_level innermost(loop_level a, loop_level b) {
  return a == loop_level::element || b == loop_level::uniform ? a : b;
}

// Instructions are ordered by section. Section 0 runs once. Odd sections run once for each row, and each even one is a
// pass over the row's elements.
inline constexpr int uniform_section = 0;
constexpr bool is_row_section(int section) { return section % 2 == 1; }
constexpr bool is_pass(int section) { return section != uniform_section && section % 2 == 0; }

inline constexpr int max_arity = 6;
inline constexpr int all_ranks = -1;

struct instruction {
  opcode code = opcode::constant;
  dtype type{};
  loop_level level = loop_level::uniform;
  movement move = movement::fixed;
  const char* name = "";  // for `explain`
  hash_t tag = 0;         // of its operation or reducer, if it has one. A scatter without one overwrites.
  int arity = 0;
  int inputs[max_arity]{};  // the numbers of earlier instructions
  int section = 0;

  // Each of these is 0 for other opcodes.
  int access = 0;           // those that stream or accumulate: its number in the step
  std::uint64_t bits = 0;   // constant: its value. gemm: its operand_types.
  bool prefetches = false;  // load: this is the best place to fetch the next row
  int gather = 0;           // gather, gather_row: its number in the step
  int accumulator = 0;      // partial, accumulate: its number in the step
  int check = 0;            // check: its number in the step
  int scratch_row = 0;      // keep, recall
  dtype index_type{};       // scatter
  int ranks = 0;            // routine: how many a collective sends among, or `all_ranks`
};

// Of a gemm. Each is that of its sums, or a half float if those are float32. A narrow left has the type of the right.
struct operand_types {
  dtype left, right;

  static constexpr operand_types of(std::uint64_t bits) {
    return {.left = static_cast<dtype>(bits >> 8U), .right = static_cast<dtype>(bits & 0xFFU)};
  }
  [[nodiscard]] constexpr std::uint64_t bits() const {
    return static_cast<std::uint64_t>(left) << 8U | static_cast<std::uint64_t>(right);
  }
};

// What a kernel's code must provide for. The rest is not compiled.
namespace need {
inline constexpr unsigned segments = 1;      // a row has more than one loop
inline constexpr unsigned tails = 2;         // the innermost loop may not be a multiple of `widest_pack`
inline constexpr unsigned streaming = 4;     // the range may be too large for the caches
inline constexpr unsigned windows = 8;       // a gemm's left operand is 3 by 3 windows of many channels
inline constexpr unsigned staging = 16;      // a large range is loaded or stored with a stride along the innermost loop
inline constexpr unsigned short_rows = 32;   // there are many rows, and each would leave much of a pack empty
inline constexpr unsigned whole_packs = 64;  // the innermost loop may be as long as `common_pack`
}  // namespace need

inline constexpr index_t widest_pack = 16;  // lanes, on any instruction set
inline constexpr index_t common_pack = 8;   // the fewest, on those that are tuned for
inline constexpr index_t min_window_channels = 16;
inline constexpr index_t min_staged_elements = 4096;  // fewer would not repay the setting up of blocks
inline constexpr int max_staged_accesses = 32;        // of a kernel that needs staging or has short rows

struct kernel_ir {
  step_kind kind{};
  unsigned needs = 0;
  int accesses = 0;                    // in its loops
  int row_loops = 0, outer_loops = 0;  // the most that any of its steps has
  int first = 0, count = 0;            // its part of the program's instructions
  hash_t id = 0;
};

}  // namespace weft::detail::plan
