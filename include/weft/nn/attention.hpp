/// @file
/// Attention without variables, its masks, and the sinusoidal position signal.
#pragma once

#include <weft/nn/detail/attention_graph.hpp>
#include <weft/nn/softmax.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft {
namespace detail {

template <class Q, class K, class V> constexpr diagnostic attention_diagnostic() {
  constexpr shape_value q = value_of<shape_of<Q>>, k = value_of<shape_of<K>>, v = value_of<shape_of<V>>;
  if constexpr (q.rank < 2 || k.rank < 2 || v.rank < 2) {
    return diagnostic::rank;
  } else if constexpr (!broadcast_of<matmul_rule::batch_of<shape_of<Q>>, matmul_rule::batch_of<shape_of<K>>,
                                     matmul_rule::batch_of<shape_of<V>>>::possible) {
    return diagnostic::broadcast;
  } else {
    const bool differ = compare_axes(q.axes[q.rank - 1], k.axes[k.rank - 1]) == equality::impossible ||
                        compare_axes(k.axes[k.rank - 2], v.axes[v.rank - 2]) == equality::impossible;
    return differ ? diagnostic::unequal_paired_axes : diagnostic::ok;
  }
}

template <class T>
concept mask_argument = symbolic<T> || std::same_as<T, no_mask_flag>;

// The base of the rules that take queries, keys, values and perhaps a mask.
template <class Rule> struct attention_rule_base : rule {
  static constexpr domain accepts = domain::floating;
  static constexpr int auxiliary = 3;
  static constexpr domain auxiliary_accepts = domain::boolean;

  template <class Dropout, class Q, class K, class V, class Keep = no_mask_flag>
  static constexpr auto attend(Q, K, V, Keep keep = {}) {
    constexpr diagnostic problem = attention_diagnostic<Q, K, V>();
    if constexpr (problem != diagnostic::ok) {
      return diagnose<Rule, problem, shape_of<Q>, shape_of<K>, shape_of<V>>();
    } else if constexpr (!masks<Keep, typename attention_call<Rule, Q, K, V>::scores>()) {
      return diagnose<Rule, diagnostic::broadcast, typename attention_call<Rule, Q, K, V>::scores, shape_of<Keep>>();
    } else {
      return attention_call<Rule, Q, K, V>::build(keep, Dropout{});
    }
  }

  template <class Keep, class Scores> static constexpr bool masks() {
    if constexpr (std::is_same_v<Keep, no_mask_flag>) {
      return true;
    } else {
      return broadcasts_to(value_of<shape_of<Keep>>, value_of<Scores>);
    }
  }
};

struct dot_product_attention_name : attention_rule_base<dot_product_attention_name> {
  WEFT_DETAIL_NAMED("dot_product_attention")
};

template <class Dropout = no_dropout> struct attention_rule : dot_product_attention_name {
  static constexpr auto build(auto... operands) { return attend<Dropout>(operands...); }
};

template <class Bias> struct added_to_scores {};

// The bias may have a gradient as large as all the scores, so this is composed.
struct biased_attention_rule : rule {
  WEFT_DETAIL_NAMED("dot_product_attention")
  static constexpr domain accepts = domain::floating;

  template <class Q, class K, class V, class Bias> static constexpr auto build(Q q, K k, V v, Bias bias) {
    constexpr diagnostic problem = attention_diagnostic<Q, K, V>();
    if constexpr (problem != diagnostic::ok) {
      return diagnose<biased_attention_rule, problem, shape_of<Q>, shape_of<K>, shape_of<V>>();
    } else {
      using products = decltype(weft::matmul(q, weft::matrix_transpose(k)));
      if constexpr (!broadcasts_to(value_of<shape_of<Bias>>, value_of<shape_of<products>>)) {
        return diagnose<biased_attention_rule, diagnostic::broadcast, shape_of<products>, shape_of<Bias>>();
      } else {
        constexpr auto depth = axis_of<shape_of<Q>, shape_of<Q>::rank - 1>();
        const auto scale = weft::rsqrt(weft::maximum(extent_as<dtype_of<Q>, depth>(), one));
        const auto is_hidden = bias == identity_constant<max_reducer, dtype_of<Q>>();
        return weft::matmul(nn::masked_softmax(products{} * scale + bias, !is_hidden), v);
      }
    }
  }
};

struct grouped_attention_name : attention_rule_base<grouped_attention_name> {
  WEFT_DETAIL_NAMED("grouped_query_attention")
};

template <class Dropout = no_dropout> struct grouped_attention_rule : grouped_attention_name {
  template <class Q, class K, class V, class... Keep>
  static constexpr auto build(Q queries, K keys, V values, Keep... keep) {
    constexpr int rank = shape_of<Q>::rank;
    if constexpr (rank < 3 || shape_of<K>::rank != rank || shape_of<V>::rank != rank) {
      return diagnose<grouped_attention_name, diagnostic::rank, shape_of<Q>, shape_of<K>, shape_of<V>>();
    } else if constexpr (!divides_heads(heads_of<K>(), heads_of<Q>()) || !(heads_of<K>() == heads_of<V>())) {
      WEFT_DETAIL_DIAGNOSE(
          "grouped_query_attention: keys and values need one static number of heads, which divides that of the queries",
          shape_of<Q>, shape_of<K>, shape_of<V>);
    } else if constexpr (!(broadcasts_to({.rank = 1, .axes = {heads_of<Keep>()}},
                                         {.rank = 1, .axes = {heads_of<Q>()}}) &&
                           ...)) {
      return diagnose<grouped_attention_name, diagnostic::broadcast, shape_of<Q>, shape_of<Keep>...>();
    } else {
      constexpr auto groups = axis_of<shape_of<K>, rank - 3>();
      using result = decltype(attend<Dropout>(in_groups<groups>(queries), insert_axis<rank - 2>(keys),
                                              insert_axis<rank - 2>(values), in_groups<groups>(keep)...));
      if constexpr (any_invalid<result>) {
        return invalid{};
      } else {
        return reshape_to<spliced<shape_of<result>, rank - 3, rank - 1, subshape<shape_of<Q>, rank - 3, rank - 2>>>(
            result{});
      }
    }
  }

 private:
  template <class X> static constexpr extent heads_of() {
    return shape_of<X>::rank < 3 ? extent{} : unnamed(value_of<shape_of<X>>.axes[max(shape_of<X>::rank - 3, 0)]);
  }

  static constexpr bool divides_heads(const extent& groups, const extent& heads) {
    return is_static(groups) && is_static(heads) && bound_of(groups) > 0 && bound_of(heads) % bound_of(groups) == 0;
  }

  // The heads as [Groups, heads of a group].
  template <auto Groups, class X> static constexpr auto in_groups(X x) {
    constexpr int axis = shape_of<X>::rank - 3;
    if constexpr (axis < 0 || (is_exactly(heads_of<X>(), 1) && axis == 0 && std::is_same_v<dtype_of<X>, bool>)) {
      return x;
    } else if constexpr (is_exactly(heads_of<X>(), 1)) {
      return insert_axis<axis>(x);
    } else {
      constexpr index_t members = bound_of(heads_of<X>()) / bound_of(extent_of(Groups));
      constexpr auto group = product<members>;
      return reshape_to<spliced<shape_of<X>, axis, axis + 1, shape<Groups, group>>>(x);
    }
  }
};

// Calls an attention rule with the dropout that a rate and a mode ask for.
template <template <class> class Rule, class Scope, class Q, class K, class Keep, class Rate, class Mode>
constexpr auto attend_with_dropout(Scope prefix, Q queries, K keys, auto values, [[maybe_unused]] Keep keep, Rate rate,
                                   Mode mode) {
  const auto attend = [=]<class Dropout>(Dropout) {
    if constexpr (std::is_same_v<Keep, no_mask_flag>) {
      return call<Rule<Dropout>>(queries, keys, values);
    } else {
      return call<Rule<Dropout>>(queries, keys, values, keep);
    }
  };
  if constexpr (any_invalid<Q, K, Rate, Mode>) {
    return invalid{};
  } else if constexpr (!is_mode<Mode>()) {
    WEFT_DETAIL_DIAGNOSE("dropout: needs a mode: training, inference or a bool scalar", Mode);
  } else {
    using T = std::conditional_t<std::is_same_v<dtype_of<Q>, double>, double, float>;
    using checked = decltype(call<dropout_rate_rule>(typed<T>(zero), rate));
    using none_dropped = decltype(typed<T>(zero));
    if constexpr (any_invalid<checked>) {
      return invalid{};
    } else if constexpr (std::is_same_v<checked, none_dropped> || std::is_same_v<Mode, fixed_mode<false>>) {
      return attend(no_dropout{});
    } else {
      using name = decltype(name_for_input(prefix, make_effect<group_op>(as_node(queries), as_node(keys))));
      using in_mode = decltype(by_mode(mode, [] { return checked{}; }, [] { return none_dropped{}; }));
      return attend(attention_dropout<name, in_mode, Mode>{});
    }
  }
}

template <index_t Block> struct local_attention_rule : rule {
  WEFT_DETAIL_NAMED("local_attention")
  static constexpr domain accepts = domain::floating;
  static constexpr auto block = product<Block>, two_blocks = product<2 * Block>;

  // [..., blocks, 2 * Block, depth]: each block with the one before it.
  template <auto Blocks, class X> static constexpr auto with_previous(X x) {
    constexpr int axis = shape_of<X>::rank - 2;
    constexpr auto covered = product<Blocks, Block>;
    constexpr auto length = extent_sum<covered, Block>();
    return windows<axis, Blocks, two_blocks, Block>(interior_pad_axis<axis, length, block>(x));
  }

  template <auto Length, class X> static constexpr auto of_length(X x) {
    return conform<local_attention_rule, with_axis<shape_of<X>, shape_of<X>::rank - 2, Length>>(x);
  }

  template <class Q> static constexpr auto attend(Q queries, auto keys, auto values) {
    constexpr int axis = shape_of<Q>::rank - 2;
    constexpr auto length = axis_of<shape_of<Q>, axis>();
    constexpr auto blocks = extent_divided_up<length, Block>();
    const auto query_blocks = reshape_to<spliced<shape_of<Q>, axis, axis + 1, shape<blocks, block>>>(
        pad_axis_to_multiple<axis, Block>(queries));
    using scores = shape<blocks, block, two_blocks>;
    constexpr literal<std::int64_t, Block> size{};
    // A query sees no later key, and the first block has only padding before it.
    const auto keep =
        diagonal_offsets<scores>() <= size && (iota_along<scores, 0>() > zero || iota_along<scores, 2>() >= size);
    using attended = decltype(attention_rule<>::build(query_blocks, with_previous<blocks>(of_length<length>(keys)),
                                                      with_previous<blocks>(of_length<length>(values)), keep));
    constexpr int first = shape_of<attended>::rank - 3;
    return slice_axis<first, 0, length>(merge_axes<first, first + 2>(attended{}));
  }

  template <class Q, class K, class V> static constexpr auto build(Q queries, K keys, V values) {
    constexpr diagnostic problem = attention_diagnostic<Q, K, V>();
    if constexpr (problem != diagnostic::ok) {
      return diagnose<local_attention_rule, problem, shape_of<Q>, shape_of<K>, shape_of<V>>();
    } else if constexpr (!equally_shaped<Q, K>) {
      return diagnose<local_attention_rule, diagnostic::unequal_shapes, shape_of<Q>, shape_of<K>>();
    } else {
      return attend(queries, keys, values);
    }
  }
};

template <class T, auto Length, index_t Channels> constexpr auto sinusoids() {
  constexpr index_t count = Channels / 2;
  constexpr auto steps = static_cast<std::uint64_t>(max<index_t>(count - 1, 1));
  // From 1 down to 1 / 10000, whose logarithm the constant is.
  const auto rates =
      weft::exp(weft::range<count, double>() * (constant<-9.210340371976184> / literal<std::int64_t, steps>{}));
  const auto angles = insert_axis<1>(weft::range<Length, double>()) * rates;
  constexpr auto channels = product<Channels>;
  return interior_pad_axis<1, channels, 0>(
      weft::concat<1>(weft::cast<T>(weft::sin(angles)), weft::cast<T>(weft::cos(angles))));
}

struct timing_signal_rule : rule {
  WEFT_DETAIL_NAMED("add_timing_signal")
  static constexpr domain accepts = domain::floating;
  template <class X> static constexpr auto build(X x) {
    constexpr int rank = shape_of<X>::rank;
    if constexpr (rank < 2) {
      return diagnose<timing_signal_rule, diagnostic::rank, shape_of<X>>();
    } else if constexpr (!is_static(value_of<shape_of<X>>.axes[rank - 1])) {
      return diagnose<timing_signal_rule, diagnostic::needs_static, shape_of<X>>();
    } else {
      constexpr auto length = axis_of<shape_of<X>, rank - 2>();
      constexpr index_t channels = bound_of(value_of<shape_of<X>>.axes[rank - 1]);
      return x + sinusoids<dtype_of<X>, length, channels>();
    }
  }
};

}  // namespace detail

/// In place of a mask: every query sees every key.
inline constexpr detail::no_mask_flag no_mask{};

namespace nn {

/// `softmax(queries * transpose(keys) / sqrt(depth)) * values`. The leading axes broadcast.
///
/// It and its gradient hold only a block of the scores at a time. What weft::nn::causal_mask hides is skipped, also if
/// that is joined to another mask by `&&`.
/// @param queries [..., queries, depth]
/// @param keys [..., keys, depth]
/// @param values [..., keys, value depth]
/// @param keep optional and bool; broadcasts to [..., queries, keys]. A query that may see no key gives zeros.
/// @return [..., queries, value depth]
/// @refuses integers, a rank below 2, unequal depths or numbers of keys
/// @throws weft::error if such run-time extents differ
template <tensor_operand Q, tensor_operand K, tensor_operand V, tensor_operand... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto dot_product_attention(const Q& queries, const K& keys, const V& values, const Keep&... keep) {
  return detail::call<detail::attention_rule<>>(queries, keys, values, keep...);
}

/// For weft::nn::dot_product_attention, in place of a mask: what is added to the scaled scores, before the softmax.
/// @param bias of the scores' element type; broadcasts to [..., queries, keys]. Minus infinity hides a key.
template <symbolic Bias> constexpr auto score_bias([[maybe_unused]] Bias bias) {
  return detail::added_to_scores<Bias>{};
}

/// weft::nn::dot_product_attention with a bias, which has a gradient too. It holds all the scores of a head at once.
/// @param queries,keys,values as without a bias
/// @param bias from weft::nn::score_bias
/// @return [..., queries, value depth]
/// @refuses what that function does, and a bias that does not broadcast to the scores
template <symbolic Q, symbolic K, symbolic V, symbolic Bias>
constexpr auto dot_product_attention(Q queries, K keys, V values, [[maybe_unused]] detail::added_to_scores<Bias> bias) {
  return detail::call<detail::biased_attention_rule>(queries, keys, values, Bias{});
}

/// weft::nn::dot_product_attention with dropout of the softmax's weights.
/// @param prefix a scope. With the queries and keys it names the draw.
/// @param queries,keys,values as without dropout
/// @param keep a mask, or weft::no_mask
/// @param rate,mode as for weft::nn::dropout
/// @return [..., queries, value depth]
/// @refuses what both functions do
template <scope_argument Scope, symbolic Q, symbolic K, symbolic V, detail::mask_argument Keep, symbolic Rate,
          class Mode = detail::no_mode>
constexpr auto dot_product_attention(Scope prefix, Q queries, K keys, V values, Keep keep, Rate rate, Mode mode = {}) {
  return detail::attend_with_dropout<detail::attention_rule>(prefix, queries, keys, values, keep, rate, mode);
}

/// weft::nn::dot_product_attention in which neighbouring heads of queries share one head of keys and values.
/// @param queries [..., heads, queries, depth]
/// @param keys [..., key heads, keys, depth]
/// @param values [..., key heads, keys, value depth]
/// @param keep optional and bool; broadcasts to [..., heads, queries, keys]
/// @return [..., heads, queries, value depth]
/// @refuses unequal ranks, numbers of heads that are not static or do not divide, and what
///   weft::nn::dot_product_attention does
template <tensor_operand Q, tensor_operand K, tensor_operand V, tensor_operand... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto grouped_query_attention(const Q& queries, const K& keys, const V& values, const Keep&... keep) {
  return detail::call<detail::grouped_attention_rule<>>(queries, keys, values, keep...);
}

/// Causal attention in blocks. Each position sees those up to itself in its own block, and the whole block before, so
/// the work is linear in the length.
/// @tparam Block positions in a block. It need not divide the length.
/// @param queries,keys [..., length, depth]
/// @param values [..., length, value depth]
/// @return [..., length, value depth]
/// @refuses queries and keys of unequal shapes, and what weft::nn::dot_product_attention does
template <std::int64_t Block, tensor_operand Q, tensor_operand K, tensor_operand V>
  requires(Block > 0)
constexpr auto local_attention(const Q& queries, const K& keys, const V& values) {
  return detail::call<detail::local_attention_rule<Block>>(queries, keys, values);
}

/// The mask that lets a query see the keys at its own position and before. The queries are the last of the keys'
/// positions.
/// @tparam Queries,Keys static or run-time extents
/// @return bool, [Queries, Keys]
template <extent_argument auto Queries, extent_argument auto Keys = Queries> constexpr auto causal_mask() {
  return detail::causal_mask_of(detail::declared_shape<Queries, Keys>());
}

/// The Transformer's position signal: sines and then cosines of the position, at time scales from 1 to 10000.
/// @tparam T a real element type
/// @tparam Length a static or run-time extent
/// @tparam Channels if it is odd, the last channel is 0
/// @return [Length, Channels]
template <element T, extent_argument auto Length, std::int64_t Channels>
  requires detail::floating_element<T> && (Channels >= 0)
constexpr auto timing_signal() {
  return detail::sinusoids<T, Length, Channels>();
}

/// Adds weft::nn::timing_signal.
/// @param x real, [..., length, channels]
/// @return the shape of `x`
/// @refuses a rank below 2, a run-time number of channels
WEFT_DETAIL_UNARY(add_timing_signal, timing_signal_rule)

}  // namespace nn
}  // namespace weft
