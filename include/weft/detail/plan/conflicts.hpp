// Ordering rule 5: two writes to one variable are ordered, exclusive, or additions whose order nothing can see.
#pragma once

#include <weft/detail/plan/liveness.hpp>
#include <weft/detail/plan/order.hpp>

namespace weft::detail::plan {

class conflict_search {
 public:
  constexpr conflict_search(const flat_graph& graph, const effect_order& order, const constexpr_vector<int>& same,
                            const liveness& live)
      : graph_(graph), order_(order), same_(same), live_(live) {}

  constexpr void run(refusal& problem) const {
    for (const variable_history& history : order_.variables) {
      for (int j = 1; j < history.writes; ++j) {
        for (int i = 0; i < j; ++i) {
          const int a = order_.chains[history.first + i];
          const int b = order_.chains[history.first + j];
          if (order_.precedes(a, b) || live_.guards.exclusive(guard_id{live_.runs[a]}, guard_id{live_.runs[b]}) ||
              commute(a, b))
            continue;
          problem.report(mistake::unordered_writes, history.info->name);
          return;
        }
      }
    }
  }

 private:
  [[nodiscard]] constexpr bool is_blind_addition(int write) const {
    return (graph_.op(write).options & option::additive) != 0 && live_.needed[write] == none;
  }

  [[nodiscard]] constexpr bool follows_only_one(int node, int a, int b) const {
    return order_.precedes(a, node) != order_.precedes(b, node);
  }

  [[nodiscard]] constexpr bool commute(int a, int b) const {
    if (!is_blind_addition(a) || !is_blind_addition(b)) return false;
    for (const int read : order_.reads) {
      const bool used = order_.variable[read] == order_.variable[a] && live_.needed[same_[read]] != none;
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
  const constexpr_vector<int>& same_;
  const liveness& live_;
};

}  // namespace weft::detail::plan
