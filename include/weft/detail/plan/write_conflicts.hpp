// Checks rule 5 of docs/ordering.md: two writes to one variable are ordered, exclusive, or additions whose order
// nothing can see.
#pragma once

#include <weft/detail/plan/effect_order.hpp>
#include <weft/detail/plan/liveness.hpp>

namespace weft::detail::plan {

class write_conflict_search {
 public:
  constexpr write_conflict_search(const flat_graph& graph, const effect_order& order,
                                  const constexpr_vector<int>& canonical, const liveness& live)
      : graph_(graph), order_(order), canonical_(canonical), live_(live) {}

  constexpr void run(plan_diagnostic& diagnostic) const {
    for (const variable_history& history : order_.variables) {
      for (int j = 1; j < history.writes; ++j) {
        for (int i = 0; i < j; ++i) {
          const int a = order_.ordered_writes[history.first + i];
          const int b = order_.ordered_writes[history.first + j];
          if (order_.precedes(a, b) || live_.guards.exclusive(live_.effect_guard[a], live_.effect_guard[b]) ||
              commute(a, b))
            continue;
          diagnostic.report(plan_error::unordered_writes, history.info->name);
          return;
        }
      }
    }
  }

 private:
  // Its own value, the variable after the addition, is not used.
  [[nodiscard]] constexpr bool is_unobserved_addition(int write) const {
    return (graph_.op(write).options & option::additive) != 0 && live_.value_guard[write] == never;
  }

  [[nodiscard]] constexpr bool follows_only_one(int node, int a, int b) const {
    return order_.precedes(a, node) != order_.precedes(b, node);
  }

  // Whether no read and no failed check can tell that a ran before b.
  [[nodiscard]] constexpr bool commute(int a, int b) const {
    if (!is_unobserved_addition(a) || !is_unobserved_addition(b)) return false;
    for (const int read : order_.reads) {
      const bool used = order_.variable[read] == order_.variable[a] && live_.value_guard[canonical_[read]] != never;
      if (used && follows_only_one(read, a, b)) return false;
    }
    if (!order_.precedes_a_check(a) || !order_.precedes_a_check(b)) return true;
    for (const int check : order_.checks) {
      if (order_.precedes(b, check) && !order_.precedes(a, check)) return false;
    }
    return true;
  }

  const flat_graph& graph_;
  const effect_order& order_;
  const constexpr_vector<int>& canonical_;
  const liveness& live_;
};

}  // namespace weft::detail::plan
