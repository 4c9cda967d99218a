// Q-learning for recommendations (Ie and others, 2019): which items to show together.
#pragma once

#include "../vocabulary.hpp"

namespace systems {

// Adds, one at a time, the item that most raises the slate's expected value. The user picks an item, or none, with a
// chance that follows its appeal.
template <int Slate, symbolic Q> constexpr auto greedy_slate(Q q, auto appeal, auto appeal_of_none) {
  const auto add_best = [=](auto shown, auto) {
    const auto worth =
        (reduce_sum(shown * appeal * q) + appeal * q) / (appeal_of_none + reduce_sum(shown * appeal) + appeal);
    const auto best = argmax<0>(where(shown > 0_k, -1e30_k, worth));
    return std::pair(shown + one_hot<dim_of<Q, 0>>(best), best);
  };
  return scan_with_output(add_best, range<Slate>(), zeros_like(q)).second;
}

template <int Items> inline constexpr auto slate_counts = variable<"slate/counts", std::int32_t, Items>();

// The slate, with the effects of counting its items and printing it. Additions need no order among themselves.
template <int Items> constexpr auto counted(auto slate) {
  const auto count = [](auto item) { return assign_add(slate_counts<Items>, one_hot<Items, std::int32_t>(item)); };
  return control_dependencies(group(map_structure(count, unstack<0>(slate))), print<"slate">(slate))(slate);
}

// How far the value of the clicked item is from its reward, plus what the next slate promises.
constexpr auto slate_error(auto q_of_click, auto reward, auto next_slate, auto next_q, auto appeal, auto appeal_of_none,
                           auto discount) {
  const auto shown = gather(appeal, next_slate);
  const auto promise = reduce_sum(shown * gather(next_q, next_slate)) / (appeal_of_none + reduce_sum(shown));
  return square(q_of_click - stop_gradient(reward + discount * promise));
}

}  // namespace systems
