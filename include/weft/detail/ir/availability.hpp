// Where values exist. An effect in branches runs exactly where one of them is taken, but a value is computed under the
// one path that all its uses share. That may hold where the effect has not run, so what reads an effect's value needs a
// narrower guard. The planner and reverse mode both get it here, and so agree.
#pragma once

#include <weft/detail/ir/branches.hpp>
#include <weft/detail/ir/flatten.hpp>

namespace weft::detail {

// Exactly when the effects of each node run. The graph's last node always does.
class effect_guards {
 public:
  constexpr_vector<guard_id> of;

  // `canonical` gives for each node the one that has its value, or is null if each has its own. It numbers predicates.
  constexpr effect_guards(const flat_graph& graph, guard_table& guards, const int* canonical = nullptr)
      : of(graph.size(), always), graph_(graph), guards_(guards), canonical_(canonical) {
    const int root = graph.size() - 1;
    const flat_node* const nodes = graph.nodes.begin();
    bool has_cond = false;
    for (int n = 0; n <= root && !has_cond; ++n) has_cond = nodes[n].kind == op_kind::cond;
    if (!has_cond) return;
    guard_id* const guard_of = of.begin();
    for (int n = 0; n < root; ++n) guard_of[n] = never;
    for (int n = root; n >= 0; --n) {
      const flat_node& node = nodes[n];
      const guard_id own = guard_of[n];
      if (own == never || (node.source->traits & trait::keeps_to_branches) == 0) continue;
      if (own != always && makes_guarded_value(*node.source)) guarded_.push(n);
      for (int k = (node.source->op->options & option::drops_effects) != 0 ? 1 : 0; k < node.arity; ++k) {
        guard_id& guard = guard_of[graph.input(n, k)];
        guard =
            guards.either(guard, node.kind == op_kind::cond && k > 0 ? guards.enter(own, input(n, 0), k == 1) : own);
      }
    }
  }

  // The nodes whose value is used where they may not have run. `used` has a guard for each node.
  [[nodiscard]] constexpr constexpr_vector<int> used_too_widely(const constexpr_vector<guard_id>& used) const {
    constexpr_vector<int> found;
    for (const int n : guarded_) {
      if (!guards_.implies(used[n], of[n])) found.push(n);
    }
    return found;
  }

  [[nodiscard]] constexpr int input(int n, int k) const {
    return canonical_ == nullptr ? graph_.input(n, k) : canonical_[graph_.input(n, k)];
  }

  // A check has no value, and that of an `assign` is its operand's.
  static constexpr bool makes_guarded_value(const node_info& node) {
    if (node.kind == op_kind::write) return (node.op->options & option::additive) != 0;
    return node.kind == op_kind::scatter || node.kind == op_kind::call || (node.op->traits & trait::has_gaps) != 0;
  }

 private:
  const flat_graph& graph_;
  guard_table& guards_;
  const int* canonical_;
  constexpr_vector<int> guarded_;  // those that make a value, and do not always run
};

class availability {
 public:
  // `sources` are effects.used_too_widely(used). No other effect limits its readers.
  constexpr availability(const flat_graph& graph, guard_table& guards, const effect_guards& effects,
                         const constexpr_vector<guard_id>& used, const constexpr_vector<int>& sources)
      : guards_(guards), effects_(effects), exists_(graph.size(), always) {
    for (const int n : sources) exists_[n] = effects.of[n];
    for (int n = 0; n < graph.size(); ++n) {
      const node_info& node = *graph.nodes[n].source;
      if (effect_guards::makes_guarded_value(node) || (used[n] == never && node.kind != op_kind::check)) continue;
      exists_[n] = node.kind == op_kind::cond ? guards.either(branch_exists(n, 1), branch_exists(n, 2))
                                              : operands_exist(n, node);
    }
  }

  // Holds where `wanted` does and node n can be computed.
  constexpr guard_id narrow(guard_id wanted, int n) { return guards_.both(decidable(wanted), exists_[n]); }

 private:
  static constexpr bool reads_value(const node_info& node, int k) {
    if (node.kind == op_kind::alias || node.kind == op_kind::depend)
      return k == 0 || is_differentiable(node.op->differentiable, k);
    return node.kind != op_kind::group && node.kind != op_kind::effect_token && k >= first_value_input(node.kind);
  }

  constexpr guard_id operands_exist(int n, const node_info& node) {
    guard_id all = always;
    for (int k = 0; k < node.arity; ++k) {
      if (reads_value(node, k)) all = guards_.both(all, exists_[effects_.input(n, k)]);
    }
    return all;
  }

  constexpr guard_id branch_exists(int cond, int k) {
    const int predicate = effects_.input(cond, 0);
    return guards_.both(guards_.enter(exists_[predicate], predicate, k == 1), exists_[effects_.input(cond, k)]);
  }

  // The same guard, but each predicate is looked at only where it exists.
  constexpr guard_id decidable(guard_id g) {
    if (g == always || g == never) return g;
    const guard last = guards_[g];
    const guard_id parent = narrow(last.parent, last.predicate);
    const guard_id rest = decidable(last.otherwise);
    if (parent == last.parent && rest == last.otherwise) return g;
    return guards_.either(guards_.enter(parent, last.predicate, last.taken), rest);
  }

  guard_table& guards_;
  const effect_guards& effects_;
  constexpr_vector<guard_id> exists_;  // of each node: where all the effects that its value needs have run
};

}  // namespace weft::detail
