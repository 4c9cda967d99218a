// A graph as arrays in topological order, which is how passes walk it.
#pragma once

#include <weft/detail/ir/node_info.hpp>
#include <weft/detail/support/constexpr_vector.hpp>

namespace weft::detail {

struct flat_node {
  const node_info* source;
  op_kind kind;  // these two are copies from `source`, which a compiler reads sooner
  int arity;
  int first_input;  // in flat_graph::inputs
};

// The ancestors of some roots as an array, each after its inputs.
class flat_graph {
 public:
  // Only nodes with one of these traits are entered, if any are given; the others appear as `none`.
  constexpr explicit flat_graph(unsigned traits = 0) : traits_(traits) {}
  constexpr explicit flat_graph(const node_info& root, unsigned traits = 0) : traits_(traits) { add(root); }

  constexpr_vector<flat_node> nodes;
  constexpr_vector<int> inputs;

  [[nodiscard]] constexpr int size() const { return nodes.size(); }
  [[nodiscard]] constexpr int find(hash_t id) const { return index_.find(id); }
  [[nodiscard]] constexpr int input(int node, int k) const { return inputs[nodes[node].first_input + k]; }
  [[nodiscard]] constexpr const operation& op(int node) const { return *nodes[node].source->op; }

  // Adds the root and its ancestors, and returns the root's index.
  // Iterative, because graphs are deeper than the limit on constexpr recursion.
  constexpr int add(const node_info& root) {
    if (traits_ != 0 && (root.traits & traits_) == 0) return none;
    if (const int known = find(root.id); known != none) return known;
    constexpr_vector<frame> stack;
    const node_info* node = &root;
    int first = inputs.push(root.arity, none);
    for (int k = 0;;) {
      if (k == node->arity) {
        nodes.push({.source = node, .kind = node->kind, .arity = k, .first_input = first});
        const int added = index_.insert_new(node->id);
        if (stack.empty()) return added;
        const frame user = stack.pop();
        node = user.node, first = user.first_input, k = user.input;
        inputs[first + k++] = added;
      } else if (const node_info* next = node->inputs[k]; traits_ != 0 && (next->traits & traits_) == 0) {
        ++k;
      } else if (const int known = index_.find(next->id); known != none) {
        inputs[first + k++] = known;
      } else {
        stack.push({.node = node, .first_input = first, .input = k});
        node = next, first = inputs.push(next->arity, none), k = 0;
      }
    }
  }

 private:
  // A frame of the depth-first search: a node that waits for one of its inputs.
  struct frame {
    const node_info* node;
    int first_input;
    int input;
  };

  unsigned traits_;
  hash_index index_;
};

}  // namespace weft::detail
