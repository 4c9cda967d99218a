// Attention's gradients for a block of keys. It computes their weights again for one block of rows after another, and
// adds its part to the queries' gradient. Each lane has a key.
#pragma once

#include <weft/nn/detail/attention_head.hpp>
#include <weft/nn/detail/attention_staging.hpp>

namespace weft::detail {

inline constexpr index_t backward_rows = 96, backward_keys = 128;

template <class T> struct backward_scratch {
  T *keys, *values, *key_gradients, *value_gradients;  // in panels
  T* key_rows;                                         // the keys again, in panels of their depth
  T *queries, *output_gradients;                       // a block, as rows
  T *weights, *score_gradients;                        // [rows, panel]
  T* all_score_gradients;                              // [rows, keys]
  std::int64_t* key_numbers;

  WEFT_HOST_DEVICE constexpr backward_scratch(scratch_divider& memory, const attention_sizes& sizes)
      : keys(memory.take<T>(backward_keys * sizes.depth)),
        values(memory.take<T>(backward_keys * sizes.value_depth)),
        key_gradients(memory.take<T>(backward_keys * sizes.depth)),
        value_gradients(memory.take<T>(backward_keys * sizes.value_depth)),
        key_rows(memory.take<T>(backward_keys * round_up(sizes.depth, index_t{max_panel_width}))),
        queries(memory.take<T>(backward_rows * staged_stride(sizes.depth))),
        output_gradients(memory.take<T>(backward_rows * staged_stride(sizes.value_depth))),
        weights(memory.take<T>(backward_rows * max_panel_width)),
        score_gradients(memory.take<T>(backward_rows * max_panel_width)),
        all_score_gradients(memory.take<T>(backward_rows * staged_stride(backward_keys))),
        key_numbers(memory.take<std::int64_t>(backward_keys)) {}
};

// Of one head.
template <class T> struct attention_gradients {
  strided_array<T> of_output;
  strided_array<T> statistics;   // see attention_outputs
  strided_array<T> projections;  // each row's output times its gradient
  T *queries, *keys, *values;    // the results, or null
};

template <class Group, class T, class Stored> class attention_backward {
  using staging = attention_staging<Group, T>;
  using pack = typename staging::pack;
  static constexpr index_t lanes = staging::lanes, panel = staging::panel, all_stride = staged_stride(backward_keys);

 public:
  WEFT_DETAIL_IN_KERNELS attention_backward(const attention_head<T, Stored>& head,
                                            const attention_gradients<T>& gradients, const backward_scratch<T>& scratch)
      : head_(head), gradients_(gradients), in_(scratch) {}

  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE void run(attention_block keys) const {
    stage(keys);
    const index_t hidden_queries = head_.is_causal ? max<index_t>(keys.first + head_.queries - head_.keys, 0) : 0;
    for (index_t first = hidden_queries * head_.group; first < head_.rows(); first += backward_rows) {
      const attention_block rows = attention_block{0, head_.rows()}.part(first, backward_rows);
      const attention_block seen = keys.part(0, head_.visible_keys(rows.end() - 1) - keys.first);
      staging::copy_rows(
          in_.queries, staged_stride(head_.depth), [&](index_t i) { return head_.row_of(head_.q, first + i); },
          rows.count, head_.depth, head_.scale());
      staging::copy_rows(
          in_.output_gradients, staged_stride(head_.value_depth),
          [&](index_t i) { return head_.row_of(gradients_.of_output, first + i); }, rows.count, head_.value_depth);
      for (index_t at = 0; at < seen.count; at += panel) add_to_keys(rows, at, keys.part(at, panel));
      if (gradients_.queries != nullptr) add_to_queries(rows, seen.count);
    }
    unstage(gradients_.keys, in_.key_gradients, keys, head_.depth);
    unstage(gradients_.values, in_.value_gradients, keys, head_.value_depth);
  }

 private:
  WEFT_DETAIL_IN_KERNELS void stage(attention_block keys) const {
    const index_t columns = round_up(keys.count, index_t{panel});
    staging::rows_to_panels(in_.keys, [&](index_t j) { return head_.key(keys.first + j); }, keys.count, head_.depth);
    staging::rows_to_panels(
        in_.values, [&](index_t j) { return head_.value(keys.first + j); }, keys.count, head_.value_depth);
    for (index_t d = 0; d < head_.depth; d += panel) {
      staging::copy_rows(
          in_.key_rows + d * backward_keys, panel, [&](index_t j) { return head_.key(keys.first + j) + d; }, keys.count,
          min(index_t{panel}, head_.depth - d), head_.scale());
    }
    staging::fill(in_.key_gradients, columns * head_.depth, 0);
    staging::fill(in_.value_gradients, columns * head_.value_depth, 0);
    if (head_.rate > 0) for_each_in_group<Group>(0, columns, [&](index_t j) { in_.key_numbers[j] = keys.first + j; });
  }

  WEFT_DETAIL_IN_KERNELS static void unstage(T* result, T* panels, attention_block keys, index_t width) {
    if (result == nullptr) return;
    staging::panels_to_rows([&](index_t j) { return result + (keys.first + j) * width; }, panels, keys.count, width);
  }

  // One panel of keys, which begins at the block's key `at`.
  WEFT_DETAIL_IN_KERNELS void add_to_keys(attention_block all_rows, index_t at, attention_block keys) const {
    const index_t depth = head_.depth, value_depth = head_.value_depth, width = round_up(keys.count, index_t{lanes});
    index_t skipped = 0;  // the rows that see none of these keys
    while (head_.visible_keys(all_rows.first + skipped) <= keys.first) ++skipped;
    for_each_in_group<Group>(0, skipped, [&](index_t i) {
      for (index_t j = 0; j < width; j += lanes) staging::store(in_.all_score_gradients + i * all_stride + at + j, 0);
    });
    const attention_block rows = all_rows.part(skipped, backward_rows);
    const index_t q_stride = staged_stride(depth), g_stride = staged_stride(value_depth);
    const T *const q = in_.queries + skipped * q_stride, *const g = in_.output_gradients + skipped * g_stride;

    Group::multiply(
        panel_product<T>{rows.count, width, depth, q, q_stride, 1, in_.keys + at * depth, in_.weights, false});
    Group::multiply(panel_product<T>{rows.count, width, value_depth, g, g_stride, 1, in_.values + at * value_depth,
                                     in_.score_gradients, false});
    head_.template hide<Group>(in_.weights, rows, panel, keys, 1);
    T* const all = in_.all_score_gradients + skipped * all_stride + at;
    head_.rate > 0 ? differentiate_softmax<true>(rows, at, width, all)
                   : differentiate_softmax<false>(rows, at, width, all);
    if (gradients_.values != nullptr) {
      Group::multiply(panel_product<T>{value_depth, width, rows.count, g, 1, g_stride, in_.weights,
                                       in_.value_gradients + at * value_depth, true});
    }
    if (gradients_.keys != nullptr) {
      Group::multiply(panel_product<T>{depth, width, rows.count, q, 1, q_stride, in_.score_gradients,
                                       in_.key_gradients + at * depth, true});
    }
  }

  // From scores and the gradients of their weights, to weights and the gradients of their scores.
  template <bool Drops>
  WEFT_DETAIL_IN_KERNELS void differentiate_softmax(attention_block rows, index_t at, index_t width, T* all) const {
    T *const weights = in_.weights, *const score_gradients = in_.score_gradients;
    for_each_in_group<Group>(0, rows.count, [&, weights, score_gradients](index_t i) {
      const T* const statistics = head_.row_of(gradients_.statistics, rows.first + i);
      const pack maximum = statistics[0], inverse_sum = statistics[1];
      const pack projection = *head_.row_of(gradients_.projections, rows.first + i);
      for (index_t j = 0; j < width; j += lanes) {
        const pack probability = exp(staging::load(weights + i * panel + j) - maximum) * inverse_sum;
        pack weight = probability, gradient = staging::load(score_gradients + i * panel + j);
        if constexpr (Drops) {
          const auto numbers = Group::template load<true>(in_.key_numbers + at + j, lanes);
          const auto stays = head_.survives(numbers + decltype(numbers)(head_.first_draw(rows.first + i)));
          weight = select(stays, weight, pack(0)), gradient = select(stays, gradient, pack(0));
        }
        gradient = probability * (gradient - projection);
        staging::store(weights + i * panel + j, weight);
        staging::store(score_gradients + i * panel + j, gradient);
        staging::store(all + i * all_stride + j, gradient);
      }
    });
  }

  WEFT_DETAIL_IN_KERNELS void add_to_queries(attention_block rows, index_t keys) const {
    const index_t depth = head_.depth;
    for (index_t d = 0; d < depth; d += panel) {
      const index_t width = min(index_t{panel}, depth - d);
      Group::multiply(panel_product<T>{rows.count, round_up(width, index_t{lanes}), keys, in_.all_score_gradients,
                                       all_stride, 1, in_.key_rows + d * backward_keys, in_.weights, false});
      for_each_in_group<Group>(0, rows.count, [&](index_t i) {
        T* const to = gradients_.queries + head_.place_of(rows.first + i) * depth + d;
        for (index_t j = 0; j < width; j += lanes)
          staging::store(to + j, staging::load(to + j, width - j) + staging::load(in_.weights + i * panel + j),
                         width - j);
      });
    }
  }

  const attention_head<T, Stored>& head_;
  const attention_gradients<T>& gradients_;
  const backward_scratch<T>& in_;
};

}  // namespace weft::detail
