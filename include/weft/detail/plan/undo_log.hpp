// Part of the last pass: which writes a failed check must undo. Two sequences can each put a write before a check. One
// write must then run before the other's check, although it is not ordered before it.
#pragma once

#include <weft/detail/plan/effect_order.hpp>
#include <weft/detail/plan/tables.hpp>

namespace weft::detail::plan {

// Is told of the effects in the order in which they run. `write` and `check` are nodes of the user's graph.
class undo_log {
 public:
  constexpr undo_log(const effect_order& order, constexpr_vector<undo_entry>& undos) : order_(order), undos_(undos) {}

  constexpr void note_write(int write, step_id writer) { writes_.push({write, writer}); }

  // `number` is its position in the program's checks.
  constexpr void note_check(int check, int number) {
    for (int i = writes_.size() - 1; i >= 0; --i) {
      const earlier_write write = writes_[i];
      if (!order_.precedes(write.node, check))
        undos_.push({.check = number, .step = write.step, .variable = order_.variable[write.node]});
    }
  }

 private:
  struct earlier_write {
    int node;
    step_id step;
  };

  const effect_order& order_;
  constexpr_vector<undo_entry>& undos_;
  constexpr_vector<earlier_write> writes_;
};

}  // namespace weft::detail::plan
