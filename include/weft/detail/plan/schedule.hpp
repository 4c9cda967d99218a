// Sixth pass: one order for all nodes. A variable is overwritten in place, so a store waits for the readers of the old
// value, and for the checks that could forbid it. A reader that cannot go first gets a snapshot.
#pragma once

#include <cstdint>
#include <weft/detail/plan/dataflow.hpp>

namespace weft::detail::plan {

// A depth-first search with a stack of its own, because graphs are deeper than the limit on constexpr recursion.
class scheduler {
 public:
  constexpr scheduler(dataflow& flow, plan_diagnostic& diagnostic)
      : flow_(flow), diagnostic_(diagnostic), progress_(flow.nodes.size()), readers_(flow.nodes.size(), none) {}

  constexpr constexpr_vector<node_id> run() {
    order_.reserve(flow_.nodes.size());
    const node* const nodes = flow_.nodes.begin();
    const edge* const edges = flow_.edges.begin();
    for (int n = flow_.nodes.size() - 1; n >= 0; --n) {
      for (int e = nodes[n].first_edge, end = e + nodes[n].arity; e != end; ++e) {
        const node_id store = nodes[edges[e].node].overwritten_by;
        if (store != no_node && store != n) flow_.lists.prepend(readers_[store], node_id{n});
      }
    }
    for (const constexpr_vector<node_id>* roots : {&flow_.checks, &flow_.sinks}) {
      for (const node_id root : *roots) {
        if (!visit(root)) diagnostic_.report(plan_error::cyclic_order, "");
      }
    }
    return static_cast<constexpr_vector<node_id>&&>(order_);
  }

 private:
  enum progress : std::uint8_t { unvisited, on_stack, done };

  struct frame {
    node_id node;
    int next_edge;
    int end_edge;
    int dependencies;  // the rest of the list
  };

  constexpr frame enter(node_id n) {
    progress_[n] = on_stack;
    const node& entered = flow_.nodes[n];
    return {.node = n,
            .next_edge = entered.first_edge,
            .end_edge = entered.first_edge + entered.arity,
            .dependencies = entered.dependencies};
  }

  // Schedules a node after all that it needs. Fails if it needs one that is waiting for it.
  constexpr bool visit(node_id root) {
    if (progress_[root] != unvisited) return progress_[root] == done;
    const int base = stack_.size();  // `finish` may visit other nodes meanwhile
    frame top = enter(root);
    while (true) {
      node_id next = no_node;
      if (top.dependencies != none) {
        const node_lists::cell cell = flow_.lists[top.dependencies];
        next = cell.node;
        top.dependencies = cell.next;
      } else if (top.next_edge < top.end_edge) {
        next = flow_.edges[top.next_edge++].node;
      } else {
        finish(top.node);
        if (stack_.size() == base) return true;
        top = stack_.pop();
        continue;
      }
      const progress state = progress_[next];
      if (state == on_stack) break;
      if (state == unvisited) {
        stack_.push(top);
        top = enter(next);
      }
    }
    progress_[top.node] = unvisited;
    while (stack_.size() != base) progress_[stack_.pop().node] = unvisited;
    return false;
  }

  constexpr void finish(node_id n) {
    const node& finished = flow_.nodes[n];
    const node_kind kind = finished.kind;
    const node_id next = finished.runs_next;
    if (finished.effect != none || kind == node_kind::call) {
      if (finished.may_fail()) ++checks_done_;
      if (writes_variable(finished)) prepare_overwrite(n);  // which may move the nodes
    }
    progress_[n] = done;
    if (kind != node_kind::constant) order_.push(n);
    if (next != no_node && flow_.nodes[next].guard == flow_.nodes[n].guard) visit(next);
  }

  // Schedules the checks and the readers of the old value, as far as they do not need the store.
  constexpr void prepare_overwrite(node_id store) {
    for (int c = 0; checks_done_ < flow_.checks.size() && c < flow_.checks.size(); ++c) visit(flow_.checks[c]);
    bool all_done = true;
    for (int list = readers_[store]; list != none; list = flow_.lists[list].next)
      all_done = visit(flow_.lists[list].node) && all_done;
    if (!all_done) redirect_late_readers(store);
  }

  constexpr void redirect_late_readers(node_id store) {
    node_id snapshot = no_node;
    for (int list = readers_[store]; list != none; list = flow_.lists[list].next) {
      const node_id reader = flow_.lists[list].node;
      for (int k = 0; progress_[reader] != done && k < flow_.nodes[reader].arity; ++k) {
        const int e = flow_.nodes[reader].first_edge + k;
        const node_id version = flow_.edges[e].node;
        if (flow_.nodes[version].overwritten_by != store) continue;
        if (snapshot == no_node) snapshot = take_snapshot(version);
        flow_.edges[e].node = snapshot;
      }
    }
  }

  constexpr node_id take_snapshot(node_id version) {
    visit(version);
    const node old = flow_.nodes[version];
    const edge input{version};
    const node_id snapshot =
        flow_.add({.kind = node_kind::copy, .type = old.type, .count = old.count, .range = old.count}, &input, 1);
    progress_.push(done);
    order_.push(snapshot);
    return snapshot;
  }

  dataflow& flow_;
  plan_diagnostic& diagnostic_;
  constexpr_vector<progress> progress_;
  constexpr_vector<int> readers_;  // of each store: a list of those that read the version that it overwrites
  constexpr_vector<node_id> order_;
  constexpr_vector<frame> stack_;
  int checks_done_ = 0;
};

}  // namespace weft::detail::plan
