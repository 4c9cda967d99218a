/// @file
/// Attention without variables, its masks, and the sinusoidal position signal.
#pragma once

#include <weft/nn/softmax.hpp>
#include <weft/ops/linalg/matmul.hpp>
#include <weft/ops/shape/diagonal.hpp>
#include <weft/ops/shape/window.hpp>

namespace weft {
namespace detail {

// Newton's method, for x >= 1.
constexpr double square_root(double x) {
  double root = x;
  while ((root + x / root) / 2 < root) root = (root + x / root) / 2;
  return root;
}

template <class Q, class K> constexpr auto attention_logits(Q queries, K keys) {
  constexpr auto depth = axis_of<shape_of<Q>, shape_of<Q>::rank - 1>();
  const auto dot_products = matmul_rule::build(queries, matrix_transpose_rule::build(keys));
  if constexpr (is_static(extent_of(depth)) && !is_exactly(extent_of(depth), 0)) {
    // A literal, because a computed scalar that layers share would tie their kernels together.
    constexpr std::uint64_t bits = to_bits(1 / square_root(static_cast<double>(bound_of(extent_of(depth)))));
    return dot_products * real_literal<bits>{};
  } else {
    return dot_products * weft::rsqrt(extent_as<dtype_of<Q>, depth>());
  }
}

constexpr auto attention_weights(auto logits) { return nn::softmax(logits); }
constexpr auto attention_weights(auto logits, auto keep) { return nn::masked_softmax(logits, keep); }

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

struct attention_rule : rule {
  WEFT_DETAIL_NAMED("dot_product_attention")
  static constexpr domain accepts = domain::floating;
  static constexpr int auxiliary = 3;
  static constexpr domain auxiliary_accepts = domain::boolean;

  template <class Q, class K, class V> static constexpr auto build(Q queries, K keys, V values, auto... keep) {
    constexpr diagnostic problem = attention_diagnostic<Q, K, V>();
    if constexpr (problem != diagnostic::ok) {
      return diagnose<attention_rule, problem, shape_of<Q>, shape_of<K>, shape_of<V>>();
    } else {
      return weft::matmul(attention_weights(attention_logits(queries, keys), keep...), values);
    }
  }
};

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
    using attended = decltype(attention_rule::build(query_blocks, with_previous<blocks>(of_length<length>(keys)),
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

namespace nn {

/// `softmax(queries * transpose(keys) / sqrt(depth)) * values`. The leading axes broadcast.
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
  return detail::call<detail::attention_rule>(queries, keys, values, keep...);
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
  const auto past_keys = detail::extent_as<std::int64_t, Keys>() - detail::extent_as<std::int64_t, Queries>();
  return detail::diagonal_offsets<decltype(detail::declared_shape<Queries, Keys>())>() <= past_keys;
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
