// The order in which reverse mode visits a graph's edges. Plain constexpr code; gradient.hpp instantiates it.
#pragma once

#include <weft/detail/ir/branches.hpp>
#include <weft/detail/ir/flatten.hpp>
#include <weft/detail/support/static_vector.hpp>

namespace weft::detail {

inline constexpr int seed_entry = 0;

// Adds one edge's contribution to its input's running sum.
struct tape_entry {
  hash_t user = 0;
  int input = 0;
  int user_sum = 0;     // the entry that completed the user's own gradient
  int earlier = 0;      // the entry that holds the input's sum so far
  int inside = always;  // the contribution leaves the branches from here up to `outside`
  int outside = always;
};

struct tape_branch {
  hash_t predicate = 0;
  bool taken = false;
  int parent = always;
};

struct tape_result {
  hash_t source;  // a node's id, or a variable's name
  int sum;
};

constexpr hash_t source_id(const node_info& node) {
  return node.kind == op_kind::read ? node.op->variable->name_id : node.id;
}

class tape {
 public:
  constexpr_vector<tape_entry> entries;
  constexpr_vector<tape_branch> branches;
  constexpr_vector<tape_result> results;  // a hash table by source, with linear probing. An empty slot has no sum.

  constexpr explicit tape(const node_info& y)
      : graph_(y), active_(graph_.size()), sum_(graph_.size(), none), branch_(graph_.size(), none) {
    mark_active();
    entries.push({});
    const int root = graph_.size() - 1;
    place_in_branches(root);
    if (active_[root]) running_sum(root) = seed_entry;
    for (int n = root; n >= 0; --n) {
      if (active_[n]) pull_back(n);
    }
    for (int g = 0; g < guards_.size(); ++g) {
      branches.push(
          {g == always ? 0 : graph_.nodes[guards_[g].predicate].source->id, guards_[g].taken, guards_[g].parent});
    }
    file_results();
  }

 private:
  constexpr void mark_active() {
    for (int n = 0; n < graph_.size(); ++n) {
      const flat_node& node = graph_.nodes[n];
      has_cond_ = has_cond_ || node.kind == op_kind::cond;
      const bool is_loop = node.kind == op_kind::loop || node.kind == op_kind::call;
      if (!is_floating(node.source->type) && !is_loop) continue;
      const operation& op = *node.source->op;
      bool active = (op.options & option::source) != 0;
      for (int k = 0; k < node.arity && !active; ++k) {
        active = passes(op.differentiable, k) && active_[graph_.inputs[node.first_input + k]];
      }
      active_[n] = active;
    }
  }

  constexpr int branch_of_edge(int n, int k) {
    if (graph_.nodes[n].kind != op_kind::cond || k == 0) return branch_[n];
    return guards_.enter(branch_[n], graph_.input(n, 0), k == 1);
  }

  constexpr void place_in_branches(int root) {
    if (!has_cond_) return;
    branch_[root] = always;
    for (int n = root; n >= 0; --n) {
      for (int k = 0; k < graph_.nodes[n].arity; ++k) {
        int& branch = branch_[graph_.input(n, k)];
        branch = guards_.common(branch, branch_of_edge(n, k));
      }
    }
  }

  [[nodiscard]] constexpr bool is_source(int n) const { return (graph_.op(n).options & option::source) != 0; }

  // All reads of a variable share one sum.
  constexpr int& running_sum(int n) {
    if (!is_source(n)) return sum_[n];
    const hash_t id = source_id(*graph_.nodes[n].source);
    const int number = sources_.insert(id);
    if (number == sums_of_sources_.size()) sums_of_sources_.push({id, none});
    return sums_of_sources_[number].sum;
  }

  constexpr void file_results() {
    const int slots = 2 * sums_of_sources_.size() + 1;
    results.push(slots, {0, none});
    for (const tape_result& result : sums_of_sources_) {
      auto slot = static_cast<int>(result.source % static_cast<hash_t>(slots));
      while (results[slot].sum != none) slot = (slot + 1) % slots;
      results[slot] = result;
    }
  }

  // A source's sum may be asked for, so it must hold outside every branch.
  constexpr void pull_back(int n) {
    const flat_node& node = graph_.nodes[n];
    const unsigned differentiable = node.source->op->differentiable;
    const int own = differentiable == 0 ? none : running_sum(n);
    for (int k = 0; own != none && k < node.arity; ++k) {
      const int input = graph_.inputs[node.first_input + k];
      if (!passes(differentiable, k) || !active_[input]) continue;
      tape_entry entry{node.source->id, k, own};
      if (has_cond_) {
        entry.inside = branch_of_edge(n, k);
        entry.outside = is_source(input) ? always : branch_[input];
      }
      int& sum = running_sum(input);
      entry.earlier = sum;
      sum = entries.push(entry);
    }
  }

  flat_graph graph_;
  constexpr_vector<bool> active_;  // is real and depends on a source
  constexpr_vector<int> sum_;
  constexpr_vector<int> branch_;
  guard_table guards_;
  hash_index sources_;
  constexpr_vector<tape_result> sums_of_sources_;
  bool has_cond_ = false;
};

template <int Capacity> struct frozen_tape {
  static_vector<tape_entry, Capacity> entries;
  static_vector<tape_branch, Capacity> branches;
  static_vector<tape_result, Capacity> results;

  constexpr explicit frozen_tape(const tape& source)
      : entries(source.entries), branches(source.branches), results(source.results) {}

  [[nodiscard]] constexpr int needed() const { return max(entries.size, max(branches.size, results.size)); }
};

}  // namespace weft::detail
