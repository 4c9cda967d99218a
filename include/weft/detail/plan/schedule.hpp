// Sixth pass: one order for all nodes. A variable is overwritten in place, so a store waits for the readers of the old
// value, and for the checks that could forbid it. A reader that cannot go first gets a snapshot.
#pragma once

#include <cstdint>
#include <weft/detail/plan/builder.hpp>

namespace weft::detail::plan {

class scheduler {
 public:
  constexpr scheduler(dataflow& flow, refusal& problem)
      : flow_(flow), problem_(problem), progress_(flow.nodes.size()), readers_(flow.nodes.size(), none) {}

  constexpr constexpr_vector<int> run() {
    order_.reserve(flow_.nodes.size());
    const node* const nodes = flow_.nodes.begin();
    const edge* const edges = flow_.edges.begin();
    for (int n = flow_.nodes.size() - 1; n >= 0; --n) {
      for (int at = nodes[n].first_edge, last = at + nodes[n].arity; at != last; ++at) {
        const int store = nodes[edges[at].node].replaced_by;
        if (store != none && store != n) flow_.lists.prepend(readers_[store], n);
      }
    }
    for (const constexpr_vector<int>* roots : {&flow_.checks, &flow_.sinks}) {
      for (const int root : *roots) {
        if (!visit(root)) problem_.report(mistake::cyclic_order, "");
      }
    }
    return static_cast<constexpr_vector<int>&&>(order_);
  }

 private:
  enum progress : std::uint8_t { waiting, open, done };

  struct frame {
    int node;
    int next_edge;
    int last_edge;
    int after;
  };

  constexpr frame enter(int n) {
    progress_[n] = open;
    const node& entered = flow_.nodes[n];
    return {n, entered.first_edge, entered.first_edge + entered.arity, entered.after};
  }

  // Schedules a node after all that it needs. Fails if it needs one that is waiting for it.
  constexpr bool visit(int root) {
    if (progress_[root] != waiting) return progress_[root] == done;
    const int floor = stack_.size();  // `finish` may visit other nodes meanwhile
    frame top = enter(root);
    while (true) {
      int next = none;
      if (top.after != none) {
        const list_pool::cell cell = flow_.lists[top.after];
        next = cell.value;
        top.after = cell.next;
      } else if (top.next_edge < top.last_edge) {
        next = flow_.edges[top.next_edge++].node;
      } else {
        finish(top.node);
        if (stack_.size() == floor) return true;
        top = stack_.pop();
        continue;
      }
      const progress state = progress_[next];
      if (state == open) break;
      if (state == waiting) {
        stack_.push(top);
        top = enter(next);
      }
    }
    progress_[top.node] = waiting;
    while (stack_.size() != floor) progress_[stack_.pop().node] = waiting;
    return false;
  }

  constexpr void finish(int n) {
    const node& self = flow_.nodes[n];
    const node_kind kind = self.kind;
    const int next = self.follower;
    if (kind >= node_kind::check && self.may_fail()) ++checks_done_;
    if (kind >= node_kind::store && flow_.writes_variable(self)) clear_way_for(n);  // which may move the nodes
    progress_[n] = done;
    if (kind != node_kind::constant) order_.push(n);
    if (next != none && flow_.nodes[next].guard == flow_.nodes[n].guard) visit(next);
  }

  constexpr void clear_way_for(int store) {
    for (int c = 0; checks_done_ < flow_.checks.size() && c < flow_.checks.size(); ++c) visit(flow_.checks[c]);
    bool all_done = true;
    for (int list = readers_[store]; list != none; list = flow_.lists[list].next)
      all_done = visit(flow_.lists[list].value) && all_done;
    if (all_done) return;
    int snapshot = none;
    for (int list = readers_[store]; list != none; list = flow_.lists[list].next) {
      const int reader = flow_.lists[list].value;
      for (int k = 0; progress_[reader] != done && k < flow_.nodes[reader].arity; ++k) {
        const int at = flow_.nodes[reader].first_edge + k;
        const int state = flow_.edges[at].node;
        if (flow_.nodes[state].replaced_by != store) continue;
        if (snapshot == none) snapshot = take_snapshot(state);
        flow_.edges[at].node = snapshot;
      }
    }
  }

  constexpr int take_snapshot(int state) {
    visit(state);
    const node old = flow_.nodes[state];
    progress_.push(done);
    const int snapshot = flow_.add({node_kind::copy, old.type, &copying, old.count, old.count}, {{state}});
    order_.push(snapshot);
    return snapshot;
  }

  dataflow& flow_;
  refusal& problem_;
  constexpr_vector<progress> progress_;
  constexpr_vector<int> readers_;  // of the state that each store replaces
  constexpr_vector<int> order_;
  constexpr_vector<frame> stack_;
  int checks_done_ = 0;
};

}  // namespace weft::detail::plan
