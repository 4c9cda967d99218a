// Attention and its gradients as routines. See attention_head.hpp for their operands. The optional ones are a mask,
// and then dropout's key for each outer index, and its rate.
#pragma once

#include <weft/nn/detail/attention_backward.hpp>
#include <weft/nn/detail/attention_curvature.hpp>
#include <weft/nn/detail/attention_decode.hpp>

namespace weft::detail {

template <class Derived, class Scratch, bool Causal, class T, class... Others> struct attention_routine_base
    : routine<Derived> {
  using panel_element = T;
  static constexpr hash_t attribute =
      hash({Causal, static_cast<hash_t>(dtype_code<T>), static_cast<hash_t>(dtype_code<Others>)...});
  static constexpr unsigned options = option::strided | option::multiplies;
  static constexpr int batched_operands = 1;

  static constexpr index_t scratch_bytes(const routine_item& item) {
    scratch_divider memory(nullptr);
    static_cast<void>(Scratch(memory, attention_sizes(item)));
    return memory.bytes();
  }

  // The address of one of the equal parts of a result.
  WEFT_HOST_DEVICE static T* part_of(T* result, index_t number, index_t elements) {
    return result == nullptr ? nullptr : result + number * elements;
  }
};

// The results are the outputs, and two statistics for each row. An item is a block of a head's rows.
template <bool Causal, class T, class Stored, class... Optional> struct attention_routine
    : attention_routine_base<attention_routine<Causal, T, Stored, Optional...>, forward_scratch<T>, Causal, T, Stored,
                             Optional...> {
  static constexpr const char* name = "attention";
  static constexpr int results = 2;

  static constexpr index_t item_cost(const routine_item& item) {
    const attention_sizes sizes(item);
    return min(max<index_t>(sizes.rows(), 8), forward_rows) * (sizes.keys + 16) *
           (sizes.depth + sizes.value_depth + 16) / 8;
  }

  template <class Group> WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, routine_results<T> wanted,
                                                                strided_array<T> q, strided_array<Stored> k,
                                                                strided_array<Stored> v,
                                                                strided_array<Optional>... optional) {
    const index_t rows = attention_sizes(item).rows(), blocks = divide_up(rows, index_t{forward_rows});
    attention_head<T, Stored> head(item, item.number / blocks, Causal, q, k, v);
    (head.take(optional), ...);
    scratch_divider memory(item.scratch);
    const forward_scratch<T> scratch(memory, head);
    const attention_outputs<T> outputs{
        attention_routine::part_of(wanted.arrays[0], head.number, rows * head.value_depth),
        attention_routine::part_of(wanted.arrays[1], head.number, rows * 2)};
    if constexpr (std::is_same_v<T, float>) {
      if (attention_decode<Group, Stored>::suits(head))
        return attention_decode<Group, Stored>::run(head, scratch, outputs);
    }
    // Under a causal mask the last rows take longest, so they go first.
    const index_t first = (blocks - 1 - item.number % blocks) * forward_rows;
    attention_forward<Group, T, Stored>::run(head, attention_block{0, rows}.part(first, forward_rows), scratch,
                                             outputs);
  }
};

// The results are the gradients of the queries, the keys and the values. A head's blocks of keys are dealt out to
// `item.extents[4]` items, each with its own part of the queries' gradient, so the order of each sum is fixed.
template <bool Causal, class T, class Stored, class... Optional> struct attention_gradient_routine
    : attention_routine_base<attention_gradient_routine<Causal, T, Stored, Optional...>, backward_scratch<T>, Causal, T,
                             Stored, Optional...> {
  static constexpr const char* name = "attention_gradient";
  static constexpr int results = 3;
  static constexpr unsigned differentiable = 15;

  static constexpr index_t item_cost(const routine_item& item) {
    const attention_sizes sizes(item);
    return (sizes.rows() + 16) * (sizes.keys / max<index_t>(item.extents[4], 1) + 16) *
           (sizes.depth + sizes.value_depth + 16) / 4;
  }

  template <class Group>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, routine_results<T> wanted, strided_array<T> q,
                                         strided_array<Stored> k, strided_array<Stored> v, strided_array<T> g,
                                         strided_array<T> statistics, strided_array<T> projections,
                                         strided_array<Optional>... optional) {
    const index_t parts = item.extents[4];
    attention_head<T, Stored> head(item, item.number / parts, Causal, q, k, v);
    (head.take(optional), ...);
    const attention_gradients<T> gradients{
        head.own(g),
        head.own(statistics),
        head.own(projections),
        attention_gradient_routine::part_of(wanted.arrays[0], item.number, head.rows() * head.depth),
        attention_gradient_routine::part_of(wanted.arrays[1], head.number, head.keys * head.depth),
        attention_gradient_routine::part_of(wanted.arrays[2], head.number, head.keys * head.value_depth)};
    if (T* const sums = gradients.queries; sums != nullptr)
      for_each_in_group<Group>(0, head.rows() * head.depth, [sums](index_t i) { sums[i] = 0; });
    scratch_divider memory(item.scratch);
    const backward_scratch<T> scratch(memory, head);
    const attention_backward<Group, T, Stored> backward(head, gradients, scratch);
    for (index_t first = item.number % parts * backward_keys; first < head.keys; first += parts * backward_keys)
      backward.run(attention_block{0, head.keys}.part(first, backward_keys));
  }

  template <int Result, int I>
  static constexpr auto gradient(auto u, auto, auto q, auto k, auto v, auto g, auto, auto, auto... optional) {
    return attention_curvature<Causal, Result, I>(u, q, k, v, g, optional...);
  }
};

}  // namespace weft::detail
