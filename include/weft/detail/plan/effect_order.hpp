// First pass: which writes each node follows. It orders the writes of each variable, and gives each read a version: how
// many of them it sees.
#pragma once

#include <cstdint>
#include <weft/detail/ir/flatten.hpp>
#include <weft/detail/plan/diagnostic.hpp>

namespace weft::detail::plan {

struct variable_history {
  const variable_info* info;
  int first;  // in effect_order::ordered_writes
  int writes;
};

class effect_order {
 public:
  constexpr_vector<variable_history> variables;
  constexpr_vector<int> ordered_writes;  // each variable's writes, in the order in which they will run
  constexpr_vector<int> variable;        // of each read and write
  constexpr_vector<int> version;         // of each read and write: how many writes come before it
  constexpr_vector<int> reads, writes, checks;

  constexpr effect_order(const flat_graph& graph, plan_diagnostic& diagnostic)
      : variable(graph.size()),
        version(graph.size()),
        graph_(graph),
        diagnostic_(diagnostic),
        write_number_(graph.size()) {
    collect();
    if (diagnostic_.failed()) return;
    if (needs_ancestors_) trace_ancestors();
    order_writes();
    if (needs_ancestors_) assign_read_versions();
  }

  [[nodiscard]] constexpr bool precedes(int write, int node) const {
    return words_ != 0 && write != node && reaches(node, write);
  }

  [[nodiscard]] constexpr bool precedes_a_check(int write) const {
    for (int c = 0; words_ != 0 && c < checks.size(); ++c) {
      if (precedes(write, checks[c])) return true;
    }
    return false;
  }

 private:
  struct control_edge {
    int effect;
    int dependency;
  };

  constexpr void collect() {
    hash_index placeholders;
    for (int n = 0, count = graph_.size(); n != count; ++n) {
      const op_kind kind = nodes_[n].kind;
      if (traits_of(kind).computes) continue;
      const node_info& node = *nodes_[n].source;
      if (kind == op_kind::placeholder) {
        const int known = placeholders.size();
        if (placeholders.insert(node.op->tag) < known)
          diagnostic_.report(plan_error::placeholder_redeclared, node.op->label);
      } else if (kind == op_kind::read || is_write(kind)) {
        note_use(n, node);
      } else if (may_fail(node)) {
        checks.push(n);
        needs_ancestors_ = needs_ancestors_ || (node.traits & trait::writes) != 0;
      } else if (kind == op_kind::depend) {
        order_after(graph_.input(n, 1), graph_.input(n, 0));
      } else if (kind == op_kind::cond) {
        order_after(graph_.input(n, 0), graph_.input(n, 1));
        order_after(graph_.input(n, 0), graph_.input(n, 2));
      }
    }
  }

  constexpr void note_use(int n, const node_info& node) {
    const variable_info& info = *node.op->variable;
    const int v = variable[n] = variable_names_.insert(info.name_id);
    if (v == variables.size()) variables.push({.info = &info, .first = 0, .writes = 0});
    variable_history& history = variables[v];
    if (history.info->id != info.id) diagnostic_.report(plan_error::variable_redeclared, info.name);
    if (node.kind == op_kind::read) {
      reads.push(n);
      needs_ancestors_ = needs_ancestors_ || (node.traits & trait::writes) != 0;
    } else {
      write_number_[n] = writes.push(n);
      needs_ancestors_ = ++history.writes > 1 || needs_ancestors_;
    }
  }

  // Puts the effects that only `later` reaches after those of `dependency`.
  constexpr void order_after(int dependency, int later) {
    const node_info& first = *nodes_[dependency].source;
    const node_info& second = *nodes_[later].source;
    if ((first.traits & trait::effects) == 0 || (second.traits & trait::effects) == 0) return;
    flat_graph both(first, trait::effects);
    const int shared = both.size();
    both.add(second);
    for (int n = shared; n < both.size(); ++n) {
      if (is_effect(both.nodes[n].kind))
        control_edges_.push({.effect = graph_.find(both.nodes[n].source->id), .dependency = dependency});
    }
    needs_ancestors_ = true;
  }

  [[nodiscard]] constexpr bool reaches(int node, int write) const {
    return ((ancestors_[node * words_ + write_number_[write] / 64] >>
             static_cast<unsigned>(write_number_[write] % 64)) &
            1U) != 0;
  }

  // Adds the ancestors of `from` to those of `node`. Returns whether that changed anything.
  constexpr bool inherit(int node, int from) {
    bool changed = false;
    for (int w = 0; w < words_; ++w) {
      std::uint64_t& bits = ancestors_[node * words_ + w];
      const std::uint64_t inherited = ancestors_[from * words_ + w];
      changed = changed || (inherited & ~bits) != 0;
      bits |= inherited;
    }
    const int depth = min(check_depth_[from] + (may_fail(*nodes_[node].source) ? 1 : 0), checks.size());
    if (depth <= check_depth_[node]) return changed;
    check_depth_[node] = depth;
    return true;
  }

  // Control edges may point backwards in the graph's order, so this iterates to a fixed point.
  constexpr void trace_ancestors() {
    words_ = writes.size() / 64 + 1;
    for (int i = 0; i < graph_.size() * words_; ++i) ancestors_.push(0);
    for (int i = 0; i < graph_.size(); ++i) check_depth_.push(0);
    for (const int w : writes)
      ancestors_[w * words_ + write_number_[w] / 64] = std::uint64_t{1} << static_cast<unsigned>(write_number_[w] % 64);
    for (bool changed = true; changed;) {
      for (int n = 0; n < graph_.size(); ++n) {
        const flat_node& node = nodes_[n];
        if ((node.source->traits & trait::effects) == 0) continue;
        for (int k = 0; k < node.arity; ++k) inherit(n, inputs_[node.first_input + k]);
      }
      changed = false;
      for (const control_edge& edge : control_edges_) changed = inherit(edge.effect, edge.dependency) || changed;
    }
    for (const control_edge& edge : control_edges_) {
      if (is_write(nodes_[edge.effect].kind) && reaches(edge.dependency, edge.effect)) {
        diagnostic_.report(plan_error::cyclic_order, graph_.op(edge.effect).label);
      }
    }
    stable_sort_by(checks, 0, checks.size(), check_depth_);
  }

  // std::stable_sort is not constexpr.
  static constexpr void stable_sort_by(constexpr_vector<int>& nodes, int first, int last,
                                       const constexpr_vector<int>& key) {
    for (int i = first + 1; i < last; ++i) {
      const int node = nodes[i];
      int at = i;
      for (; at > first && key[nodes[at - 1]] > key[node]; --at) nodes[at] = nodes[at - 1];
      nodes[at] = node;
    }
  }

  constexpr void order_writes() {
    for (variable_history& history : variables) {
      history.first = ordered_writes.push(history.writes, none);
      history.writes = 0;
    }
    for (const int w : writes) {
      variable_history& history = variables[variable[w]];
      ordered_writes[history.first + history.writes++] = w;
    }
    for (const variable_history& history : variables) {
      if (history.writes > 1) sort_writes(history.first, history.first + history.writes);
    }
  }

  // By how many of the others each follows. Of additions that commute, those that a failed check must leave done go
  // first.
  constexpr void sort_writes(int first, int last) {
    constexpr_vector<int>& ranks = version;  // reused, as a table for all nodes is slow to clear
    for (int i = first; i < last; ++i) {
      int& rank = ranks[ordered_writes[i]] = precedes_a_check(ordered_writes[i]) ? 0 : last - first;
      for (int j = first; j < last; ++j) rank += precedes(ordered_writes[j], ordered_writes[i]) ? 1 : 0;
    }
    stable_sort_by(ordered_writes, first, last, ranks);
    for (int i = first; i < last; ++i) version[ordered_writes[i]] = i - first;
  }

  constexpr void assign_read_versions() {
    for (const int read : reads) {
      const variable_history& history = variables[variable[read]];
      int seen = history.writes;
      while (seen > 0 && !precedes(ordered_writes[history.first + seen - 1], read)) --seen;
      version[read] = seen;
    }
  }

  const flat_graph& graph_;
  const flat_node* const nodes_ = graph_.nodes.begin();
  const int* const inputs_ = graph_.inputs.begin();
  plan_diagnostic& diagnostic_;
  hash_index variable_names_;
  constexpr_vector<int> write_number_;  // of each write: its position in `writes`
  constexpr_vector<control_edge> control_edges_;
  constexpr_vector<std::uint64_t> ancestors_;  // a bit for each write that a node is or follows
  constexpr_vector<int> check_depth_;          // the most checks on any path to a node
  int words_ = 0;                              // of ancestors_, for each node
  bool needs_ancestors_ = false;  // most programs write each variable at most once, after all reads and checks
};

}  // namespace weft::detail::plan
