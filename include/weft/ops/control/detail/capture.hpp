// Which nodes of the graph that a loop's function built stay in the body. The others are computed once, outside.
#pragma once

#include <weft/detail/ir/branches.hpp>
#include <weft/detail/support/layer_range.hpp>
#include <weft/graph/detail/effect_token.hpp>
#include <weft/graph/detail/parameter.hpp>
#include <weft/graph/detail/rewrite.hpp>

namespace weft::detail {

struct open_body {
  const node_info* root;
  hash_t family;                      // of its stand-ins
  const char* scope = "";             // of a `repeat`'s block
  const node_info* closed = nullptr;  // a part that is closed already
};

class capture_search {
 protected:
  constexpr explicit capture_search(flat_graph& graph) : graph_(graph) {}

  [[nodiscard]] constexpr bool has_varying_operand(int n, hash_t family) const {
    const node_info& node = *graph_.nodes[n].source;
    return is_parameter_of(family, node) || any_input(n, varies_) || has_varying_size(node);
  }

  // A feed could not reach a placeholder with a default in the body.
  constexpr void mark_varying(int n) {
    const node_info& node = *graph_.nodes[n].source;
    varies_[n] = !has_default(node);
    if (varies_[n] && (node.op->options & option::binds) != 0)
      varying_extents_.push(node.op->extent_argument.symbols[0]->id);
  }

  [[nodiscard]] constexpr action staying(int n) const {
    return graph_.nodes[n].kind == op_kind::read && !is_written(n) ? action::replace_timed : action::rebuild;
  }

  // What costs nothing is not worth an operand.
  static constexpr action leaving(const node_info& node) {
    const bool free = is_index_map(node.kind) || traits_of(node.kind).is_generated;
    return free ? action::rebuild : action::replace;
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
      for (int axis = -1; axis < node.shape->rank; ++axis) {
        const extent& e = axis < 0 ? node.op->extent_argument : node.shape->axes[axis];
        for (int i = 0; i < e.degree; ++i) {
          if (depends_on(*e.symbols[i], dim)) return true;
        }
      }
    }
    return false;
  }
};

// A loop is a sequence of its iterations: each draws and writes anew, wherever the draw or write was built.
class iteration_search : capture_search {
 public:
  constexpr iteration_search(flat_graph& graph, const open_body& body)
      : capture_search(graph), in_iteration_(graph.add(*body.root) + 1) {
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
        branches_ = branches_ || (varies_[n] && graph.nodes[n].kind == op_kind::cond);
      }
    }
  }

  [[nodiscard]] constexpr action decide(int n) const {
    const node_info& node = *graph_.nodes[n].source;
    if (has_default(node)) return action::replace;
    // A check must not leave a branch that some iterations do not take.
    if (varies_[n] || (branches_ && in_iteration_[n] && (node.traits & trait::checks) != 0)) return staying(n);
    if (node.type != dtype::nothing) return leaving(node);
    return (node.traits & trait::timed) != 0 && !in_iteration_[n] ? action::drop : action::rebuild;
  }

 private:
  [[nodiscard]] constexpr bool is_renewed(int n) const {
    const op_kind kind = graph_.nodes[n].kind;
    if (first_value_input(kind) == 0 || !in_iteration_[graph_.input(n, 0)]) return false;
    return kind == op_kind::read
               ? is_written(n)
               : kind == op_kind::random_key || is_write(kind) || (graph_.op(n).options & option::fresh) != 0;
  }

  constexpr_vector<bool> in_iteration_;  // is on the iteration's clock, and not held by a `let` around the loop
  bool branches_ = false;
};

// A `repeat` means what `unroll` would: a node that comes from neither the state nor the block's scope is one node for
// all layers, so it draws and writes once.
class layer_search : capture_search {
 public:
  constexpr layer_search(flat_graph& graph, const open_body& body)
      : capture_search(graph), closed_(body.closed == nullptr ? 0 : graph.add(*body.closed) + 1) {
    const int root = graph.add(*body.root);
    for (int n = 0; n < graph.size(); ++n) {
      varies_.push(false);
      branch_.push(none);
      if (graph.nodes[n].kind == op_kind::random_key && graph.op(n).subject != nullptr) graph.add(*graph.op(n).subject);
    }
    for (bool changed = true; changed;) {
      changed = false;
      for (int n = 0; n < graph.size(); ++n) {
        if (varies_[n] || !(has_varying_operand(n, body.family) || is_layers_own(n, body.scope))) continue;
        mark_varying(n);
        changed = changed || varies_[n];
        if (varies_[n] && is_write(graph.nodes[n].kind)) written_.insert(graph.op(n).variable->name_id);
      }
      if (changed) place_in_branches(root);
    }
  }

  [[nodiscard]] constexpr action decide(int n) const {
    const node_info& node = *graph_.nodes[n].source;
    if (has_default(node)) return action::replace;
    if (varies_[n]) return n < closed_ ? action::keep : staying(n);
    // The loops inside draw anew for each layer. An effect must not leave a branch that some layers do not take.
    if ((node.op->options & option::site) != 0 || branch_[n] > always) return staying(n);
    if (node.type != dtype::nothing) return leaving(node);
    if ((node.op->options & option::binds) != 0) return action::replace;  // what it sizes may have left too
    const bool acts = (node.traits & (trait::writes | trait::calls_host)) != 0;
    return acts && (node.kind == op_kind::group || node.kind == op_kind::call) ? action::replace : action::rebuild;
  }

 private:
  [[nodiscard]] constexpr bool is_layers_own(int n, const char* scope) const {
    const node_info& node = *graph_.nodes[n].source;
    const operation& op = *node.op;
    if (node.kind == op_kind::placeholder) return n < closed_;
    if ((op.options & option::binds) != 0) return branch_[n] > always;  // it stays, and so must what it sizes
    if (node.kind == op_kind::random_key)
      return mentions_layer(op.label, scope) || (op.subject != nullptr && varies_[graph_.find(op.subject->id)]);
    if (op.variable == nullptr) return false;
    return range_of_layer(op.variable->name, scope) || (node.kind == op_kind::read && is_written(n));
  }

  // Only of the nodes with effects.
  constexpr void place_in_branches(int root) {
    guard_table guards;
    for (int n = 0; n < graph_.size(); ++n) branch_[n] = n == root ? always : none;
    for (int n = root; n >= 0; --n) {
      const flat_node& node = graph_.nodes[n];
      for (int k = 0; branch_[n] != none && k < node.arity; ++k) {
        const int input = graph_.input(n, k);
        if ((graph_.nodes[input].source->traits & trait::effects) == 0) continue;
        const bool enters = node.kind == op_kind::cond && k > 0 && varies_[n];
        branch_[input] =
            guards.common(branch_[input], enters ? guards.enter(branch_[n], graph_.input(n, 0), k == 1) : branch_[n]);
      }
    }
  }

  int closed_;  // the nodes of the closed part come first
  constexpr_vector<int> branch_;
};

}  // namespace weft::detail
