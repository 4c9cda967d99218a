// Second pass: which nodes have the same value. Equal definitions are already one node; this sees through aliases, and
// through effect tokens that make no difference.
#pragma once

#include <weft/detail/plan/effect_order.hpp>

namespace weft::detail::plan {

// For each node, its canonical one: the first with its value.
constexpr constexpr_vector<int> find_equal_values(const flat_graph& graph, const effect_order& order) {
  const int count = graph.size();
  const flat_node* const nodes = graph.nodes.begin();
  constexpr_vector<int> canonical;
  canonical.reserve(count);
  hash_index value_numbers;
  constexpr_vector<int> first_with_value;
  // Unless a variable is read under two tokens, no two computed nodes can be equal.
  const bool rereads = order.reads.size() > order.variables.size();
  for (int n = 0; n != count; ++n) {
    const flat_node node = nodes[n];
    const op_kind kind = node.kind;
    int equal = n;
    if (kind == op_kind::alias || kind == op_kind::depend) {
      equal = canonical[graph.inputs[node.first_input]];
    } else if (kind == op_kind::write && (node.source->op->options & (option::additive | option::done_by_loop)) == 0) {
      equal = canonical[graph.inputs[node.first_input + 1]];
    } else if (rereads && (kind == op_kind::read || traits_of(kind).computes)) {
      hash_t value = mix(node.source->op->tag, node.source->shape_id);
      if (kind == op_kind::read) value = mix(value, static_cast<hash_t>(order.version[n]));
      for (int k = 0; kind != op_kind::read && k < node.arity; ++k) {
        value = mix(value, static_cast<hash_t>(canonical[graph.inputs[node.first_input + k]]));
      }
      const int number = value_numbers.insert(value);
      if (number == first_with_value.size()) first_with_value.push(n);
      equal = first_with_value[number];
    }
    canonical.push(equal);
  }
  return canonical;
}

}  // namespace weft::detail::plan
