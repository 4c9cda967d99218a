// The primitives that every graph is made of.
#pragma once

#include <cstdint>
#include <weft/detail/support/enum_table.hpp>

namespace weft::detail {

// An effect token, as the first input, places a node in time: see docs/architecture.md.
enum class op_kind : std::uint8_t {
  placeholder,
  constant,
  iota,          // each element is its own row-major position
  extent_value,  // a run-time extent as a scalar
  random_key,    // (token)
  read,          // (token)
  write,         // (token, value)
  scatter,       // (token, indices, rows) into a variable
  check,         // (token, condition, left, right)
  call,          // (token, operands...): a step that the session runs itself, and that may fail
  loop,          // (token, operands...): a loop without effects. One with effects is a call.
  effect_token,  // (), or (token, previous step) for a step of a sequence
  group,         // (anything...)
  alias,         // (value, anything...): the value, with the effects of all inputs
  depend,        // an alias whose other inputs also run before the value's effects
  cond,          // (predicate, if true, if false)
  map,
  reshape,
  transpose,
  broadcast,
  slice,
  window,  // an axis as overlapping runs of its elements
  concat,
  interior_pad,  // the opposite of slicing every axis: zeros around and between the elements
  reduce,
  contract,     // (left, right), with equal batch axes
  gather,       // (table, indices)
  scatter_sum,  // (indices, rows) into zeros
  routine,
  result,  // (loop): one of its values
};

// How many sizes a routine may have beyond its usual four.
inline constexpr int max_routine_extents = 6;

inline constexpr int max_routine_results = 3;

// The rank of the operands of a routine with option::strided.
inline constexpr int strided_rank = 5;

struct op_kind_traits {
  op_kind kind;
  bool is_leaf = false;       // has a value, and no input but a token
  bool is_generated = false;  // a leaf that a kernel makes without reading memory
  bool takes_token = false;
  bool is_effect = false;
  bool derives_value = false;         // its value follows from those of its inputs
  bool computes = false;              // and is a new one, where an alias or a cond passes one on
  bool rearranges = false;            // its elements are its operands', or zeros
  bool is_index_map = false;          // and a strided view of its one operand gives them
  bool takes_whole_operands = false;  // reads them from memory, in an order of its own
};

inline constexpr op_kind_traits op_kinds[] = {
    {.kind = op_kind::placeholder, .is_leaf = true},
    {.kind = op_kind::constant, .is_leaf = true, .is_generated = true},
    {.kind = op_kind::iota, .is_leaf = true, .is_generated = true},
    {.kind = op_kind::extent_value, .is_leaf = true, .is_generated = true},
    {.kind = op_kind::random_key, .is_leaf = true, .takes_token = true},
    {.kind = op_kind::read, .is_leaf = true, .takes_token = true},
    {.kind = op_kind::write, .takes_token = true, .is_effect = true},
    {.kind = op_kind::scatter, .takes_token = true, .is_effect = true, .takes_whole_operands = true},
    {.kind = op_kind::check, .takes_token = true, .is_effect = true},
    {.kind = op_kind::call, .takes_token = true, .is_effect = true, .takes_whole_operands = true},
    {.kind = op_kind::loop, .takes_token = true, .takes_whole_operands = true},
    {.kind = op_kind::effect_token},
    {.kind = op_kind::group},
    {.kind = op_kind::alias, .derives_value = true},
    {.kind = op_kind::depend, .derives_value = true},
    {.kind = op_kind::cond, .derives_value = true},
    {.kind = op_kind::map, .derives_value = true, .computes = true},
    {.kind = op_kind::reshape, .derives_value = true, .computes = true, .rearranges = true, .is_index_map = true},
    {.kind = op_kind::transpose, .derives_value = true, .computes = true, .rearranges = true, .is_index_map = true},
    {.kind = op_kind::broadcast, .derives_value = true, .computes = true, .rearranges = true, .is_index_map = true},
    {.kind = op_kind::slice, .derives_value = true, .computes = true, .rearranges = true, .is_index_map = true},
    {.kind = op_kind::window, .derives_value = true, .computes = true, .rearranges = true, .is_index_map = true},
    {.kind = op_kind::concat, .derives_value = true, .computes = true, .rearranges = true},
    {.kind = op_kind::interior_pad, .derives_value = true, .computes = true, .rearranges = true},
    {.kind = op_kind::reduce, .derives_value = true, .computes = true},
    {.kind = op_kind::contract, .derives_value = true, .computes = true, .takes_whole_operands = true},
    {.kind = op_kind::gather, .derives_value = true, .computes = true, .takes_whole_operands = true},
    {.kind = op_kind::scatter_sum, .derives_value = true, .computes = true, .takes_whole_operands = true},
    {.kind = op_kind::routine, .derives_value = true, .computes = true, .takes_whole_operands = true},
    {.kind = op_kind::result, .derives_value = true, .computes = true, .takes_whole_operands = true},
};
static_assert(has_a_row_for_each(op_kinds, op_kind::result));

constexpr const op_kind_traits& traits_of(op_kind kind) { return op_kinds[static_cast<int>(kind)]; }

constexpr bool is_index_map(op_kind kind) { return op_kinds[static_cast<int>(kind)].is_index_map; }
constexpr bool is_effect(op_kind kind) { return op_kinds[static_cast<int>(kind)].is_effect; }
constexpr bool is_write(op_kind kind) { return kind == op_kind::write || kind == op_kind::scatter; }
constexpr bool is_check(op_kind kind) { return kind == op_kind::check || kind == op_kind::call; }

// The inputs [first_value_input, arity) are values.
constexpr int first_value_input(op_kind kind) { return op_kinds[static_cast<int>(kind)].takes_token ? 1 : 0; }

}  // namespace weft::detail
