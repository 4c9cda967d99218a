// Second pass: which nodes have the same value. Equal definitions are already one node; this sees through aliases, and
// through clocks that make no difference.
#pragma once

#include <weft/detail/plan/order.hpp>

namespace weft::detail::plan {

// Where in the program a random node draws.
struct draw_site {
  hash_t path = 0;  // of step numbers
  bool initializer = false;
};

constexpr draw_site site_of(const node_info& key) {
  draw_site site;
  for (const node_info* token = &key; token->arity > 0;) {
    token = token->inputs[0];
    if ((token->op->options & option::initializer) != 0) return {site.path, true};
    if (token->kind == op_kind::effect_token && token->op->sequence_step > 0)
      site.path = mix(site.path, static_cast<hash_t>(token->op->sequence_step));
  }
  return site;
}

// For each node, the first node with its value.
constexpr constexpr_vector<int> find_equal_values(const flat_graph& graph, const effect_order& order) {
  const int count = graph.size();
  const flat_node* const nodes = graph.nodes.begin();
  constexpr_vector<int> same;
  same.reserve(count);
  hash_index values;
  constexpr_vector<int> first;
  const bool rereads = order.reads.size() > order.variables.size();
  for (int n = 0; n != count; ++n) {
    const flat_node node = nodes[n];
    const op_kind kind = node.kind;
    int equal = n;
    if (kind == op_kind::alias || kind == op_kind::depend) {
      equal = same[graph.inputs[node.first_input]];
    } else if (kind == op_kind::write && (node.source->op->options & (option::additive | option::delegated)) == 0) {
      equal = same[graph.inputs[node.first_input + 1]];
    } else if (rereads && (kind == op_kind::read || traits_of(kind).computes)) {
      hash_t value = mix(node.source->op->tag, node.source->shape_id);
      if (kind == op_kind::read) value = mix(value, static_cast<hash_t>(order.version[n]));
      for (int k = 0; kind != op_kind::read && k < node.arity; ++k) {
        value = mix(value, static_cast<hash_t>(same[graph.inputs[node.first_input + k]]));
      }
      const int number = values.insert(value);
      if (number == first.size()) first.push(n);
      equal = first[number];
    }
    same.push(equal);
  }
  return same;
}

}  // namespace weft::detail::plan
