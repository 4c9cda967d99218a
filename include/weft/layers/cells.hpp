/// @file
/// Cells for weft::nn::dynamic_rnn, with TensorFlow's variables and order of gates.
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/fold_left.hpp>
#include <tuple>
#include <utility>
#include <weft/layers/dense.hpp>
#include <weft/nn/dropout.hpp>
#include <weft/nn/rnn.hpp>
#include <weft/ops/shape/split.hpp>

namespace weft {
namespace detail {

WEFT_DETAIL_NAME(cell)

template <auto Units, class X> constexpr auto zero_state_for(X) {
  if constexpr (!suits_layer<cell_name, X, 2, -1, 2>()) {
    return invalid{};
  } else {
    return zeros_of<dtype_of<X>, with_axis<shape_of<X>, 1, Units>>();
  }
}

template <auto Units, class Scope, class ForgetBias> struct lstm {
  constexpr auto zero_state(auto x) const { return std::make_pair(zero_state_for<Units>(x), zero_state_for<Units>(x)); }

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
  constexpr auto zero_state(auto x) const { return zero_state_for<Units>(x); }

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
  constexpr auto zero_state(auto x) const { return zero_state_for<Units>(x); }

  constexpr auto operator()(auto x, auto h) const {
    const auto next = weft::tanh(layers::dense<Units>(Scope{}, weft::concat<1>(x, h)));
    return std::make_pair(next, next);
  }
};

// A step of a fold over stacked cells. It takes and gives the pair (output so far, tuple of the states so far).
struct apply_next_cell {
  template <class Cell, class State> constexpr auto operator()(auto below, mp::mp_list<Cell, State>) const {
    const auto step = Cell{}(below.first, State{});
    return std::make_pair(step.first, std::tuple_cat(below.second, std::make_tuple(step.second)));
  }
};

// The same for the zero states, each of which needs its cell's input.
struct start_next_cell {
  template <class Cell> constexpr auto operator()(auto below, Cell cell) const {
    const auto state = cell.zero_state(below.first);
    return std::make_pair(cell(below.first, state).first, std::tuple_cat(below.second, std::make_tuple(state)));
  }
};

template <class... Cells> struct stacked_cells {
  constexpr auto zero_state(auto x) const {
    return boost::hana::fold_left(boost::hana::basic_tuple<Cells...>{}, std::make_pair(x, std::tuple<>{}),
                                  start_next_cell{})
        .second;
  }

  template <class... States>
    requires(sizeof...(States) == sizeof...(Cells))
  constexpr auto operator()(auto x, std::tuple<States...>) const {
    return boost::hana::fold_left(boost::hana::basic_tuple<mp::mp_list<Cells, States>...>{},
                                  std::make_pair(x, std::tuple<>{}), apply_next_cell{});
  }
};

template <class Scope, class Cell, class InputRate, class OutputRate, class Mode> struct cell_with_dropout {
  constexpr auto zero_state(auto x) const { return Cell{}.zero_state(x); }

  constexpr auto operator()(auto x, auto state) const {
    const auto step = Cell{}(nn::dropout(Scope{} / scope<"input">, x, InputRate{}, Mode{}), state);
    return std::make_pair(nn::dropout(Scope{} / scope<"output">, step.first, OutputRate{}, Mode{}), step.second);
  }
};

}  // namespace detail

namespace layers {

/// A long short-term memory cell. Its state is the pair (c, h), each [batch, Units], and its output is h.
/// @tparam Units the size of the state
/// @param prefix the scope of the variables `kernel`, [features + Units, 4 * Units], and `bias`, [4 * Units]. The
/// kernel meets x and then h. The gates are in the order input, candidate, forget, output.
/// @param forget_bias added to the forget gate in each step, and not stored in `bias`; 1 by default
/// @return a weft::rnn_cell for inputs of [batch, features]
template <extent_argument auto Units, scope_argument Scope, symbolic ForgetBias = detail::one_literal>
constexpr auto lstm_cell([[maybe_unused]] Scope prefix, [[maybe_unused]] ForgetBias forget_bias = {}) {
  return detail::lstm<product<Units>, Scope, ForgetBias>{};
}

/// A gated recurrent unit. Its state and its output are h, [batch, Units]. The reset gate multiplies h before the
/// candidate's kernel does, and the next h is `update * h + (1 - update) * candidate`.
/// @tparam Units the size of the state
/// @param prefix the scope of two dense layers on (x, h): `gates`, which gives reset and then update and whose bias
/// starts at 1, and `candidate`
/// @return a weft::rnn_cell for inputs of [batch, features]
template <extent_argument auto Units, scope_argument Scope> constexpr auto gru_cell([[maybe_unused]] Scope prefix) {
  return detail::gru<product<Units>, Scope>{};
}

/// The cell whose output and next state are `tanh(dense((x, h)))`, [batch, Units].
/// @tparam Units the size of the state
/// @param prefix the scope of the variables `kernel`, [features + Units, Units], and `bias`, [Units]
/// @return a weft::rnn_cell for inputs of [batch, features]
template <extent_argument auto Units, scope_argument Scope>
constexpr auto basic_rnn_cell([[maybe_unused]] Scope prefix) {
  return detail::basic_rnn<product<Units>, Scope>{};
}

/// Stacks cells: each one's output is the next one's input.
/// @param cells from the lowest to the highest
/// @return a weft::rnn_cell whose state is the tuple of theirs
template <rnn_cell... Cells> constexpr auto multi_rnn_cell([[maybe_unused]] Cells... cells) {
  return detail::stacked_cells<Cells...>{};
}

/// Applies weft::nn::dropout to a cell's input and output. Each time step draws anew.
/// @param prefix the scope that names the draws
/// @param cell the cell to wrap
/// @param input_rate,output_rate scalars in [0, 1)
/// @param mode weft::training, weft::inference or a bool scalar
/// @return a weft::rnn_cell with the state of `cell`
template <scope_argument Scope, rnn_cell Cell, symbolic InputRate, symbolic OutputRate, class Mode>
constexpr auto dropout_wrapper([[maybe_unused]] Scope prefix, [[maybe_unused]] Cell cell,
                               [[maybe_unused]] InputRate input_rate, [[maybe_unused]] OutputRate output_rate,
                               [[maybe_unused]] Mode mode) {
  return detail::cell_with_dropout<Scope, Cell, InputRate, OutputRate, Mode>{};
}

}  // namespace layers
}  // namespace weft
