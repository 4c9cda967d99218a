// Cells for nn::dynamic_rnn, with TensorFlow's variables and order of gates.
#pragma once

#include <tuple>
#include <utility>
#include <weft/layers/dense.hpp>
#include <weft/nn/dropout.hpp>
#include <weft/nn/rnn.hpp>
#include <weft/ops/shape/split.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(cell)

template <auto Units, class X> constexpr auto zero_rows(X) {
  if constexpr (!suits_layer<cell_name, X, 2, -1, 2>()) {
    return invalid{};
  } else {
    return zeros_of<dtype_of<X>, with_axis<shape_of<X>, 1, Units>>();
  }
}

template <auto Units, class Scope, class ForgetBias> struct lstm {
  constexpr auto zero_state(auto x) const { return std::make_pair(zero_rows<Units>(x), zero_rows<Units>(x)); }

  template <graph_argument State> constexpr auto operator()(auto x, State state) const {
    const auto [c, h] = state;
    const auto [input, candidate, forget, output] =
        weft::split<1, 4>(layers::dense<product<Units, 4>>(Scope{}, weft::concat<1>(x, h)));
    const auto next_c = weft::sigmoid(forget + ForgetBias{}) * c + weft::sigmoid(input) * weft::tanh(candidate);
    const auto next_h = weft::sigmoid(output) * weft::tanh(next_c);
    return std::make_pair(next_h, std::make_pair(next_c, next_h));
  }
};

template <auto Units, class Scope> struct gru {
  constexpr auto zero_state(auto x) const { return zero_rows<Units>(x); }

  constexpr auto operator()(auto x, auto h) const {
    const auto gates = layers::dense<product<Units, 2>>(Scope{} / scope<"gates">, weft::concat<1>(x, h),
                                                        default_initializer{}, ones_initializer);
    const auto [reset, update] = weft::split<1, 2>(weft::sigmoid(gates));
    const auto candidate =
        weft::tanh(layers::dense<Units>(Scope{} / scope<"candidate">, weft::concat<1>(x, reset * h)));
    const auto next = update * h + (one - update) * candidate;
    return std::make_pair(next, next);
  }
};

template <auto Units, class Scope> struct basic_rnn {
  constexpr auto zero_state(auto x) const { return zero_rows<Units>(x); }

  constexpr auto operator()(auto x, auto h) const {
    const auto next = weft::tanh(layers::dense<Units>(Scope{}, weft::concat<1>(x, h)));
    return std::make_pair(next, next);
  }
};

template <class... Cells> struct stacked_cells {
  constexpr std::tuple<> zero_state(auto) const { return {}; }
  constexpr auto operator()(auto x, std::tuple<>) const { return std::make_pair(x, std::tuple<>{}); }
};

template <class First, class... Rest> struct stacked_cells<First, Rest...> {
  constexpr auto zero_state(auto x) const {
    const auto own = First{}.zero_state(x);
    return std::tuple_cat(std::make_tuple(own), stacked_cells<Rest...>{}.zero_state(First{}(x, own).first));
  }

  template <class Own, class... Others> constexpr auto operator()(auto x, std::tuple<Own, Others...>) const {
    const auto own = First{}(x, Own{});
    const auto others = stacked_cells<Rest...>{}(own.first, std::tuple<Others...>{});
    return std::make_pair(others.first, std::tuple_cat(std::make_tuple(own.second), others.second));
  }
};

template <class Scope, class Cell, class InputRate, class OutputRate, class Mode> struct cell_with_dropout {
  constexpr auto zero_state(auto x) const { return Cell{}.zero_state(x); }

  constexpr auto operator()(auto x, auto state) const {
    const auto own = Cell{}(nn::dropout(Scope{} / scope<"input">, x, InputRate{}, Mode{}), state);
    return std::make_pair(nn::dropout(Scope{} / scope<"output">, own.first, OutputRate{}, Mode{}), own.second);
  }
};

}  // namespace detail

namespace layers {

// The state is the pair (c, h). The variables are <scope>/kernel and <scope>/bias.
template <extent_argument auto Units, scope_argument Scope, symbolic ForgetBias = detail::one_literal>
constexpr auto lstm_cell(Scope, ForgetBias = {}) {
  return detail::lstm<product<Units>, Scope, ForgetBias>{};
}

// With a kernel and a bias under <scope>/gates and under <scope>/candidate.
template <extent_argument auto Units, scope_argument Scope> constexpr auto gru_cell(Scope) {
  return detail::gru<product<Units>, Scope>{};
}

template <extent_argument auto Units, scope_argument Scope> constexpr auto basic_rnn_cell(Scope) {
  return detail::basic_rnn<product<Units>, Scope>{};
}

// Each cell's output is the next one's input. The state is the tuple of theirs.
template <rnn_cell... Cells> constexpr auto multi_rnn_cell(Cells...) { return detail::stacked_cells<Cells...>{}; }

// Each step draws anew.
template <scope_argument Scope, rnn_cell Cell, symbolic InputRate, symbolic OutputRate, class Mode>
constexpr auto dropout_wrapper(Scope, Cell, InputRate, OutputRate, Mode) {
  return detail::cell_with_dropout<Scope, Cell, InputRate, OutputRate, Mode>{};
}

}  // namespace layers
}  // namespace weft
