// Loop-invariant code motion: which nodes of a traced body stay in it. The others are hoisted, and computed once.
#pragma once

#include <weft/detail/ir/branches.hpp>
#include <weft/detail/support/layer_range.hpp>
#include <weft/graph/detail/effect_token.hpp>
#include <weft/graph/detail/parameter.hpp>
#include <weft/graph/detail/rewrite.hpp>

namespace weft::detail {

// A body as it was traced, which still refers to nodes outside the loop.
struct open_body {
  const node_info* root;
  hash_t family;                      // of its parameters
  const char* scope = "";             // of a `repeat`'s block
  const node_info* closed = nullptr;  // a part that is closed already
};

// What both analyses share. Each ends in decide(n), for `rewrite`: a node that is replaced becomes an operand.
class invariance_analysis {
 protected:
  constexpr explicit invariance_analysis(flat_graph& graph) : graph_(graph) {}

  [[nodiscard]] constexpr bool has_varying_operand(int n, hash_t family) const {
    const node_info& node = *graph_.nodes[n].source;
    return is_parameter_of(family, node) || any_input(n, varies_) || has_varying_size(node);
  }

  // A placeholder with a default never varies, since a feed could not reach it in the body.
  constexpr void mark_varying(int n) {
    const node_info& node = *graph_.nodes[n].source;
    varies_[n] = !has_default(node);
    if (varies_[n] && (node.op->options & option::binds_extent) != 0)
      varying_extents_.push(node.op->named_extent.symbols[0]->id);
  }

  // A variable that the body never writes is read once, outside.
  [[nodiscard]] constexpr action keep_in_body(int n) const {
    return graph_.nodes[n].kind == op_kind::read && !is_written(n) ? action::replace_with_effects : action::rebuild;
  }

  // Views and generated values cost nothing to compute again, so they are not worth an operand.
  static constexpr action hoist(const node_info& node) {
    const bool is_free = is_index_map(node.kind) || traits_of(node.kind).is_generated;
    return is_free ? action::rebuild : action::replace;
  }

  [[nodiscard]] constexpr bool any_input(int n, const constexpr_vector<bool>& flags) const {
    for (int k = 0; k < graph_.nodes[n].arity; ++k) {
      if (flags[graph_.input(n, k)]) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr bool is_written(int n) const { return written_.find(graph_.op(n).variable->name_id) != none; }

  flat_graph& graph_;
  constexpr_vector<bool> varies_;
  constexpr_vector<hash_t> varying_extents_;
  hash_index written_;

 private:
  [[nodiscard]] constexpr bool has_varying_size(const node_info& node) const {
    for (const hash_t dim : varying_extents_) {
      if (uses_dim(node.op->named_extent, dim)) return true;
      for (int axis = 0; axis < node.shape->rank; ++axis) {
        if (uses_dim(node.shape->axes[axis], dim)) return true;
      }
    }
    return false;
  }

  static constexpr bool uses_dim(const extent& length, hash_t dim) {
    for (int i = 0; i < length.degree; ++i) {
      if (depends_on(*length.symbols[i], dim)) return true;
    }
    return false;
  }
};

// A loop is a sequence of its iterations: each draws and writes anew, wherever the draw or write was built.
class loop_invariance : invariance_analysis {
 public:
  constexpr loop_invariance(flat_graph& graph, const open_body& body)
      : invariance_analysis(graph), in_iteration_(graph.add(*body.root) + 1) {
    for (int n = 0; n < graph.size(); ++n) {
      varies_.push(false);
      in_iteration_[n] = graph.nodes[n].source->id == start_token.id || any_input(n, in_iteration_);
      if (in_iteration_[n] && is_write(graph.nodes[n].kind)) written_.insert(graph.op(n).variable->name_id);
    }
    // An extent may be used by nodes that come before its `take`.
    for (int known = -1; known < varying_extents_.size();) {
      known = varying_extents_.size();
      for (int n = 0; n < graph.size(); ++n) {
        if (!varies_[n] && (has_varying_operand(n, body.family) || is_renewed(n))) mark_varying(n);
        has_varying_cond_ = has_varying_cond_ || (varies_[n] && graph.nodes[n].kind == op_kind::cond);
      }
    }
  }

  [[nodiscard]] constexpr action decide(int n) const {
    const node_info& node = *graph_.nodes[n].source;
    if (has_default(node)) return action::replace;
    // A check must not leave a branch that some iterations do not take.
    if (varies_[n] || (has_varying_cond_ && in_iteration_[n] && (node.traits & trait::checks) != 0))
      return keep_in_body(n);
    if (node.type != dtype::nothing) return hoist(node);
    return (node.traits & trait::uses_token) != 0 && !in_iteration_[n] ? action::drop : action::rebuild;
  }

 private:
  // Whether the node has a new value or effect in each iteration, even from the same inputs.
  [[nodiscard]] constexpr bool is_renewed(int n) const {
    const op_kind kind = graph_.nodes[n].kind;
    if (first_value_input(kind) == 0 || !in_iteration_[graph_.input(n, 0)]) return false;
    return kind == op_kind::read
               ? is_written(n)
               : kind == op_kind::random_key || is_write(kind) || (graph_.op(n).options & option::impure) != 0;
  }

  constexpr_vector<bool>
      in_iteration_;  // is on the iteration's effect token, and not pinned by a `let` around the loop
  bool has_varying_cond_ = false;
};

// A `repeat` means what `unroll` would: a node that comes from neither the state nor the block's scope is one node for
// all layers, so it draws and writes once.
class repeat_invariance : invariance_analysis {
 public:
  constexpr repeat_invariance(flat_graph& graph, const open_body& body)
      : invariance_analysis(graph), closed_count_(body.closed == nullptr ? 0 : graph.add(*body.closed) + 1) {
    const int root = graph.add(*body.root);
    for (int n = 0; n < graph.size(); ++n) {
      varies_.push(false);
      guard_.push(never);
      if (graph.nodes[n].kind == op_kind::random_key && graph.op(n).subject != nullptr) graph.add(*graph.op(n).subject);
    }
    for (bool changed = true; changed;) {
      changed = false;
      for (int n = 0; n < graph.size(); ++n) {
        if (varies_[n] || !(has_varying_operand(n, body.family) || is_per_layer(n, body.scope))) continue;
        mark_varying(n);
        changed = changed || varies_[n];
        if (varies_[n] && is_write(graph.nodes[n].kind)) written_.insert(graph.op(n).variable->name_id);
      }
      if (changed) assign_guards(root);
    }
  }

  [[nodiscard]] constexpr action decide(int n) const {
    const node_info& node = *graph_.nodes[n].source;
    if (has_default(node)) return action::replace;
    if (varies_[n]) return n < closed_count_ ? action::keep : keep_in_body(n);
    // The loops inside draw anew for each layer. An effect must not leave a branch that some layers do not take.
    if ((node.op->options & option::site_only) != 0 || is_in_branch(n)) return keep_in_body(n);
    if (node.type != dtype::nothing) return hoist(node);
    if ((node.op->options & option::binds_extent) != 0) return action::replace;  // what it sizes may have left too
    const bool has_side_effects = (node.traits & (trait::writes | trait::calls_host)) != 0;
    return has_side_effects && (node.kind == op_kind::group || node.kind == op_kind::call) ? action::replace
                                                                                           : action::rebuild;
  }

 private:
  // Whether the node differs from layer to layer, even with the same inputs.
  [[nodiscard]] constexpr bool is_per_layer(int n, const char* scope) const {
    const node_info& node = *graph_.nodes[n].source;
    const operation& op = *node.op;
    if (node.kind == op_kind::placeholder) return n < closed_count_;
    if ((op.options & option::binds_extent) != 0) return is_in_branch(n);  // it stays, and so must what it sizes
    if (node.kind == op_kind::random_key)
      return mentions_layer(op.label, scope) || (op.subject != nullptr && varies_[graph_.find(op.subject->id)]);
    if (op.variable == nullptr) return false;
    return range_of_layer(op.variable->name, scope) || (node.kind == op_kind::read && is_written(n));
  }

  [[nodiscard]] constexpr bool is_in_branch(int n) const { return guard_[n] != always && guard_[n] != never; }

  // Finds the innermost varying branch around each node that has effects.
  constexpr void assign_guards(int root) {
    guard_table guards;
    for (int n = 0; n < graph_.size(); ++n) guard_[n] = n == root ? always : never;
    for (int n = root; n >= 0; --n) {
      const flat_node& node = graph_.nodes[n];
      for (int k = 0; guard_[n] != never && k < node.arity; ++k) {
        const int input = graph_.input(n, k);
        if ((graph_.nodes[input].source->traits & trait::effects) == 0) continue;
        const bool enters = node.kind == op_kind::cond && k > 0 && varies_[n];
        guard_[input] =
            guards.common(guard_[input], enters ? guards.enter(guard_[n], graph_.input(n, 0), k == 1) : guard_[n]);
      }
    }
  }

  int closed_count_;  // the nodes of the closed part come first
  constexpr_vector<guard_id> guard_;
};

}  // namespace weft::detail
