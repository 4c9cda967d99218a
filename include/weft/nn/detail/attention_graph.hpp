// Brings attention's operands into the routines' five axes, by index maps alone, and gives the result its gradient.
#pragma once

#include <weft/nn/detail/attention_routines.hpp>
#include <weft/nn/dropout.hpp>

namespace weft::detail {

// The half floats that x only widens and rearranges, or else x.
template <class X> constexpr auto stored_form(X x) {
  if constexpr (is_widening(info_of<X>)) {
    return input_of<0>(x);
  } else if constexpr (is_index_map(info_of<X>.kind)) {
    using input = decltype(stored_form(input_of<0>(x)));
    return make<op_of<X>, dtype_of<input>, shape_of<X>>(input{});
  } else {
    return x;
  }
}

template <bool Causal> struct attention_primitive {
  static constexpr const char* name = "attention";

  template <class Q, class K, class V, class... Optional>
  static constexpr auto of(Q q, K k, V v, Optional... optional) {
    using op = attention_routine<Causal, dtype_of<Q>, dtype_of<K>, dtype_of<Optional>...>;
    constexpr auto rows = count_of<shape_of<Q>, 2, 4>();
    constexpr auto blocks = extent_divided_up<rows, forward_rows>();
    using sizes = decltype(sizes_for<blocks, Q, V>());
    using outputs = spliced<shape_of<Q>, 4, 5, subshape<shape_of<V>, 4, 5>>;
    using statistics = spliced<shape_of<Q>, 4, 5, shape<2>>;
    return with_gradient_override<attention_primitive, Causal>(
        make<routine_op<op, sizes, 0>, dtype_of<Q>, outputs>(q, k, v, optional...), q, k, v,
        make<routine_op<op, sizes, 1>, dtype_of<Q>, statistics>(q, k, v, optional...), optional...);
  }

  template <hash_t, int I, class Q, class K, class V, class... Optional>
  static constexpr auto gradient(auto g, auto y, Q q, K k, V v, auto statistics, Optional... optional) {
    using T = dtype_of<Q>;
    using op = attention_gradient_routine<Causal, T, dtype_of<K>, dtype_of<Optional>...>;
    constexpr auto parts = parts_for<shape_of<K>>();
    using sizes = decltype(sizes_for<parts, Q, V>());
    using all_parts = spliced<shape_of<Q>, 2, 2, shape<parts>>;
    const auto result =
        make<routine_op<op, sizes, I>, T, mp::mp_at_c<mp::mp_list<all_parts, shape_of<K>, shape_of<V>>, I>>(
            q, k, v, g, statistics, reduce_keepdims<sum_reducer, 16>(g * y), optional...);
    if constexpr (I == 0) {
      return reshape_to<shape_of<Q>>(reduce_keepdims<sum_reducer, 4>(result));
    } else {
      return narrow<dtype_of<K>>(result);
    }
  }

 private:
  // Of a routine with so many items for each head.
  template <auto Items, class Q, class V> static constexpr auto sizes_for() {
    return sizes_of_axes<Items>(shape_of<Q>{}, shape_of<V>{});
  }

  template <auto Items, auto Outer, auto Heads, auto Group, auto Queries, auto Depth, auto A, auto B, auto C, auto Keys,
            auto ValueDepth>
  static constexpr auto sizes_of_axes(shape<Outer, Heads, Group, Queries, Depth>, shape<A, B, C, Keys, ValueDepth>) {
    constexpr auto items = product<Outer, Heads, Items>;
    return spelled_shape<shape_info<shape<items, Queries, Keys, Outer, Heads, Group, Depth, ValueDepth, Items>>>{};
  }

  // Few heads with many keys are shared out among threads. The outer axis has no say, since a tile has less of it.
  template <class Keys> static constexpr auto parts_for() {
    constexpr extent heads = value_of<Keys>.axes[1];
    constexpr index_t most = is_static(heads) ? divide_up<index_t>(8, max<index_t>(bound_of(heads), 1)) : 1;
    if constexpr (most == 1) {
      return 1;
    } else {
      constexpr auto keys = axis_of<Keys, 3>();
      constexpr auto further = derive<symbol_kind::quotient, keys, 768>();
      constexpr auto limited = extent_min<further, most - 1>();
      return extent_sum<limited, 1>();
    }
  }
};

// Of the dropout of attention's weights. Rate is the node of a scalar, which is 0 where Mode is not training.
template <class Name, class Rate, class Mode> struct attention_dropout {};
struct no_dropout {};

// Whether keys or values of this shape are the same along the last batch axis.
constexpr bool is_shared_by_group(const shape_value& operand) {
  return operand.rank < 3 || is_exactly(operand.axes[operand.rank - 3], 1);
}

// Rule names the failure of a run-time extent. The operands' shapes are known to fit.
template <class Rule, class Q, class K, class V> struct attention_call {
  template <class X> using batch_of = matmul_rule::batch_of<shape_of<X>>;
  template <class X, int FromEnd> using axis =
      subshape<shape_of<X>, shape_of<X>::rank - FromEnd, shape_of<X>::rank - FromEnd + 1>;
  template <class A, class B> using joined = spliced<B, 0, 0, A>;

  using batch = spelled_shape<broadcast_of<batch_of<Q>, batch_of<K>, batch_of<V>>>;
  using matrix = joined<axis<Q, 2>, axis<K, 2>>;
  using scores = joined<batch, matrix>;

  static constexpr bool is_grouped =
      batch::rank >= 2 && is_shared_by_group(value_of<shape_of<K>>) && is_shared_by_group(value_of<shape_of<V>>);
  static constexpr int heads_end = batch::rank - (is_grouped ? 1 : 0);
  using key_batch = spliced<batch, heads_end, batch::rank, std::conditional_t<is_grouped, shape<1>, shape<>>>;

  template <class Batch, class Matrix> static constexpr auto in_five_axes(auto x) {
    using whole = joined<Batch, Matrix>;
    constexpr int outer_end = min(heads_end, 1);
    constexpr auto outer = count_of<Batch, 0, outer_end>();
    constexpr auto heads = count_of<Batch, outer_end, heads_end>();
    constexpr auto group = count_of<Batch, heads_end>();
    return reshape_to<joined<shape<outer, heads, group>, Matrix>>(
        broadcast_unchecked<whole>(conform<Rule, whole, true>(x)));
  }

  template <class Keep, class Dropout> static constexpr auto build(Keep keep, Dropout dropout) {
    using mask = decltype(split_mask<matrix>(keep));
    if constexpr (std::is_same_v<typename mask::rest, no_mask_flag>) {
      return with_dropout<mask::is_causal>(dropout);
    } else {
      return with_dropout<mask::is_causal>(dropout, in_five_axes<batch, matrix>(typename mask::rest{}));
    }
  }

 private:
  template <bool Causal> static constexpr auto with_dropout(no_dropout, auto... keep) {
    return attend<Causal>(keep...);
  }

  template <bool Causal, class Name, class Rate, class Mode>
  static constexpr auto with_dropout(attention_dropout<Name, Rate, Mode>, auto... keep) {
    constexpr auto outer = count_of<batch, 0, min(heads_end, 1)>();
    using each_outer = shape<outer, 1, 1, 1, 1>;
    const auto keys = by_mode(
        Mode{}, [] { return random_bits<Name, each_outer>(start_token); },
        [] { return zeros_of<std::int64_t, each_outer>(); });
    const auto rate = reshape_to<shape<1, 1, 1, 1, 1>>(stop_gradient_op::build(cast_op<float>::build(Rate{})));
    return attend<Causal>(keep..., keys, rate) * weft::reciprocal(one - Rate{});
  }

  template <bool Causal> static constexpr auto attend(auto... optional) {
    constexpr bool stays_narrow =
        std::is_same_v<dtype_of<decltype(stored_form(K{}))>, dtype_of<decltype(stored_form(V{}))>>;
    using k = std::conditional_t<stays_narrow, decltype(stored_form(K{})), K>;
    using v = std::conditional_t<stays_narrow, decltype(stored_form(V{})), V>;
    return reshape_to<joined<batch, joined<axis<Q, 2>, axis<V, 1>>>>(
        attention_primitive<Causal>::of(in_five_axes<batch, joined<axis<Q, 2>, axis<Q, 1>>>(Q{}),
                                        in_five_axes<key_batch, joined<axis<K, 2>, axis<Q, 1>>>(k{}),
                                        in_five_axes<key_batch, joined<axis<K, 2>, axis<V, 1>>>(v{}), optional...));
  }
};

}  // namespace weft::detail
