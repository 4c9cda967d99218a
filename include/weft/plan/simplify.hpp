// Second pass: which nodes have the same value. Equal definitions are already one node; this sees through aliases, and
// through clocks that make no difference.
#pragma once

#include <weft/plan/order.hpp>

namespace weft::detail::plan {

// Where in the program a random node draws.
struct draw_site {
  hash_t path = 0;  // of step numbers
  bool initializer = false;
};

constexpr draw_site site_of(const record& key) {
  draw_site site;
  for (const record* clock = &key; clock->arity > 0;) {
    clock = clock->inputs[0];
    if ((clock->op->options & option::initializer) != 0) return {site.path, true};
    if (clock->what == role::clock && clock->op->number > 0)
      site.path = mix(site.path, static_cast<hash_t>(clock->op->number));
  }
  return site;
}

// For each node, the first node with its value.
constexpr table<int> find_equal_values(const flat_graph& graph, const effect_order& order) {
  const int count = graph.size();
  const flat_node* const nodes = graph.nodes.begin();
  table<int> same;
  same.reserve(count);
  hash_index values;
  table<int> first;
  const bool rereads = order.reads.size() > order.variables.size();
  for (int n = 0; n != count; ++n) {
    const flat_node node = nodes[n];
    const role what = node.what;
    int equal = n;
    if (what == role::alias || what == role::depend) {
      equal = same[graph.inputs[node.first_input]];
    } else if (what == role::write && (node.source->op->options & (option::additive | option::delegated)) == 0) {
      equal = same[graph.inputs[node.first_input + 1]];
    } else if (rereads && (what == role::read || what >= role::map)) {
      hash_t value = mix(node.source->op->tag, node.source->shape_id);
      if (what == role::read) value = mix(value, static_cast<hash_t>(order.version[n]));
      for (int k = 0; what != role::read && k < node.arity; ++k) {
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
