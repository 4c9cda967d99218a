/// @file
/// Multi-head attention, with its projections.
#pragma once

#include <type_traits>
#include <weft/layers/dense.hpp>
#include <weft/nn/attention.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(multi_head_attention)

// [batch, Heads, length, Depth]
template <auto Heads, auto Depth> constexpr auto project_to_heads(auto prefix, auto x) {
  using projected = decltype(layers::dense<product<Heads, Depth>>(prefix, x));
  return transpose_rule<0, 2, 1, 3>::build(
      reshape_to<spliced<shape_of<projected>, 2, 3, shape<Heads, Depth>>>(projected{}));
}

template <class Keep> constexpr auto mask_of_heads(Keep keep) {
  if constexpr (!is_node<Keep>) {
    return keep;
  } else if constexpr (shape_of<Keep>::rank != 3) {
    return keep;
  } else {
    return insert_axis<1>(keep);
  }
}

}  // namespace detail

namespace layers {

/// Projects queries, keys and values, attends in each head, and projects the joined heads.
/// @tparam Heads the number of heads. Each takes `depth / Heads` consecutive channels of a projection.
/// @tparam KeyHeads the number of heads of keys and values, which divides Heads. Neighbouring heads share one.
/// @param prefix the scope of the dense layers `query` and `output`, with `depth` units, and `key` and `value`, with
///   `depth / Heads * KeyHeads`
/// @param queries [batch, queries, depth]
/// @param memory [batch, keys, memory depth]: the source of keys and values. For self-attention it is `queries`.
/// @param keep bool, true where a query may see a key. It broadcasts to [batch, queries, keys], or has rank 4 with the
/// heads second. By default weft::no_mask.
/// @param rate the dropout of the attention weights; 0 by default
/// @param mode needed if there is a rate
/// @return [batch, queries, depth]
/// @refuses other ranks, unequal batches or element types, a depth that is not static or that Heads does not divide
template <extent_argument auto Heads, extent_argument auto KeyHeads = Heads, scope_argument Scope, symbolic Q,
          symbolic M, detail::mask_argument Keep = detail::no_mask_flag, symbolic Rate = detail::zero_literal,
          class Mode = std::conditional_t<std::is_same_v<Rate, detail::zero_literal>, detail::fixed_mode<false>,
                                          detail::no_mode>>
constexpr auto multi_head_attention(Scope prefix, Q queries, M memory, Keep keep = {}, Rate rate = {}, Mode mode = {}) {
  using namespace detail;
  using name = multi_head_attention_name;
  if constexpr (!suits_layer<name, Q, 3, -1, 3>()) {
    return invalid{};
  } else if constexpr (!suits_layer<name, M, 3, -1, 3>()) {
    return invalid{};
  } else if constexpr (!std::is_same_v<dtype_of<Q>, dtype_of<M>>) {
    return diagnose<name, diagnostic::mixed_types, dtype_of<Q>, dtype_of<M>>();
  } else if constexpr (!common_of<subshape<shape_of<Q>, 0, 1>, subshape<shape_of<M>, 0, 1>>::possible) {
    return diagnose<name, diagnostic::unequal_lengths, shape_of<Q>, shape_of<M>>();
  } else if constexpr (!is_static(extent_of(Heads)) ||
                       !divide_exactly(value_of<shape_of<Q>>.axes[2], extent_of(Heads)).exists) {
    WEFT_DETAIL_DIAGNOSE("multi_head_attention: the number of heads must divide the depth", shape_of<Q>, shape<Heads>);
  } else if constexpr (!is_static(extent_of(KeyHeads)) ||
                       !divide_exactly(extent_of(Heads), extent_of(KeyHeads)).exists) {
    WEFT_DETAIL_DIAGNOSE("multi_head_attention: the number of key heads must divide the number of heads",
                         shape<Heads, KeyHeads>);
  } else {
    constexpr auto width = axis_of<shape_of<Q>, 2>();
    constexpr auto heads = product<Heads>;
    constexpr auto depth = derive<symbol_kind::quotient, width, heads>();
    constexpr auto key_heads = product<KeyHeads>;
    const auto attended = weft::transpose<0, 2, 1, 3>(attend_with_dropout<grouped_attention_rule>(
        prefix / scope<"dropout">, project_to_heads<heads, depth>(prefix / scope<"query">, queries),
        project_to_heads<key_heads, depth>(prefix / scope<"key">, memory),
        project_to_heads<key_heads, depth>(prefix / scope<"value">, memory), mask_of_heads(keep), rate, mode));
    if constexpr (any_invalid<decltype(attended)>) {
      return invalid{};
    } else {
      return layers::dense<width>(prefix / scope<"output">, reshape_to<shape_of<Q>>(attended));
    }
  }
}

}  // namespace layers
}  // namespace weft
