// What each node of the user's graph has become in the dataflow graph, for the parts of the fifth pass to share.
#pragma once

#include <weft/detail/plan/effect_order.hpp>
#include <weft/detail/plan/liveness.hpp>
#include <weft/detail/plan/primitives.hpp>

namespace weft::detail::plan {

class lowered_graph {
 public:
  const flat_graph& graph;
  const effect_order& order;
  size_table& sizes;
  dataflow& flow;
  primitive_builder build;

  constexpr_vector<edge> values;         // of each node. One that is dead or empty has no_node.
  constexpr_vector<node_id> effects;     // of each node: the store, check or call that performs it
  constexpr_vector<int> layer_operands;  // the placeholders that stand for a layer of a variable

  constexpr lowered_graph(const flat_graph& source, const effect_order& ordered, const int* canonical,
                          const shape_id* shapes, size_table& size_entries, dataflow& target)
      : graph(source),
        order(ordered),
        sizes(size_entries),
        flow(target),
        build(target, size_entries),
        values(source.size(), edge{}),
        effects(source.size(), no_node),
        canonical_(canonical),
        shapes_(shapes),
        versions_(ordered.ordered_writes.size() + ordered.variables.size(), no_node) {}

  // Also for a node whose value is not live, which `shapes` leaves out.
  constexpr shape_id intern_shape(const node_info& info) { return sizes.intern(*info.shape, info.shape_id); }

  constexpr shaped_edge operand(int n, int k) {
    const int input = canonical_[inputs_[nodes_[n].first_input + k]];
    const edge value = values[input];
    const shape_id shape = value.node == no_node ? intern_shape(*nodes_[input].source) : shapes_[input];
    return {value, shape};
  }

  constexpr constexpr_vector<shaped_edge> operands(int n) {
    constexpr_vector<shaped_edge> all;
    const node_info& info = *nodes_[n].source;
    for (int k = first_value_input(info.kind), end = operands_end(info); k < end; ++k) all.push(operand(n, k));
    return all;
  }

  // For option::barrier.
  constexpr edge copy_after_inputs(int n) {
    const edge copied = build.copy(operand(n, 0).value, sizes.count(shapes_[n]));
    for (int k = 1; k < nodes_[n].arity; ++k) {
      const node_id earlier = operand(n, k).value.node;
      if (earlier != no_node && earlier != operand(n, 0).value.node) flow.run_after(copied.node, earlier);
    }
    return copied;
  }

  // The variable after so many of its writes.
  constexpr edge read_version(int variable, int version) {
    node_id& known = version_node(variable, version);
    if (known == no_node) {
      const buffer memory = flow.buffers[variable];
      known = build.leaf(node_kind::source, memory.type, copying, memory.count, buffer_of_variable(variable)).node;
    }
    return {known};
  }

  // no_node unless something reads it.
  constexpr node_id& version_node(int variable, int version) {
    return versions_[order.variables[variable].first + variable + version];
  }

 private:
  const flat_node* const nodes_ = graph.nodes.begin();
  const int* const inputs_ = graph.inputs.begin();
  const int* const canonical_;
  const shape_id* const shapes_;
  constexpr_vector<node_id> versions_;  // each variable has one more than it has writes
};

}  // namespace weft::detail::plan
