// The causal mask, and how it is told from the rest of a mask.
#pragma once

#include <type_traits>
#include <weft/ops/shape/diagonal.hpp>

namespace weft::detail {

struct no_mask_flag {};

template <auto Queries, auto Keys> constexpr auto causal_mask_of(shape<Queries, Keys>) {
  return diagonal_offsets<shape<Queries, Keys>>() <=
         extent_as<std::int64_t, Keys>() - extent_as<std::int64_t, Queries>();
}

// A mask is causality, if Causal, and also Rest.
template <bool Causal, class Rest> struct mask_parts {
  static constexpr bool is_causal = Causal;
  using rest = Rest;
};

template <bool CausalA, class A, bool CausalB, class B>
constexpr auto both_masks(mask_parts<CausalA, A>, mask_parts<CausalB, B>) {
  if constexpr (std::is_same_v<A, no_mask_flag> || std::is_same_v<B, no_mask_flag>) {
    return mask_parts<CausalA || CausalB, std::conditional_t<std::is_same_v<A, no_mask_flag>, B, A>>{};
  } else {
    return mask_parts<CausalA || CausalB, decltype(logical_and_op::build(A{}, B{}))>{};
  }
}

// Whether the node is an index map that leaves the last two axes alone.
constexpr bool keeps_matrix(const node_info& node) {
  if (node.kind != op_kind::reshape && node.kind != op_kind::broadcast) return false;
  const shape_value &to = *node.shape, &from = *node.inputs[0]->shape;
  return to.rank >= 2 && from.rank >= 2 && to.axes[to.rank - 1] == from.axes[from.rank - 1] &&
         to.axes[to.rank - 2] == from.axes[from.rank - 2];
}

// Scores is [queries, keys].
template <class Scores, class Keep> constexpr auto split_mask([[maybe_unused]] Keep keep) {
  if constexpr (std::is_same_v<Keep, no_mask_flag>) {
    return mask_parts<false, Keep>{};
  } else if constexpr (std::is_same_v<Keep, decltype(causal_mask_of(Scores{}))>) {
    return mask_parts<true, no_mask_flag>{};
  } else if constexpr (std::is_same_v<op_of<Keep>, logical_and_op>) {
    using parts = decltype(both_masks(split_mask<Scores>(input_of<0>(keep)), split_mask<Scores>(input_of<1>(keep))));
    return std::conditional_t<parts::is_causal, parts, mask_parts<false, Keep>>{};
  } else if constexpr (keeps_matrix(info_of<Keep>)) {
    using parts = decltype(split_mask<Scores>(input_of<0>(keep)));
    using rest = typename parts::rest;
    if constexpr (!parts::is_causal) {
      return mask_parts<false, Keep>{};
    } else if constexpr (std::is_same_v<rest, no_mask_flag>) {
      return parts{};
    } else {  // the same index map, of a view
      using input = shape_of<decltype(input_of<0>(keep))>;
      const auto view = broadcast_unchecked<input>(conform<logical_and_op, input, true>(rest{}));
      return mask_parts<true, decltype(make<op_of<Keep>, bool, shape_of<Keep>>(view))>{};
    }
  } else {
    return mask_parts<false, Keep>{};
  }
}

}  // namespace weft::detail
