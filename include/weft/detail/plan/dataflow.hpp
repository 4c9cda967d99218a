// The graph that is scheduled and fused. It has no aliases, effect tokens or index maps: edges carry views, and each
// version of a variable is a node of its own.
#pragma once

#include <initializer_list>
#include <weft/detail/plan/step_sizes.hpp>
#include <weft/detail/plan/tables.hpp>
#include <weft/detail/plan/view.hpp>

namespace weft::detail::plan {

enum class node_kind : std::uint8_t {
  constant,
  source,      // memory that the session provides, or a version of a variable
  allocation,  // memory that its dependencies fill
  copy,
  map,
  gather,  // (table, indices)
  reduce,
  gemm,
  check,
  store,
  scatter,  // (indices, rows)
  routine,  // works on whole arrays, on the back end
  call,     // the same, in the session
};

struct node_kind_traits {
  node_kind kind;
  bool is_computed = false;   // a step makes it
  bool is_opaque = false;     // reads its operands from memory in its own way, and not in a kernel's loops
  bool stands_alone = false;  // is a kernel by itself
};

// Code that runs for each node indexes this itself, because a call costs compile time.
inline constexpr node_kind_traits node_kinds[] = {
    {.kind = node_kind::constant},
    {.kind = node_kind::source},
    {.kind = node_kind::allocation},
    {.kind = node_kind::copy, .is_computed = true},
    {.kind = node_kind::map, .is_computed = true},
    {.kind = node_kind::gather, .is_computed = true},
    {.kind = node_kind::reduce, .is_computed = true},
    {.kind = node_kind::gemm, .is_computed = true, .is_opaque = true},
    {.kind = node_kind::check, .is_computed = true},
    {.kind = node_kind::store, .is_computed = true},
    {.kind = node_kind::scatter, .is_computed = true, .is_opaque = true, .stands_alone = true},
    {.kind = node_kind::routine, .is_computed = true, .is_opaque = true, .stands_alone = true},
    {.kind = node_kind::call, .is_computed = true, .is_opaque = true, .stands_alone = true},
};
static_assert(has_a_row_for_each(node_kinds, node_kind::call));

constexpr bool is_computed(node_kind kind) { return node_kinds[static_cast<int>(kind)].is_computed; }
constexpr bool is_opaque(node_kind kind) { return node_kinds[static_cast<int>(kind)].is_opaque; }
constexpr bool stands_alone(node_kind kind) { return node_kinds[static_cast<int>(kind)].stands_alone; }

struct edge {
  node_id node = no_node;
  view_id view = contiguous;
};

// From [outer, length, inner] to [outer, inner].
struct reduction_shape {
  size outer, length, inner;
};

// The operation of nodes that only move elements.
inline constexpr operation copying{.kind = op_kind::map, .name = "copy", .tag = 0};

// Its lists are in dataflow::lists.
struct node {
  node_kind kind;
  dtype type;
  const operation* op = &copying;
  size count;  // of its result
  size range;  // that it iterates over
  guard_id guard = always;
  buffer_id buffer = no_buffer;  // where its result is, or where it stores
  int first_edge = 0;
  int arity = 0;
  view_id store_view = contiguous;   // store: of the buffer
  int geometry = none;               // its position in the dataflow's table for its kind
  int boundaries = none;             // in dataflow::boundary_sets: where its loops must divide
  int dependencies = none;           // a list of nodes, besides its inputs, that must have finished
  node_id overwritten_by = no_node;  // a version of a variable: the next store to it
  node_id runs_next = no_node;       // is scheduled right after it
  int effect = none;                 // a write, a check, or a call that may fail: its node in the user's graph
  int results = none;                // routine or call: a list of the allocations that it fills, last first
  int delegated_writes = none;       // a loop: a list, in dataflow::write_lists, of the graph's nodes for its writes

  [[nodiscard]] constexpr bool may_fail() const {
    return kind == node_kind::check || (kind == node_kind::call && effect != none);
  }
};

// Many short lists of nodes in one table. A list is the index of its head, or `none`.
class node_lists {
 public:
  struct cell {
    node_id node;
    int next;
  };

  constexpr void prepend(int& list, node_id n) { list = cells_.push({n, list}); }
  constexpr cell operator[](int list) const { return cells_[list]; }

 private:
  constexpr_vector<cell> cells_;
};

// A `take` gives a run-time extent its value.
struct binding {
  const symbol* dim;
  node_id node;
  extent limit;  // of the axis that it is taken from; no_bound if that is unknown
};

struct dataflow {
  constexpr_vector<node> nodes;
  constexpr_vector<edge> edges;
  node_lists lists;
  list_pool write_lists;
  view_table views;
  constexpr_vector<boundary_set> boundary_sets;
  constexpr_vector<guard_on<node_id>> guards;
  constexpr_vector<binding> bindings;

  // The geometries of the kinds that have one.
  constexpr_vector<reduction_shape> reductions;
  constexpr_vector<gemm_shape<size>> gemms;
  constexpr_vector<gather_axis<size>> gathers;
  constexpr_vector<scatter_shape<size>> scatters;
  constexpr_vector<routine_shape<size>> routines;  // also of collectives, which are calls
  constexpr_vector<int> first_routine_stride;      // of each of them
  constexpr_vector<size> routine_strides;          // of strided operands, from the outermost axis on

  // The roots of the schedule.
  constexpr_vector<node_id> checks;
  constexpr_vector<node_id> sinks;  // stores to variables, and results

  constexpr_vector<buffer> buffers;
  constexpr_vector<placeholder_entry> placeholders;
  constexpr_vector<draw_entry> draws;
  constexpr_vector<size> extents;  // that are used as values
  constexpr_vector<constraint> constraints;

  constexpr node_id add(node added, const edge* inputs, int arity) {
    added.first_edge = edges.append(inputs, arity);
    added.arity = arity;
    return node_id{nodes.push(added)};
  }

  constexpr node_id add(node added, std::initializer_list<edge> inputs) {
    return add(added, inputs.begin(), static_cast<int>(inputs.size()));
  }

  constexpr buffer_id add_temporary(dtype type, size count) {
    return buffer_id{buffers.push({.where = storage::arena, .type = type, .index = 0, .count = count})};
  }

  constexpr void run_after(node_id later, node_id earlier) {
    if (later != no_node && earlier != no_node) lists.prepend(nodes[later].dependencies, earlier);
  }
};

// Of the nodes with an effect, those that are no check write a variable.
constexpr bool writes_variable(const node& n) {
  return n.kind == node_kind::call ? n.delegated_writes != none : n.effect != none && n.kind != node_kind::check;
}

}  // namespace weft::detail::plan
