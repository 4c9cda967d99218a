#pragma once

#include <weft/graph/record.hpp>
#include <weft/support/table.hpp>

namespace weft::detail {

struct flat_node {
  const record* source;
  role what;
  int arity;
  int first_input;
};

// The ancestors of some roots as an array, each after its inputs.
class flat_graph {
 public:
  // Only nodes with one of the `wanted` traits are entered, if any are given; the others appear as `none`.
  constexpr explicit flat_graph(unsigned wanted = 0) : wanted_(wanted) {}
  constexpr explicit flat_graph(const record& root, unsigned wanted = 0) : wanted_(wanted) { add(root); }

  table<flat_node> nodes;
  table<int> inputs;

  [[nodiscard]] constexpr int size() const { return nodes.size(); }
  [[nodiscard]] constexpr int find(hash_t id) const { return index_.find(id); }
  [[nodiscard]] constexpr int input(int node, int k) const { return inputs[nodes[node].first_input + k]; }
  [[nodiscard]] constexpr const operation& op(int node) const { return *nodes[node].source->op; }

  // Iterative, because graphs are deeper than the limit on constexpr recursion.
  constexpr int add(const record& root) {
    if (wanted_ != 0 && (root.traits & wanted_) == 0) return none;
    if (const int known = find(root.id); known != none) return known;
    table<visit> stack;
    const record* node = &root;
    int first = inputs.push(root.arity, none);
    for (int k = 0;;) {
      if (k == node->arity) {
        nodes.push({node, node->what, k, first});
        const int own = index_.insert_new(node->id);
        if (stack.empty()) return own;
        const visit user = stack.pop();
        node = user.node, first = user.first_input, k = user.input;
        inputs[first + k++] = own;
      } else if (const record* next = node->inputs[k]; wanted_ != 0 && (next->traits & wanted_) == 0) {
        ++k;
      } else if (const int known = index_.find(next->id); known != none) {
        inputs[first + k++] = known;
      } else {
        stack.push({node, first, k});
        node = next, first = inputs.push(next->arity, none), k = 0;
      }
    }
  }

 private:
  // A node that waits for one of its inputs.
  struct visit {
    const record* node;
    int first_input;
    int input;
  };

  unsigned wanted_;
  hash_index index_;
};

}  // namespace weft::detail
