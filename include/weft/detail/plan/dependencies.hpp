// The end of the fifth pass: the order that dataflow nodes must keep although no value passes between them.
#pragma once

#include <weft/detail/plan/lowered_graph.hpp>

namespace weft::detail::plan {

class dependency_linker {
 public:
  constexpr dependency_linker(lowered_graph& lowered, const liveness& live) : lowered_(lowered), live_(live) {}

  constexpr void run() {
    for (int v = 0; v < order_.variables.size(); ++v) link_versions(v);
    link_layer_operands();
    link_checks();
    link_guards();
  }

 private:
  // A version follows the store that makes it, and each store the one before. A write that is dead has no store.
  constexpr void link_versions(int variable) {
    const variable_history history = order_.variables[variable];
    node_id previous = no_node;
    for (int version = 0; version <= history.writes; ++version) {
      const node_id current = lowered_.version_node(variable, version);
      flow_.run_after(current, previous);
      node_id next = no_node;
      for (int i = version; i < history.writes && next == no_node; ++i) next = effects_[writes_[history.first + i]];
      if (next == no_node) continue;
      if (current != no_node) flow_.nodes[current].overwritten_by = next;
      if (next != effects_[writes_[history.first + version]]) continue;
      flow_.run_after(next, previous);
      previous = next;
    }
  }

  // Such an operand may be the variable's own memory.
  constexpr void link_layer_operands() {
    for (const int n : lowered_.layer_operands) {
      for (const variable_history& history : order_.variables) {
        if (history.info->id != lowered_.graph.op(n).variable->id || history.writes == 0) continue;
        flow_.nodes[lowered_.values[n].node].overwritten_by = effects_[writes_[history.first]];
      }
    }
  }

  constexpr void link_checks() {
    for (const int check : order_.checks) {
      if (effects_[check] == no_node) continue;
      flow_.checks.push(effects_[check]);
      for (const int write : order_.writes) {
        if (order_.precedes(write, check) && effects_[write] != effects_[check])
          flow_.run_after(effects_[check], effects_[write]);
      }
    }
  }

  // A guarded node follows every predicate that its guard reads.
  constexpr void link_guards() {
    flow_.guards.push({.parent = never, .predicate = no_node, .taken = true, .otherwise = never});  // `always`
    if (live_.guards.size() == 1) return;
    constexpr_vector<node_id> copies(lowered_.graph.size(), no_node);
    for (int g = 1; g < live_.guards.size(); ++g) {
      const guard branch = live_.guards[g];
      node_id& copy = copies[branch.predicate];
      if (copy == no_node) copy = copy_predicate(branch.predicate);
      flow_.guards.push(
          {.parent = branch.parent, .predicate = copy, .taken = branch.taken, .otherwise = branch.otherwise});
    }
    for (int n = 0; n < flow_.nodes.size(); ++n) {
      for (guard_id g = flow_.nodes[n].guard; g != always && g != never; g = flow_.guards[g].otherwise) {
        for (guard_id path = g; path != always; path = flow_.guards[path].parent)
          flow_.run_after(node_id{n}, flow_.guards[path].predicate);
      }
    }
  }

  // A predicate gets memory of its own, which no write can change before the guarded steps have looked at it.
  constexpr node_id copy_predicate(int n) {
    if (lowered_.values[n].node == no_node) return no_node;
    lowered_.build.guard = live_.value_guard[n];
    const node_id copy = lowered_.build.copy(lowered_.values[n], unit_size).node;
    flow_.nodes[copy].buffer = flow_.add_temporary(dtype::boolean, unit_size);
    return copy;
  }

  lowered_graph& lowered_;
  const liveness& live_;
  const effect_order& order_ = lowered_.order;
  dataflow& flow_ = lowered_.flow;
  const int* const writes_ = order_.ordered_writes.begin();
  const node_id* const effects_ = lowered_.effects.begin();
};

}  // namespace weft::detail::plan
