// The graph that is scheduled and fused. It has no aliases, clocks or index maps: edges carry views, and each state of
// a variable is a node of its own.
#pragma once

#include <initializer_list>
#include <weft/detail/plan/tables.hpp>
#include <weft/detail/plan/view.hpp>

namespace weft::detail::plan {

enum class node_kind : std::uint8_t {
  constant,
  source,    // memory that is given, or a state of a variable
  assembly,  // memory that stores fill
  copy,
  map,
  gather,
  reduce,
  contract,
  check,
  store,
  scatter,
  routine,  // works on whole arrays, on the back end
  call,     // the same, in the session
};

constexpr bool is_computed(node_kind kind) { return kind >= node_kind::copy; }

// Whether it is a kernel by itself.
constexpr bool stands_alone(node_kind kind) { return kind >= node_kind::scatter; }
constexpr bool is_opaque(node_kind kind) { return kind == node_kind::contract || stands_alone(kind); }

struct edge {
  int node = none;
  int view = contiguous;
};

// reduce: [outer, length, inner] to [outer, inner]. contract: [outer, rows, length] by [outer, length, inner].
// gather and scatter: between [outer, length, inner] and [outer, rows, inner].
struct geometry {
  size outer, length, inner, rows;
};

struct node {
  node_kind kind;
  dtype type;
  const operation* op;
  size count;  // of its result
  size range;  // that it iterates over
  int guard = always;
  int buffer = none;  // where its result is, or where it stores
  int first_edge = 0;
  int arity = 0;
  int target = contiguous;  // store: the view of the buffer
  int shape = none;         // its geometry
  int cuts = none;
  int after = none;        // a list of nodes that must have finished
  int replaced_by = none;  // a state of a variable: the next store to it
  int origin = none;       // an effect: the graph's node
  int results = none;      // routine or call: a list of the assemblies that it fills, last first
  int follower = none;     // runs right after it
  int overwrites = none;   // call: a list of the graph's nodes for the writes of a loop

  [[nodiscard]] constexpr bool may_fail() const {
    return kind == node_kind::check || (kind == node_kind::call && origin != none);
  }
};

struct binding {
  const symbol* dim;
  int node;
};

struct dataflow {
  constexpr_vector<node> nodes;
  constexpr_vector<edge> edges;
  constexpr_vector<geometry> geometries;
  constexpr_vector<cut_set> cut_sets;
  list_pool lists;
  view_table views;
  constexpr_vector<int> checks;
  constexpr_vector<int> sinks;  // stores to variables, and results

  constexpr_vector<buffer> buffers;
  constexpr_vector<placeholder_entry> placeholders;
  constexpr_vector<draw_entry> draws;
  constexpr_vector<size> extents;  // that are used as values
  constexpr_vector<constraint> constraints;
  constexpr_vector<binding> bindings;
  constexpr_vector<guard> guards;  // their predicates are nodes

  constexpr int add(node made, const edge* inputs, int arity) {
    made.first_edge = edges.append(inputs, arity);
    made.arity = arity;
    return nodes.push(made);
  }

  constexpr int add(node made, std::initializer_list<edge> inputs) {
    return add(made, inputs.begin(), static_cast<int>(inputs.size()));
  }

  constexpr void run_after(int later, int earlier) {
    if (later != none && earlier != none) lists.prepend(nodes[later].after, earlier);
  }

  [[nodiscard]] constexpr bool writes_variable(const node& n) const {
    if (n.kind >= node_kind::routine) return n.overwrites != none;
    return n.kind >= node_kind::store && buffers[n.buffer].where == storage::variable;
  }
};

}  // namespace weft::detail::plan
