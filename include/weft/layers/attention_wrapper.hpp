/// @file
/// Luong's and Bahdanau's attention over an encoder's outputs, and the recurrent cell that uses them.
#pragma once

#include <tuple>
#include <utility>
#include <weft/layers/dense.hpp>
#include <weft/nn/rnn.hpp>
#include <weft/nn/softmax.hpp>

namespace weft {
namespace detail {

struct memory_name : rule {
  WEFT_DETAIL_NAMED("attention")
  static constexpr const char* failure = "length {} is outside [0, {}]";
};

// The base of the mechanisms. Memory is the tuple (keys, values, keep). Derived::logits(query, keys) is [batch, time].
template <class Memory> struct attention_mechanism {
  static constexpr Memory memory() { return {}; }

  // (context, alignments)
  template <class Derived, class StateMemory>
  static constexpr auto attend(Derived, auto query, StateMemory state_memory) {
    if constexpr (any_invalid_in(nodes_in<StateMemory>())) {
      return std::pair<invalid, invalid>{};
    } else {
      const auto [keys, values, keep] = state_memory;
      const auto alignments = nn::masked_softmax(Derived::logits(query, keys), keep);
      return std::make_pair(weft::squeeze<1>(weft::matmul(weft::expand_dims<1>(alignments), values)), alignments);
    }
  }
};

template <class Memory> struct luong : attention_mechanism<Memory> {
  static constexpr auto logits(auto query, auto keys) {
    return weft::reduce_sum<-1>(weft::expand_dims<1>(query) * keys);
  }
  constexpr auto operator()(auto query) const { return luong::attend(*this, query, Memory{}); }
};

template <auto Units, class Scope, class Memory> struct bahdanau : attention_mechanism<Memory> {
  template <class Keys> static constexpr auto logits(auto query, Keys keys) {
    const auto projected = layers::dense<Units>(Scope{} / scope<"query_layer">, query, default_initializer{}, no_bias);
    const auto v = get_variable<dtype_of<Keys>, Units>(Scope{} / scope<"attention_v">);
    return weft::reduce_sum<-1>(v * weft::tanh(keys + weft::expand_dims<1>(projected)));
  }
  constexpr auto operator()(auto query) const { return bahdanau::attend(*this, query, Memory{}); }
};

template <auto Units, class X, class Lengths> constexpr auto prepared_memory(auto prefix, X x, Lengths lengths) {
  if constexpr (any_invalid<Lengths> || !suits_layer<memory_name, X, 3, -1, 3>()) {
    return std::tuple<invalid, invalid, invalid>{};
  } else {
    const auto keys = layers::dense<Units>(prefix / scope<"memory_layer">, x, default_initializer{}, no_bias);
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
    const auto step = Cell{}(weft::concat<1>(x, previous), inner);
    const auto attention = attention_from(step.first, Mechanism::attend(Mechanism{}, step.first, memory).first);
    return std::make_pair(attention, std::make_tuple(step.second, attention, memory));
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

namespace layers {

/// Multiplicative attention. The scores are the dot products of the query, [batch, Units], with the projected memory.
/// @tparam Units the size of the keys
/// @param prefix the scope of the variable `memory_layer/kernel`, [depth, Units]
/// @param memory [batch, time, depth]
/// @param lengths integers, [batch]; or weft::full_length, the default
/// @return a mechanism. Called with a query, it gives the pair (context, alignments): [batch, depth] and [batch, time].
/// @throws weft::error if a length is outside [0, time]
template <extent_argument auto Units, scope_argument Scope, symbolic X,
          detail::lengths_argument Lengths = detail::full_length_flag>
constexpr auto luong_attention(Scope prefix, X memory, Lengths lengths = {}) {
  return detail::luong<decltype(detail::prepared_memory<Units>(prefix, memory, lengths))>{};
}

/// Additive attention. The scores are `attention_v . tanh(projected memory + projected query)`, for a query of [batch,
/// features].
/// @tparam Units the size of both projections
/// @param prefix the scope of the variables `memory_layer/kernel`, `query_layer/kernel` and `attention_v`
/// @param memory [batch, time, depth]
/// @param lengths integers, [batch]; or weft::full_length, the default
/// @return a mechanism. Called with a query, it gives the pair (context, alignments): [batch, depth] and [batch, time].
/// @throws weft::error if a length is outside [0, time]
template <extent_argument auto Units, scope_argument Scope, symbolic X,
          detail::lengths_argument Lengths = detail::full_length_flag>
constexpr auto bahdanau_attention(Scope prefix, X memory, Lengths lengths = {}) {
  return detail::bahdanau<product<Units>, Scope, decltype(detail::prepared_memory<Units>(prefix, memory, lengths))>{};
}

/// Gives a cell its last attention beside each input, and queries the mechanism with the cell's output. The wrapper's
/// output is the new attention.
/// @tparam Units if 0, the attention is the context. Otherwise it is a projection of (the cell's output, the context)
/// to this size.
/// @param prefix the scope of that projection, `attention_layer/kernel`
/// @param cell the cell to wrap
/// @param mechanism from weft::layers::luong_attention or weft::layers::bahdanau_attention
/// @return a weft::rnn_cell whose state is (the cell's state, attention, memory). Its member `state_from(s)` gives the
/// state in which the cell starts at `s`.
template <extent_argument auto Units = 0, scope_argument Scope, rnn_cell Cell, class Mechanism>
  requires requires { Mechanism::memory(); }
constexpr auto attention_wrapper([[maybe_unused]] Scope prefix, [[maybe_unused]] Cell cell,
                                 [[maybe_unused]] Mechanism mechanism) {
  return detail::cell_with_attention<product<Units>, Scope, Cell, Mechanism>{};
}

}  // namespace layers
}  // namespace weft
