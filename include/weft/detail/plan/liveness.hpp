// Third pass: under which conditions each effect runs and each value is needed. A value that nothing needs is dead.
#pragma once

#include <weft/detail/ir/availability.hpp>

namespace weft::detail::plan {

// A loop's inputs after its operands are only there for gradients, and a barrier's only for order.
constexpr int operands_end(const node_info& node) {
  if (node.kind == op_kind::routine && (node.op->options & option::barrier) != 0) return 1;
  return node.kind == op_kind::call || node.kind == op_kind::loop ? 1 + node.op->value_operands : node.arity;
}

// The graph's last node lists the fetches.
class liveness {
 public:
  guard_table guards;
  effect_guards effects;
  constexpr_vector<guard_id>& effect_guard = effects.of;
  // Of each node: holds whenever its value is used, and only if the effects whose values it reads have run.
  constexpr_vector<guard_id> value_guard;

  constexpr liveness(const flat_graph& graph, const constexpr_vector<int>& canonical)
      : effects(graph, guards, canonical.begin()),
        value_guard(graph.size(), never),
        graph_(graph),
        canonical_(canonical.begin()) {
    const int root = graph.size() - 1;
    need_inputs(root, 0, always);
    for (int n = root - 1; n >= 0; --n) {
      const op_kind kind = nodes_[n].kind;
      const guard_id condition = value_guard_[n];
      if (kind == op_kind::result) {
        if (condition != never) require(graph.input(n, 0), condition);
      } else if (traits_of(kind).computes || kind == op_kind::loop) {
        if (condition != never) need_inputs(n, kind == op_kind::loop ? 1 : 0, condition);
      } else if (kind == op_kind::cond) {
        visit_cond(n);
      } else if (kind == op_kind::alias) {
        if ((graph.op(n).options & option::carries_check) != 0)
          effect_guard[graph.input(n, 1)] = guards.either(effect_guard[graph.input(n, 1)], value_guard[canonical[n]]);
      } else if (is_effect(kind) && effect_guard[n] != never) {
        need_inputs(n, 1, effect_guard[n] == always ? always : guards.common(effect_guard[n], never));
      }
    }
    if (guards.size() > 1) narrow_to_written_values();
  }

  // The guard of input k of a `cond` that runs under `outer`.
  constexpr guard_id branch(int cond, int k, guard_id outer) {
    return guards.enter(outer, canonical_[graph_.input(cond, 0)], k == 1);
  }

 private:
  // So far each value has the one path that its uses share. A check that a value carries has got that guard too.
  constexpr void narrow_to_written_values() {
    const constexpr_vector<int> sources = effects.used_too_widely(value_guard);
    if (sources.empty()) return;
    availability values(graph_, guards, effects, value_guard, sources);
    for (int n = 0; n < graph_.size(); ++n) {
      guard_id& guard = nodes_[n].kind == op_kind::check ? effect_guard[n] : value_guard[n];
      guard = values.narrow(guard, n);
    }
  }

  constexpr void need(int input, guard_id condition) {
    const int value = canonical_[input];
    if (value_guard_[value] == condition) return;
    const node_info& node = *nodes_[value].source;
    if (!node.empty && node.type != dtype::nothing) require(value, condition);
  }

  constexpr void require(int value, guard_id condition) {
    const guard_id path = value_guard_[value];
    value_guard_[value] = path == never || path == condition ? condition : guards.common(path, condition);
  }

  constexpr void need_inputs(int n, int first, guard_id condition) {
    const flat_node node = nodes_[n];
    const int last = node.kind == op_kind::map ? node.arity : operands_end(*node.source);
    for (int k = first; k < last; ++k) need(inputs_[node.first_input + k], condition);
  }

  constexpr void visit_cond(int n) {
    const node_info& node = *nodes_[n].source;
    const bool guards_effects = ((node.inputs[1]->traits | node.inputs[2]->traits) & trait::keeps_to_branches) != 0;
    if (guards_effects && effect_guard[n] != never) need(graph_.input(n, 0), guards.common(effect_guard[n], never));
    if (value_guard[n] == never) return;
    need(graph_.input(n, 0), value_guard[n]);
    for (const int k : {1, 2}) need(graph_.input(n, k), branch(n, k, value_guard[n]));
  }

  const flat_graph& graph_;
  const flat_node* const nodes_ = graph_.nodes.begin();
  const int* const inputs_ = graph_.inputs.begin();
  const int* const canonical_;
  guard_id* const value_guard_ = value_guard.begin();
};

}  // namespace weft::detail::plan
