#pragma once

#include <tuple>
#include <utility>
#include <weft/layers/dense.hpp>
#include <weft/nn/attention.hpp>
#include <weft/nn/dropout.hpp>
#include <weft/nn/rnn.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(multi_head_attention)

struct memory_name : rule {
  WEFT_DETAIL_NAMED("attention")
  static constexpr const char* failure = "length {} is outside [0, {}]";
};

struct no_mask_flag {};

template <class T>
concept mask_argument = symbolic<T> || std::same_as<T, no_mask_flag>;

template <auto Heads, auto Depth> constexpr auto in_heads(auto own, auto x) {
  using projected = decltype(layers::dense<product<Heads, Depth>>(own, x));
  return transpose_rule<0, 2, 1, 3>::build(
      reshape_to<spliced<shape_of<projected>, 2, 3, shape<Heads, Depth>>>(projected{}));
}

template <class Keep> constexpr auto weights_in_heads(auto logits, Keep keep) {
  if constexpr (std::is_same_v<Keep, no_mask_flag>) {
    return attention_weights(logits);
  } else if constexpr (shape_of<Keep>::rank == 3) {
    return attention_weights(logits, insert_axis<1>(keep));
  } else {
    return attention_weights(logits, keep);
  }
}

// A mechanism's `memory` is (keys, values, keep). Its logits(query, keys) are [batch, time].
template <class Memory> struct attends_to {
  static constexpr Memory memory() { return {}; }

  // (context, alignments)
  template <class Self, class Held> static constexpr auto attend(Self, auto query, Held held) {
    if constexpr (any_refused(nodes_in<Held>())) {
      return std::pair<invalid, invalid>{};
    } else {
      const auto [keys, values, keep] = held;
      const auto alignments = nn::masked_softmax(Self::logits(query, keys), keep);
      return std::make_pair(weft::squeeze<1>(weft::matmul(weft::expand_dims<1>(alignments), values)), alignments);
    }
  }
};

template <class Memory> struct luong : attends_to<Memory> {
  static constexpr auto logits(auto query, auto keys) {
    return weft::reduce_sum<-1>(weft::expand_dims<1>(query) * keys);
  }
  constexpr auto operator()(auto query) const { return luong::attend(*this, query, Memory{}); }
};

template <auto Units, class Scope, class Memory> struct bahdanau : attends_to<Memory> {
  template <class Keys> static constexpr auto logits(auto query, Keys keys) {
    const auto projected = layers::dense<Units>(Scope{} / scope<"query_layer">, query, default_initializer{}, no_bias);
    const auto v = get_variable<dtype_of<Keys>, Units>(Scope{} / scope<"attention_v">);
    return weft::reduce_sum<-1>(v * weft::tanh(keys + weft::expand_dims<1>(projected)));
  }
  constexpr auto operator()(auto query) const { return bahdanau::attend(*this, query, Memory{}); }
};

template <auto Units, class X, class Lengths> constexpr auto prepared_memory(auto own, X x, Lengths lengths) {
  if constexpr (any_invalid<Lengths> || !suits_layer<memory_name, X, 3, -1, 3>()) {
    return std::tuple<invalid, invalid, invalid>{};
  } else {
    const auto keys = layers::dense<Units>(own / scope<"memory_layer">, x, default_initializer{}, no_bias);

    if constexpr (std::is_same_v<Lengths, full_length_flag>) {
      return std::make_tuple(keys, x, typed<bool>(one));

    } else {
      return std::make_tuple(keys, x, within_lengths<memory_name>(x, lengths));
    }
  }
}

// The memory travels in the state, unchanged, so a loop computes it once however it was made.
template <auto Units, class Scope, class Cell, class Mechanism> struct cell_with_attention {
  static constexpr auto attention_from(auto output, auto context) {
    if constexpr (is_exactly(extent_of(Units), 0)) {
      return context;
    } else {
      return layers::dense<Units>(Scope{} / scope<"attention_layer">, weft::concat<1>(output, context),
                                  default_initializer{}, no_bias);
    }
  }

  constexpr auto zero_state(auto x) const {
    const auto context = weft::reduce_sum<1>(std::get<1>(Mechanism::memory()));
    return state_from(Cell{}.zero_state(weft::concat<1>(x, zero_attention(context))));
  }

  // The state for a wrapped cell that starts from `inner`.
  constexpr auto state_from(auto inner) const {
    return std::make_tuple(inner, zero_attention(weft::reduce_sum<1>(std::get<1>(Mechanism::memory()))),
                           Mechanism::memory());
  }

  constexpr auto operator()(auto x, auto state) const {
    const auto [inner, previous, memory] = state;
    const auto own = Cell{}(weft::concat<1>(x, previous), inner);
    const auto attention = attention_from(own.first, Mechanism::attend(Mechanism{}, own.first, memory).first);
    return std::make_pair(attention, std::make_tuple(own.second, attention, memory));
  }

 private:
  template <class Context> static constexpr auto zero_attention(Context context) {
    if constexpr (any_invalid<Context> || is_exactly(extent_of(Units), 0)) {
      return weft::zeros_like(context);
    } else {
      return zeros_of<dtype_of<Context>, with_axis<shape_of<Context>, 1, Units>>();
    }
  }
};

}  // namespace detail

inline constexpr detail::no_mask_flag no_mask{};

namespace layers {

// Queries and memory are [batch, length, depth], and so is the result. The dense layers are <scope>/query, key, value
// and output. `keep` broadcasts to [batch, queries, keys], or has rank 4 with the heads second. `rate` drops attention
// weights.
template <extent_argument auto Heads, scope_argument Scope, symbolic Q, symbolic M,
          detail::mask_argument Keep = detail::no_mask_flag, symbolic Rate = detail::zero_literal,
          class Mode = std::conditional_t<std::is_same_v<Rate, detail::zero_literal>, detail::fixed_mode<false>,
                                          detail::no_mode>>
constexpr auto multi_head_attention(Scope own, Q queries, M memory, Keep keep = {}, Rate rate = {}, Mode mode = {}) {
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
  } else {
    constexpr auto width = axis_of<shape_of<Q>, 2>();
    constexpr auto heads = product<Heads>;
    constexpr auto depth = derive<symbol_kind::quotient, width, heads>();
    const auto logits = attention_logits(widen(in_heads<heads, depth>(own / scope<"query">, queries)),
                                         widen(in_heads<heads, depth>(own / scope<"key">, memory)));
    const auto weights = nn::dropout(own / scope<"dropout">, weights_in_heads(logits, keep), rate, mode);
    const auto mixed =
        weft::transpose<0, 2, 1, 3>(weft::matmul(weights, widen(in_heads<heads, depth>(own / scope<"value">, memory))));
    if constexpr (any_invalid<decltype(mixed)>) {
      return invalid{};
    } else {
      return layers::dense<width>(own / scope<"output">, narrow<dtype_of<Q>>(reshape_to<shape_of<Q>>(mixed)));
    }
  }
}

// Mechanisms over a memory of [batch, time, depth]. mechanism(query) gives (context, alignments). Luong's scores are
// query . (memory * <scope>/memory_layer/kernel), so the query needs Units elements.
template <extent_argument auto Units, scope_argument Scope, symbolic X,
          detail::lengths_argument Lengths = detail::full_length_flag>
constexpr auto luong_attention(Scope own, X memory, Lengths lengths = {}) {
  return detail::luong<decltype(detail::prepared_memory<Units>(own, memory, lengths))>{};
}

// The scores are <scope>/attention_v . tanh(keys + query * <scope>/query_layer/kernel).
template <extent_argument auto Units, scope_argument Scope, symbolic X,
          detail::lengths_argument Lengths = detail::full_length_flag>
constexpr auto bahdanau_attention(Scope own, X memory, Lengths lengths = {}) {
  return detail::bahdanau<product<Units>, Scope, decltype(detail::prepared_memory<Units>(own, memory, lengths))>{};
}

// A cell that is given its last attention beside each input, and whose output is the new attention: the context, or if
// Units is not 0, (the cell's output, the context) * <scope>/attention_layer/kernel. The first of its state is the
// cell's.
template <extent_argument auto Units = 0, scope_argument Scope, rnn_cell Cell, class Mechanism>
  requires requires { Mechanism::memory(); }
constexpr auto attention_wrapper(Scope, Cell, Mechanism) {
  return detail::cell_with_attention<product<Units>, Scope, Cell, Mechanism>{};
}

}  // namespace layers
}  // namespace weft
