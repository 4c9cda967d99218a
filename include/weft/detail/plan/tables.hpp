// The entries of a plan's tables: what the planner hands to a back end and to the session.
#pragma once

#include <cstdint>
#include <weft/detail/ir/node_info.hpp>
#include <weft/detail/plan/ids.hpp>
#include <weft/detail/plan/kernel_ir.hpp>
#include <weft/detail/plan/size.hpp>

namespace weft::detail::plan {

enum class storage : std::uint8_t {
  arena,     // a temporary
  feed,      // one of the placeholders
  output,    // one of the fetches
  variable,  // one of the variables
  extent,    // one of the sizes, as a scalar
  key,       // the random key of one of the draws
  position,  // no memory: an element is its own offset
};

struct buffer {
  storage where;
  dtype type;
  int index;   // which one, or 0
  size count;  // of elements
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
  dtype saved_as;                // `nothing` unless it differs
  const shape_value* quantizes;  // the shape of the matrix, if a layer holds the blocks of one
  bool starts_as_zeros;          // and so needs no initializer

  [[nodiscard]] constexpr index_t bytes() const { return bound_of(shape->count()) * size_of(type); }

  static constexpr variable_entry of(const variable_info& info) {
    const operation& initializer = *info.initializer->op;
    return {.name = info.name,
            .id = info.id,
            .type = info.type,
            .shape = info.shape,
            .local = info.local,
            .saved_as = initializer.saved_as,
            .quantizes = initializer.quantizes,
            .starts_as_zeros = (initializer.options & option::starts_as_zeros) != 0};
  }
};

// A node that draws random numbers.
struct draw_entry {
  const char* name;
  hash_t path;       // of the steps of the sequences around it
  bool initializer;  // its key ignores the stream and the step
  bool is_site;      // a loop's: only says where in the program it is
};

// A relation between run-time extents that each run checks first: left == right, or left <= right.
struct constraint {
  const char* operation = nullptr;
  const char* message = nullptr;
  extent left{};
  extent right{};
  bool at_most = false;
};

// As `guard`, for one way of naming the predicate's value.
template <class Predicate> struct guard_on {
  guard_id parent;
  Predicate predicate;
  bool taken;
  guard_id otherwise;
};

using guard_entry = guard_on<buffer_id>;

struct check_entry {
  const char* operation;
  const char* message;
};

// If the check fails, the variable gets back the value that it had before the step.
struct undo_entry {
  int check;
  step_id step;
  int variable;
};

enum class direction : std::uint8_t { read, write, update };

// One step's use of a buffer.
struct access {
  buffer_id buffer;
  plan::direction direction;
  bool is_pointwise;  // touches element i in iteration i alone
  int first_offset;   // it starts at the sum of `offsets` sizes
  int offsets;
};

// One kernel launch. step_sizes.hpp reads its sizes.
struct step {
  step_kind kind{};
  bool whole_rows = false;  // some instruction needs a whole row
  kernel_ir_id ir{};
  guard_id guard{};
  int first_access = 0;
  int loop_accesses = 0;  // the first so many of its accesses have a stride in each loop
  int accesses = 0;
  int loops = 0;
  int row_loops = 0;        // how many of the loops, from the innermost, lie within a row
  int first_size = 0;       // the lengths of its loops, and then the strides
  int first_parameter = 0;  // the axes that its gathers index
  int first_geometry = 0;   // the shape that its kind has
  int first_check = 0;
  int batched_operands = 0;  // of a routine that can run in tiles
  int strided_operands = 0;  // of a routine: all or none
  unsigned results = 0;      // of a routine: a bit for each that is wanted. Their accesses follow the operands'.
};

}  // namespace weft::detail::plan
