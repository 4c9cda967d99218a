// A graph as linked constants, for the passes that are ordinary constexpr code.
#pragma once

#include <cstdint>
#include <weft/core/dtype.hpp>
#include <weft/core/shape.hpp>
#include <weft/detail/ir/op_kind.hpp>

namespace weft::detail {

constexpr bool passes(unsigned differentiable, int input) {
  return ((differentiable >> static_cast<unsigned>(input < 31 ? input : 31)) & 1U) != 0;
}

// What a node or any of its ancestors does.
namespace trait {
inline constexpr unsigned timed = 1;  // depends on the step in which it runs
inline constexpr unsigned writes = 2;
inline constexpr unsigned checks = 4;
inline constexpr unsigned draws = 8;
inline constexpr unsigned needs_session = 16;  // reaches a placeholder or a variable
inline constexpr unsigned updates = 32;        // reaches a moving statistic that waits for an optimizer
inline constexpr unsigned defaults = 64;       // reaches a placeholder with a default
inline constexpr unsigned calls_host = 128;
inline constexpr unsigned joint = 256;  // reaches a collective, so all ranks must run it together
inline constexpr unsigned effects = writes | checks;
inline constexpr unsigned fresh = writes | draws | calls_host;
}  // namespace trait

// Variations on a role.
namespace option {
inline constexpr unsigned cheap = 1;          // map: may be repeated for every element of a broadcast
inline constexpr unsigned source = 2;         // a gradient may be taken with respect to it
inline constexpr unsigned earlier = 4;        // alias: `before`
inline constexpr unsigned silent = 8;         // alias: the effects that only the value reaches do not run
inline constexpr unsigned additive = 16;      // write, scatter: commutes with its like
inline constexpr unsigned per_axis = 32;      // reshape: no axis changes its size
inline constexpr unsigned initializer = 64;   // clock: draws ignore the stream and the step
inline constexpr unsigned checked = 128;      // slice: may lie outside a run-time extent
inline constexpr unsigned delegated = 256;    // write: done by its input, a loop
inline constexpr unsigned fresh = 512;        // call, loop: may give other values for the same operands
inline constexpr unsigned binds = 1024;       // call: gives `extent_argument` its value
inline constexpr unsigned parameter = 2048;   // placeholder: see stand_in.hpp
inline constexpr unsigned site = 4096;        // random_key: only says where in the program it is
inline constexpr unsigned at_least = 8192;    // reshape: the axis needs `least_length` elements
inline constexpr unsigned early = 16384;      // map: runs right after its last input, and so frees what it reads
inline constexpr unsigned arrives = 32768;    // routine: no step, but its first input's memory once the second is made
inline constexpr unsigned selects = 65536;    // map: each element is that of one of its inputs
inline constexpr unsigned vouched = 131072;   // alias: its second input, a check, runs wherever the value is needed
inline constexpr unsigned safe = 262144;      // call: a loop that cannot fail
inline constexpr unsigned in_place = 524288;  // call: a loop that reads each row of an operand before it writes that
}  // namespace option

// What a float node is made of. Literals that have met no tensor are floats only for now: a cast can still give them
// their type, and must not take them through float if that rounds them. A node is the greatest of its inputs.
enum class made_of : std::uint8_t { exact_literals, rounded_reals, rounded_integers, tensors };

struct node_info;

struct variable_info {
  const char* name;
  hash_t name_id;
  hash_t id;  // of the whole declaration
  dtype type;
  const shape_value* shape;
  const node_info* initializer;
  bool trainable;
  bool local;
};

struct operation {
  op_kind kind;
  const char* name;
  hash_t tag = hash_text(name);  // program-wide: the name and every attribute
  unsigned options = 0;
  unsigned traits = 0;
  unsigned differentiable = 0;  // a bit for each input; the last stands for all the rest
  const char* label = "";       // the user's name for the node, or a check's message
  const variable_info* variable = nullptr;
  int axis = 0;              // that it works along; the first, if there are several
  int end_axis = 0;          // reduce: one past the last
  index_t stride = 0;        // slice, window
  index_t dilation = 0;      // window
  index_t least_length = 0;  // reshape with option::at_least
  int sequence_step = 0;     // effect_token: from 1 in a sequence
  int value_operands = 0;    // call, loop: how many of its inputs it reads
  int ranks = 0;             // a collective: how many it sends among
  std::uint64_t bits = 0;    // of the element that it makes from nothing: a constant's, or a reduction's of no elements
  std::uint64_t permutation = 0;  // transpose
  hash_t key = 0;                 // what a rewrite knows it by
  extent extent_argument{};       // the extent that it names: a slice's start, a loop's length, what a `take` binds
  const operation* combine = nullptr;        // additive write or scatter: the map of old and new
  int level = 0;                             // let, loop: a number above that of every one in its body
  const shape_value* sizes = nullptr;        // the extents that it names, if there are several
  const shape_value* starts = nullptr;       // interior_pad: where the first element goes
  const shape_value* strides = nullptr;      // interior_pad
  made_of source = made_of::exact_literals;  // constant
  dtype saved_as = dtype::nothing;           // an initializer: the type of its variable in checkpoints, if that differs
  const node_info* subject = nullptr;        // random_key: the node that it is named after
};

// A node's weight is a guess for the size of tables. It is its size as a tree, up to this. Sharing makes that explode,
// so beyond it the weight only grows with the edges along the heaviest path.
inline constexpr int most_tree_weight = 4096;

struct node_info {
  hash_t id;
  const operation* op;
  op_kind kind;
  dtype type;
  const shape_value* shape;
  hash_t shape_id;
  bool empty;  // has no elements whatever the run-time extents are
  int arity;
  const node_info* const* inputs;
  unsigned traits;
  int level;
  int weight;
  made_of source = made_of::tensors;
};

// A loop's gradient runs only if it is needed, but may then fail a check of its own.
constexpr bool may_fail(const node_info& node) {
  return is_check(node.kind) ? (node.op->options & option::safe) == 0
                             : node.kind == op_kind::loop && (node.op->traits & trait::checks) != 0;
}

constexpr bool has_default(const node_info& node) { return (node.op->traits & trait::defaults) != 0; }

}  // namespace weft::detail
