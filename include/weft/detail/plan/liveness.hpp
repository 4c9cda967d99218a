// Third pass: under which conditions each effect runs and each value is needed. A value that nothing needs is dead.
#pragma once

#include <weft/detail/ir/branches.hpp>
#include <weft/detail/ir/flatten.hpp>

namespace weft::detail::plan {

// A loop's inputs after its operands are only there for gradients.
constexpr int operands_end(const node_info& node) {
  return node.kind == op_kind::call || node.kind == op_kind::loop ? 1 + node.op->value_operands : node.arity;
}

// The graph's last node lists the fetches.
class liveness {
 public:
  guard_table guards;
  constexpr_vector<int> runs;    // exact: the guard of an effect, or `none`
  constexpr_vector<int> needed;  // one path that holds whenever the value is used, or `none`

  constexpr liveness(const flat_graph& graph, const constexpr_vector<int>& same)
      : runs(graph.size(), always), needed(graph.size(), none), graph_(graph), same_(same.begin()) {
    const int root = graph.size() - 1;
    trace_branches(root);
    need_inputs(root, 0, always);
    for (int n = root - 1; n >= 0; --n) {
      const op_kind kind = nodes_[n].kind;
      const int when = needed_[n];
      if (kind == op_kind::result) {
        if (when != none) require(graph.input(n, 0), when);
      } else if (traits_of(kind).computes || kind == op_kind::loop) {
        if (when != none) need_inputs(n, kind == op_kind::loop ? 1 : 0, when);
      } else if (kind == op_kind::cond) {
        visit_cond(n);
      } else if (kind == op_kind::alias) {
        if ((graph.op(n).options & option::vouched) != 0)
          runs[graph.input(n, 1)] = guards.either(runs[graph.input(n, 1)], needed[same[n]]);
      } else if (is_effect(kind) && runs[n] != none) {
        need_inputs(n, 1, runs[n] == always ? guard_id{always} : guards.common(runs[n], none));
      }
    }
  }

  constexpr int branch(int cond, int k, int outer) { return guards.enter(outer, same_[graph_.input(cond, 0)], k == 1); }

 private:
  constexpr void trace_branches(int root) {
    bool has_cond = false;
    for (int n = 0; n != root && !has_cond; ++n) has_cond = nodes_[n].kind == op_kind::cond;
    if (!has_cond) return;
    for (int n = 0; n < root; ++n) runs[n] = none;
    for (int n = root; n >= 0; --n) {
      const flat_node& node = nodes_[n];
      if (runs[n] == none || (node.source->traits & trait::effects) == 0) continue;
      for (int k = (node.source->op->options & option::silent) != 0 ? 1 : 0; k < node.arity; ++k) {
        int& input = runs[graph_.input(n, k)];
        input = guards.either(input, node.kind == op_kind::cond && k > 0 ? branch(n, k, runs[n]) : runs[n]);
      }
    }
  }

  constexpr void need(int input, int when) {
    const int value = same_[input];
    if (needed_[value] == when) return;
    const node_info& node = *nodes_[value].source;
    if (!node.empty && node.type != dtype::nothing) require(value, when);
  }

  constexpr void require(int value, int when) {
    const int path = needed_[value];
    needed_[value] = path == none || path == when ? guard_id{when} : guards.common(path, when);
  }

  constexpr void need_inputs(int n, int first, int when) {
    const flat_node node = nodes_[n];
    const int last = node.kind == op_kind::map ? node.arity : operands_end(*node.source);
    for (int k = first; k < last; ++k) need(inputs_[node.first_input + k], when);
  }

  constexpr void visit_cond(int n) {
    const node_info& node = *nodes_[n].source;
    const bool guards_effects = ((node.inputs[1]->traits | node.inputs[2]->traits) & trait::effects) != 0;
    if (guards_effects && runs[n] != none) need(graph_.input(n, 0), guards.common(runs[n], none));
    if (needed[n] == none) return;
    need(graph_.input(n, 0), needed[n]);
    for (const int k : {1, 2}) need(graph_.input(n, k), branch(n, k, needed[n]));
  }

  const flat_graph& graph_;
  const flat_node* const nodes_ = graph_.nodes.begin();
  const int* const inputs_ = graph_.inputs.begin();
  const int* const same_;
  int* const needed_ = needed.begin();
};

}  // namespace weft::detail::plan
