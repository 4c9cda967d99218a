// What the planner hands to a back end and to the session.
#pragma once

#include <cstdint>
#include <weft/detail/ir/branches.hpp>
#include <weft/detail/ir/node_info.hpp>
#include <weft/detail/plan/size.hpp>
#include <weft/detail/support/enum_table.hpp>

namespace weft::detail::plan {

enum class storage : std::uint8_t {
  arena,
  feed,      // index: of the placeholder
  output,    // index: of the fetch
  variable,  // index: of the variable
  extent,    // index: of the size
  key,       // index: of the draw
  position,  // no memory: an element is its own offset
};

struct buffer {
  storage where;
  dtype type;
  int index;
  size count;
};

struct placeholder_entry {
  hash_t id;
  const char* name;
};

struct variable_entry {
  const char* name;
  hash_t id;
  dtype type;
  const shape_value* shape;
  bool local;
  dtype saved_as;  // `nothing` unless it differs
};

struct draw_entry {
  const char* name;
  hash_t path;
  bool initializer;
  bool is_site;  // a loop's: only says where in the program it is
};

// A relation between run-time extents that each run checks first.
struct constraint {
  const char* operation = nullptr;
  const char* message = nullptr;
  extent left{};
  extent right{};
  bool at_most = false;
};

struct check_entry {
  const char* operation;
  const char* message;
};

// If the check fails, the variable gets back the value that it had before the step.
struct undo_entry {
  int check;
  int step;
  int variable;
};

enum class direction : std::uint8_t { read, write, update };

struct access {
  int buffer;
  direction way;
  bool in_step;      // touches element i in iteration i alone
  int first_offset;  // the offset is a sum of sizes
  int offsets;
};

enum class step_kind : std::uint8_t {
  elements,   // any part of the range may run on its own
  rows,       // whole rows
  long_rows,  // rows that are reduced in pieces
  columns,    // rows that are reduced across
  gemm,       // a matrix product and its epilogue
  scatter,
  routine,  // its accesses are the operands, then the results
  call,     // the same, then the variables that it writes; run by the session
};

struct step_kind_traits {
  step_kind kind;
  bool has_loops = false;           // its instructions run in a loop nest
  bool accumulates = false;         // its reductions are finished only after the loops
  bool takes_whole_arrays = false;  // its accesses are whole buffers
};

inline constexpr step_kind_traits step_kinds[] = {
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

// One kernel launch. Its sizes, from first_size: the length of each loop, innermost first; then each loop access's
// stride in each loop. The sizes from first_parameter are its instructions'; those from first_geometry its kind's.
struct step {
  step_kind kind;
  bool whole_rows;
  int ir;
  int guard;
  int first_access;
  int loop_accesses;
  int accesses;
  int first_size;
  int loops;
  int row_loops;  // how many of the loops lie within a row
  int first_parameter;
  int first_geometry;
  int first_check;
};

enum class opcode : std::uint8_t {
  constant,    // tag: the bits
  load,        // slot: the access; parameter: 1 where the next row is best fetched
  position,    // slot: the access
  gemm,        // the matrix product's tile
  map,         // tag: the operation
  gather,      // slot: the table's access; parameter: its axis and stride
  gather_row,  // the same, with one index for the whole pack
  reduce,      // tag: the reducer; the result is the row's
  partial,     // as reduce, for a piece of a long row. slot: the result's access; parameter: the accumulator
  accumulate,  // as partial, across rows
  check,       // slot: its number in the step
  store,       // slot: the access
  keep,        // slot: a row of scratch memory, for a later pass
  recall,
  scatter,  // tag: the combining operation, or 0
  routine,  // tag: the routine or the call; parameter: the ranks that a collective sends among, or `all_ranks`
  result,   // tag: which of its values a loop gives
};

struct opcode_traits {
  opcode kind;
  bool streams = false;      // its access moves with the loops
  bool is_reloaded = false;  // a later pass runs it again, rather than keep its value
  bool is_reduction = false;
  bool accumulates = false;  // a reduction that is finished only after the loops
  bool is_sink = false;      // it has no value for other instructions
};

inline constexpr opcode_traits opcodes[] = {
    {.kind = opcode::constant, .is_reloaded = true},
    {.kind = opcode::load, .streams = true, .is_reloaded = true},
    {.kind = opcode::position, .streams = true, .is_reloaded = true},
    {.kind = opcode::gemm, .is_reloaded = true},
    {.kind = opcode::map},
    {.kind = opcode::gather, .streams = true},
    {.kind = opcode::gather_row, .streams = true},
    {.kind = opcode::reduce, .is_reduction = true},
    {.kind = opcode::partial, .is_reduction = true, .accumulates = true, .is_sink = true},
    {.kind = opcode::accumulate, .is_reduction = true, .accumulates = true, .is_sink = true},
    {.kind = opcode::check, .is_sink = true},
    {.kind = opcode::store, .streams = true, .is_sink = true},
    {.kind = opcode::keep, .is_sink = true},
    {.kind = opcode::recall},
    {.kind = opcode::scatter, .is_sink = true},
    {.kind = opcode::routine, .is_sink = true},
    {.kind = opcode::result, .is_sink = true},
};
static_assert(has_a_row_for_each(opcodes, opcode::result));

constexpr const opcode_traits& traits_of(opcode code) { return opcodes[static_cast<int>(code)]; }

constexpr bool uses_access(opcode code) {
  return code == opcode::load || code == opcode::position || code == opcode::gather || code == opcode::gather_row ||
         code == opcode::store;
}

// How an access moves along the innermost loop.
enum class movement : std::uint8_t { fixed, contiguous, strided };

inline constexpr int max_arity = 6;
inline constexpr int all_ranks = -1;

// Section 0 runs once. Odd sections run once for each row, and each even one is a pass over the row's elements.
struct instruction {
  opcode code{};
  dtype type{};
  movement move{};
  int section{};
  int slot{};
  int parameter{};
  hash_t tag{};
  const char* name{};
  int arity{};
  int in[max_arity]{};
  int access = 0;
  int ranks = 0;
};

// What a kernel's code must provide for. The rest is not compiled.
namespace need {
inline constexpr unsigned segments = 1;   // a row has more than one loop
inline constexpr unsigned tails = 2;      // the innermost loop may not be a multiple of `widest_pack`
inline constexpr unsigned streaming = 4;  // the range may be too large for the caches
inline constexpr unsigned windows = 8;    // a product's left operand is 3 by 3 windows of many channels
}  // namespace need

inline constexpr index_t widest_pack = 16;
inline constexpr index_t fewest_window_channels = 16;

// A kernel without node names or sizes, so that equal layers share it.
struct kernel_ir {
  step_kind kind;
  unsigned needs;
  int accesses;
  int row_loops, outer_loops;  // the most, of the steps that share it
  int first;
  int count;
  hash_t id;
};

}  // namespace weft::detail::plan
