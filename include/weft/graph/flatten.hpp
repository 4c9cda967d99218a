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
    if (skips(root)) return none;
    if (const int known = find(root.id); known != none) return known;
    table<visit> stack;
    table<int> found;
    visit top{&root, 0};
    while (true) {
      const record& node = *top.node;
      if (top.next_input < node.arity) {
        const record* next = node.inputs[top.next_input++];
        const bool skipped = wanted_ != 0 && skips(*next);
        const int known = skipped ? none : index_.find(next->id);
        if (skipped || known != none) {
          found.push(known);
        } else {
          stack.push(top);
          top = {next, 0};
        }
        continue;
      }
      const int own = append(node, found);
      if (stack.empty()) return own;
      found.push(own);
      top = stack.pop();
    }
  }

 private:
  struct visit {
    const record* node;
    int next_input;
  };

  [[nodiscard]] constexpr bool skips(const record& node) const { return wanted_ != 0 && (node.traits & wanted_) == 0; }

  constexpr int append(const record& node, table<int>& found) {
    const int last = found.size();
    const int first = last - node.arity;
    nodes.push({&node, node.what, node.arity, inputs.size()});
    for (int i = first; i < last; ++i) inputs.push(found[i]);
    found.truncate(first);
    return index_.insert(node.id);
  }

  unsigned wanted_;
  hash_index index_{32};
};

}  // namespace weft::detail
