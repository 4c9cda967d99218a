// The order in which reverse mode visits a graph's edges. Plain constexpr code; backward_pass.hpp instantiates it.
#pragma once

#include <weft/detail/ir/availability.hpp>
#include <weft/detail/support/static_vector.hpp>

namespace weft::detail {

// The entry for the adjoint of y itself, which is all ones.
inline constexpr int seed_entry = 0;

// Adds one edge's contribution to the adjoint of its input. An entry's number also stands for that sum.
struct tape_entry {
  hash_t user = 0;            // the id of the node that the edge leads to
  int input = 0;              // which of its inputs
  int user_adjoint = 0;       // the entry that completed the user's adjoint
  int previous = 0;           // the entry that holds the input's adjoint so far, or `none`
  guard_id inside = always;   // the contribution leaves the branches from here up to `outside`
  guard_id outside = always;  // lies on each path of `inside`, unless they are equal
};

// A `guard` that outlives the flat graph.
struct tape_branch {
  hash_t predicate = 0;
  bool taken = false;
  guard_id parent = always;
  guard_id otherwise = never;
};

// The adjoint of a source: a node that a gradient may be taken with respect to.
struct tape_result {
  hash_t source;  // source_id, or 0 in an empty slot
  int entry;      // that completes the adjoint, or `none`
};

// The slot that has the source, or else the empty one where it belongs. The results are a hash table with linear
// probing, since they are searched after the evaluation that made them, which a hash_index cannot outlive.
constexpr int find_slot(const tape_result* results, int slots, hash_t source) {
  auto slot = static_cast<int>(source % static_cast<hash_t>(slots));
  while (results[slot].source != source && results[slot].source != 0) slot = (slot + 1) % slots;
  return slot;
}

// All reads of a variable are one source.
constexpr hash_t source_id(const node_info& node) {
  return node.kind == op_kind::read ? node.op->variable->name_id : node.id;
}

class tape {
 public:
  constexpr_vector<tape_entry> entries;
  constexpr_vector<tape_branch> branches;
  constexpr_vector<tape_result> results;  // see find_slot

  constexpr explicit tape(const node_info& y)
      : graph_(y), active_(graph_.size()), adjoint_(graph_.size(), none), branch_(graph_.size(), never) {
    const int sources = mark_active();
    results.push(2 * sources + 1, {.source = 0, .entry = none});
    entries.push({});
    const int root = graph_.size() - 1;
    place_in_branches(root);
    if (active_[root]) adjoint(root) = seed_entry;
    for (int n = root; n >= 0; --n) {
      if (active_[n]) pull_back(n);
    }
    for (int position = 0; position < guards_.size(); ++position) {
      const guard_id g{position};
      const hash_t predicate = g == always ? 0 : graph_.nodes[guards_[g].predicate].source->id;
      branches.push({.predicate = predicate,
                     .taken = guards_[g].taken,
                     .parent = guards_[g].parent,
                     .otherwise = guards_[g].otherwise});
    }
  }

 private:
  // Returns how many of the active nodes are sources.
  constexpr int mark_active() {
    int sources = 0;
    for (int n = 0; n < graph_.size(); ++n) {
      const flat_node& node = graph_.nodes[n];
      has_cond_ = has_cond_ || node.kind == op_kind::cond;
      const bool is_loop = node.kind == op_kind::loop || node.kind == op_kind::call;
      if (!is_floating(node.source->type) && !is_loop) continue;
      const operation& op = *node.source->op;
      bool active = (op.options & option::gradient_source) != 0;
      if (active) ++sources;
      for (int k = 0; k < node.arity && !active; ++k) {
        active = is_differentiable(op.differentiable, k) && active_[graph_.inputs[node.first_input + k]];
      }
      active_[n] = active;
    }
    return sources;
  }

  constexpr guard_id branch_of_edge(int n, int k) {
    if (graph_.nodes[n].kind != op_kind::cond || k == 0) return branch_[n];
    return guards_.enter(branch_[n], graph_.input(n, 0), k == 1);
  }

  // Finds for each node the innermost branch that holds all its uses.
  constexpr void place_in_branches(int root) {
    if (!has_cond_) return;
    branch_[root] = always;
    for (int n = root; n >= 0; --n) {
      for (int k = 0; k < graph_.nodes[n].arity; ++k) {
        guard_id& branch = branch_[graph_.input(n, k)];
        branch = guards_.common(branch, branch_of_edge(n, k));
      }
    }
    if ((graph_.nodes[root].source->traits & trait::keeps_to_branches) != 0) narrow_to_written_values();
  }

  // A node's gradient reads what the node does, so it must keep to where those values exist.
  constexpr void narrow_to_written_values() {
    const effect_guards effects(graph_, guards_);
    const constexpr_vector<int> sources = effects.used_too_widely(branch_);
    if (sources.empty()) return;
    availability values(graph_, guards_, effects, branch_, sources);
    for (int n = 0; n < graph_.size(); ++n) branch_[n] = values.narrow(branch_[n], n);
  }

  [[nodiscard]] constexpr bool is_source(int n) const { return (graph_.op(n).options & option::gradient_source) != 0; }

  // The entry that holds the node's adjoint so far.
  constexpr int& adjoint(int n) {
    if (!is_source(n)) return adjoint_[n];
    const hash_t id = source_id(*graph_.nodes[n].source);
    tape_result& result = results[find_slot(results.begin(), results.size(), id)];
    result.source = id;
    return result.entry;
  }

  // Adds an entry for each active input. A source's adjoint may be asked for, so it must hold outside every branch.
  constexpr void pull_back(int n) {
    const flat_node& node = graph_.nodes[n];
    const unsigned differentiable = node.source->op->differentiable;
    const int user_adjoint = differentiable == 0 ? none : adjoint(n);
    for (int k = 0; user_adjoint != none && k < node.arity; ++k) {
      const int input = graph_.inputs[node.first_input + k];
      if (!is_differentiable(differentiable, k) || !active_[input]) continue;
      tape_entry entry{.user = node.source->id, .input = k, .user_adjoint = user_adjoint};
      if (has_cond_) {
        entry.inside = branch_of_edge(n, k);
        entry.outside = is_source(input) ? always : branch_[input];
        if (entry.outside != entry.inside) entry.outside = guards_.common(entry.inside, entry.outside);
      }
      int& sum = adjoint(input);
      entry.previous = sum;
      sum = entries.push(entry);
    }
  }

  flat_graph graph_;
  constexpr_vector<bool> active_;  // is floating, or a loop, and depends on a source
  constexpr_vector<int> adjoint_;
  constexpr_vector<guard_id> branch_;
  guard_table guards_;
  bool has_cond_ = false;
};

// A tape as a constant.
template <int Capacity> struct static_tape {
  static_vector<tape_entry, Capacity> entries;
  static_vector<tape_branch, Capacity> branches;
  static_vector<tape_result, Capacity> results;

  constexpr explicit static_tape(const tape& source)
      : entries(source.entries), branches(source.branches), results(source.results) {}

  [[nodiscard]] constexpr int needed() const { return max(entries.size, max(branches.size, results.size)); }
};

}  // namespace weft::detail
