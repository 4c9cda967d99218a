/// @file
/// The edit distance between sequences of ids.
#pragma once

#include <utility>
#include <weft/graph/detail/routine.hpp>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/ops/elementwise/compare.hpp>
#include <weft/ops/reduction/reduce.hpp>

namespace weft {
namespace detail {

// Levenshtein's distance; or, if Common, the length of the longest common subsequence. Negative ids are absent.
template <bool Common> struct alignment_routine : routine<alignment_routine<Common>> {
  static constexpr const char* name = Common ? "common_subsequence" : "edit_distance";
  static constexpr hash_t attribute = 0;

  // One row of the table of costs, and the ids of `right` that are present.
  static constexpr index_t scratch_bytes(const routine_item& item) {
    return 2 * index_t{sizeof(index_t)} * (item.columns + 1);
  }

  template <class ThreadGroup> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int64_t* results,
                                                                      const std::int64_t* left,
                                                                      const std::int64_t* right) {
    if (ThreadGroup::thread_index() != 0) return;
    auto* const costs = item.scratch_as<index_t>();
    index_t* const ids = costs + item.columns + 1;
    index_t right_length = 0;
    for (index_t j = 0; j < item.columns; ++j) {
      if (right[item.number * item.columns + j] >= 0) ids[right_length++] = right[item.number * item.columns + j];
    }
    for (index_t j = 0; j <= right_length; ++j) costs[j] = j;
    index_t left_length = 0;
    for (index_t i = 0; i < item.rows; ++i) {
      const index_t id = left[item.number * item.rows + i];
      if (id < 0) continue;
      index_t diagonal = costs[0];
      costs[0] = ++left_length;
      for (index_t j = 1; j <= right_length; ++j) {
        // If a substitution costs 2, the distance counts the ids outside the longest common subsequence.
        const index_t replaced = diagonal + (id == ids[j - 1] ? 0 : (Common ? 2 : 1));
        diagonal = costs[j];
        costs[j] = min(replaced, min(costs[j], costs[j - 1]) + 1);
      }
    }
    results[item.number] = Common ? (left_length + right_length - costs[right_length]) / 2 : costs[right_length];
  }
};

// Rule::finish(the routine's result, the second operand) gives the result.
template <class Rule, bool Common> struct alignment_rule : rule {
  static constexpr domain accepts = domain::integer;

  template <class X> using batch_of = subshape<shape_of<X>, 0, max(shape_of<X>::rank - 1, 0)>;

  template <class A, class B> static constexpr auto build(A a, B b) {
    if constexpr (shape_of<A>::rank == 0 || shape_of<B>::rank == 0 || !common_of<batch_of<A>, batch_of<B>>::possible) {
      return diagnose<Rule, diagnostic::unequal_other_axes, shape_of<A>, shape_of<B>>();
    } else {
      constexpr int last = batch_of<A>::rank;
      constexpr auto items = count_of<batch_of<A>>();
      constexpr auto rows = axis_of<shape_of<A>, last>();
      constexpr auto columns = axis_of<shape_of<B>, last>();
      const auto right = weft::cast<std::int64_t>(conform<Rule, spliced<shape_of<B>, 0, last, batch_of<A>>>(b));
      return Rule::finish(run_routine<alignment_routine<Common>, std::int64_t, batch_of<A>, items, rows, columns>(
                              weft::cast<std::int64_t>(a), right),
                          right);
    }
  }
};

template <bool Normalize> struct edit_distance_rule : alignment_rule<edit_distance_rule<Normalize>, false> {
  WEFT_DETAIL_NAMED("edit_distance")

  static constexpr auto finish(auto edits, auto truth) {
    if constexpr (Normalize) {
      return weft::where(edits == zero, zero,
                         weft::cast<float>(edits) / weft::reduce_sum<-1>(weft::cast<float>(truth >= zero)));
    } else {
      return weft::cast<float>(edits);
    }
  }
};

}  // namespace detail

/// Gives Levenshtein's distance along the last axis. Negative ids are absent, so they serve as padding.
/// @tparam Normalize whether to divide by the length of the truth. An empty truth then gives infinity, or 0 if the
///   hypothesis is empty too.
/// @param hypothesis [..., m] integers
/// @param truth [..., n] integers of the same type
/// @return [...] `float`
/// @refuses scalars, unequal leading axes
template <bool Normalize = true, tensor_operand Hypothesis, tensor_operand Truth>
constexpr auto edit_distance(Hypothesis&& hypothesis, Truth&& truth) {
  return detail::call<detail::edit_distance_rule<Normalize>>(WEFT_DETAIL_FORWARD(hypothesis),
                                                             WEFT_DETAIL_FORWARD(truth));
}

}  // namespace weft
