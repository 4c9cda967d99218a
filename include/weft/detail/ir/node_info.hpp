// The graph IR: nodes as linked constants, for the passes that are ordinary constexpr code.
#pragma once

#include <cstdint>
#include <weft/core/dtype.hpp>
#include <weft/core/shape.hpp>
#include <weft/detail/ir/op_kind.hpp>

namespace weft::detail {

// Whether a gradient flows to this input, given operation::differentiable.
constexpr bool is_differentiable(unsigned differentiable, int input) {
  return ((differentiable >> static_cast<unsigned>(input < 31 ? input : 31)) & 1U) != 0;
}

// Bits that a node inherits: it has those of its operation and of all its ancestors. A search skips whole subgraphs
// that lack the bit it is after. The values are hashed into node ids.
namespace trait {
inline constexpr unsigned uses_token = 1;           // depends on an effect token, and so on when it runs
inline constexpr unsigned writes = 2;               // to a variable
inline constexpr unsigned checks = 4;               // may fail at run time
inline constexpr unsigned draws = 8;                // random numbers
inline constexpr unsigned needs_session = 16;       // reaches a placeholder or a variable
inline constexpr unsigned has_pending_update = 32;  // reaches a moving statistic that waits for an optimizer
inline constexpr unsigned has_default = 64;         // reaches a placeholder with a default
inline constexpr unsigned calls_host = 128;
inline constexpr unsigned calls_collective = 256;  // so all ranks must run it together
inline constexpr unsigned has_gaps = 512;          // reaches a loop's residual that only some iterations computed
inline constexpr unsigned recomputes = 1024;       // reaches a node that `recompute` has added
inline constexpr unsigned effects = writes | checks;
inline constexpr unsigned keeps_to_branches = effects | has_gaps;  // must not be evaluated unless its branch is taken
inline constexpr unsigned impure = writes | draws | calls_host;    // running it twice is not running it once
}  // namespace trait

// Bits that vary one operation of the op kinds named. They are not inherited. The values are hashed into node ids.
namespace option {
inline constexpr unsigned cheap = 1;                 // map: may be repeated for every element of a broadcast
inline constexpr unsigned gradient_source = 2;       // any: a gradient may be taken with respect to it
inline constexpr unsigned before = 4;                // alias: made by weft::before
inline constexpr unsigned drops_effects = 8;         // alias: the effects that only the value reaches do not run
inline constexpr unsigned additive = 16;             // write, scatter: commutes with other additive writes
inline constexpr unsigned keeps_sizes = 32;          // reshape: no axis changes its size
inline constexpr unsigned initializer = 64;          // effect_token: draws ignore the stream and the step
inline constexpr unsigned bounds_checked = 128;      // slice: may lie outside a run-time extent
inline constexpr unsigned done_by_loop = 256;        // write: its input, a loop, does the writing
inline constexpr unsigned impure = 512;              // call, loop: may give other values for the same operands
inline constexpr unsigned binds_extent = 1024;       // call: gives `named_extent` its value
inline constexpr unsigned parameter = 2048;          // placeholder: see graph/detail/parameter.hpp
inline constexpr unsigned site_only = 4096;          // random_key: only says where in the program it is
inline constexpr unsigned checks_min_length = 8192;  // reshape: the axis needs `min_length` elements
inline constexpr unsigned runs_early = 16384;        // map: runs right after its last input, and so frees what it reads
inline constexpr unsigned async_done = 32768;        // routine: has no step; it is input 0, once input 1 is done
inline constexpr unsigned selects = 65536;           // map: each element is that of one of its inputs
inline constexpr unsigned carries_check =
    131072;                                      // alias: its second input, a check, runs wherever the value is needed
inline constexpr unsigned cannot_fail = 262144;  // call: a loop with effects, none of which can fail
inline constexpr unsigned in_place = 524288;     // call: a loop that reads each row of an operand before it writes that
inline constexpr unsigned strided = 1048576;     // routine: reads views of its operands in place
inline constexpr unsigned multiplies = 2097152;  // routine: costs as much as a gemm, so is not worth computing again
inline constexpr unsigned starts_as_zeros = 4194304;  // an initializer: its variable has that value without being run
inline constexpr unsigned barrier =
    8388608;  // routine: copies input 0, after those other inputs that are needed anyway
}  // namespace option

// What a float32 node is computed from. Literals that have met no tensor are float32 only provisionally: a later cast
// can still give them their type, and must not take them through float32 if that rounds them.
enum class made_of : std::uint8_t {
  exact_literals,    // only literals that float32 holds exactly
  rounded_reals,     // only literals, of which float32 rounds some, but no integer
  rounded_integers,  // only literals, among them an integer that float32 rounds
  tensors,           // anything else
};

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

// What a node does, apart from its inputs, element type and shape. An operation type gives it from describe().
struct operation {
  op_kind kind;
  const char* name;
  hash_t tag = hash_text(name);  // program-wide: the name and every attribute
  unsigned options = 0;          // of namespace option
  unsigned traits = 0;           // of namespace trait
  unsigned differentiable = 0;   // a bit for each input; the last stands for all the rest
  const char* label = "";        // the user's name for the node, or a check's message
  const variable_info* variable = nullptr;
  int axis = 0;                   // that it works along; the first, if there are several
  int end_axis = 0;               // reduce: one past the last
  index_t stride = 0;             // slice, window
  index_t dilation = 0;           // window
  index_t min_length = 0;         // reshape with option::checks_min_length
  int sequence_step = 0;          // effect_token: from 1 in a sequence
  int value_operands = 0;         // call, loop: how many of its inputs it reads
  int batched_operands = 0;       // routine: see graph/detail/routine.hpp
  int result = 0;                 // routine: which of its results the node is
  int ranks = 0;                  // a collective: how many it sends among
  std::uint64_t bits = 0;         // to_bits of a constant's value, or of a reduction's identity
  std::uint64_t permutation = 0;  // transpose
  hash_t key = 0;                 // what a search or a rewrite recognizes it by
  extent named_extent{};          // the extent that it names: a slice's start, a loop's length, what a `take` binds
  const operation* to_apply =
      nullptr;                         // what its kernel applies: a reducer, a routine, or the map of an additive write
  int level = 0;                       // let, loop: a number above that of every one in its body
  const shape_value* sizes = nullptr;  // the extents that it names, if there are several
  const shape_value* starts = nullptr;       // interior_pad: where the first element goes
  const shape_value* strides = nullptr;      // interior_pad
  made_of source = made_of::exact_literals;  // constant
  dtype saved_as = dtype::nothing;           // an initializer: the type of its variable in checkpoints, if that differs
  const shape_value* quantizes = nullptr;    // an initializer: the shape of the matrix whose blocks it gives
  const node_info* subject = nullptr;        // random_key: the node that it is named after
  bool converts = false;                     // map: is a cast
};

// A node's weight estimates the size of its graph, and so the capacity that a pass's results need. Up to this, it is
// the graph's size as a tree. Sharing makes that explode, so beyond it the weight only grows along the heaviest path.
inline constexpr int max_tree_weight = 4096;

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
  unsigned traits;  // of its operation and all its ancestors
  int level;        // the highest of its operation and all its ancestors
  int weight;
  made_of source = made_of::tensors;
};

// A loop's gradient runs only if it is needed, but may then fail one of its checks.
constexpr bool may_fail(const node_info& node) {
  return is_check(node.kind) ? (node.op->options & option::cannot_fail) == 0
                             : node.kind == op_kind::loop && (node.op->traits & trait::checks) != 0;
}

// A cast from a half float to float32, which is exact.
constexpr bool is_widening(const node_info& node) {
  return node.op->converts && node.type == dtype::float32 && is_half(node.inputs[0]->type);
}

constexpr bool has_default(const node_info& node) { return (node.op->traits & trait::has_default) != 0; }

}  // namespace weft::detail
