/// @file
/// Runs a recurrent cell over time.
#pragma once

#include <utility>
#include <weft/ops/control/loops.hpp>
#include <weft/ops/indexing/sequence_lengths.hpp>

namespace weft {
namespace detail {

struct full_length_flag {};
struct zero_state_flag {};

struct rnn_name : rule {
  WEFT_DETAIL_NAMED("dynamic_rnn")
  static constexpr const char* failure = "length {} is outside [0, {}]";
};

// `next` in the rows that are active, and `otherwise` in the rest.
template <class Active> struct select_rows {
  template <class Next, class Otherwise> constexpr auto operator()(Next next, Otherwise otherwise) const {
    if constexpr (std::is_same_v<Next, Otherwise>) {
      return next;
    } else {
      return weft::where(
          reshape_to<spliced<uniform_shape<max(shape_of<Next>::rank, 1), 1>, 0, 1, shape_of<Active>>>(Active{}), next,
          otherwise);
    }
  }

  constexpr auto operator()(auto output) const { return (*this)(output, zero); }
};

// The loop's body. Active is the [batch] mask of the sequences that have not ended, if there are lengths.
template <class Cell> struct rnn_step {
  template <class State, class X, class... Active> static constexpr auto build(State state, std::tuple<X, Active...>) {
    using cell_result = result_of_call<Cell, X, State>;
    using output = std::tuple_element_t<0, cell_result>;
    using next = std::tuple_element_t<1, cell_result>;
    if constexpr (sizeof...(Active) == 0 || any_invalid_in(nodes_in<cell_result>()) || !equally_nested<State, next>) {
      return iteration<next, output>{};
    } else {
      return iteration<decltype(map_structure(select_rows<Active...>{}, next{}, state)),
                       decltype(map_structure(select_rows<Active...>{}, output{}))>{};
    }
  }
};

struct swap_first_axes {
  template <class X> constexpr auto operator()(X x) const {
    constexpr permutation order = axes_first({1, 0}, shape_of<X>::rank);
    return permute<order>(x);
  }
};

// [batch, time], for x of the shape [batch, time, ...]: whether each step lies within its sequence.
template <class Name, class X, class Lengths> constexpr auto within_lengths(X, Lengths lengths) {
  if constexpr (!admits(domain::integer, dtype_code<dtype_of<Lengths>>) ||
                !common_of<shape_of<Lengths>, subshape<shape_of<X>, 0, 1>>::possible) {
    return diagnose<Name, diagnostic::lengths, shape_of<X>, dtype_of<Lengths>, shape_of<Lengths>>();
  } else {
    constexpr auto batch = axis_of<shape_of<X>, 0>();
    constexpr auto steps = axis_of<shape_of<X>, 1>();
    return weft::sequence_mask<steps>(checked_lengths<Name, batch, steps>(lengths));
  }
}

// What the loop scans: x as [time, batch, ...], and its mask if there are lengths.
template <class Lengths> constexpr auto time_major(auto x, Lengths lengths) {
  if constexpr (std::is_same_v<Lengths, full_length_flag>) {
    return std::make_tuple(swap_first_axes{}(x));
  } else {
    return std::make_tuple(swap_first_axes{}(x), weft::transpose(within_lengths<rnn_name>(x, lengths)));
  }
}

template <class Cell, auto... Reverse, class X, class Lengths, class State>
constexpr auto run_cell(X x, Lengths lengths, State initial) {
  if constexpr (any_invalid<X, Lengths>) {
    return std::pair<invalid, invalid>{};
  } else if constexpr (shape_of<X>::rank < 3) {
    return std::make_pair(diagnose<rnn_name, diagnostic::rank, shape_of<X>>(), invalid{});
  } else if constexpr (std::is_same_v<State, zero_state_flag>) {
    return run_cell<Cell, Reverse...>(x, lengths,
                                      Cell{}.zero_state(zeros_of<dtype_of<X>, spliced<shape_of<X>, 1, 2>>()));
  } else {
    const auto steps = time_major(x, lengths);
    using results = decltype(loop_over<rnn_name, rnn_step<Cell>, Reverse...>(initial, steps));
    if constexpr (any_invalid<results>) {
      return std::pair<invalid, invalid>{};
    } else {
      return std::make_pair(map_structure(swap_first_axes{}, results{}.second), results{}.first);
    }
  }
}

template <class T>
concept lengths_argument = symbolic<T> || std::same_as<T, full_length_flag>;

template <class T>
concept state_argument = graph_argument<T> || std::same_as<T, zero_state_flag>;

}  // namespace detail

/// A recurrent cell: an empty type with two members. `zero_state(x)` gives the first state for one step's input,
/// [batch, features]. `cell(x, state)` gives the pair (output, next state). A state is a tensor, or tuples and pairs of
/// them, with the batch as their first axis.
template <class T>
concept rnn_cell = std::is_empty_v<T> && std::default_initializable<T> && !symbolic<T>;

/// In place of lengths: every sequence fills the time axis.
inline constexpr detail::full_length_flag full_length{};

namespace nn {

/// Runs a cell over each sequence, in a loop that compiles once. Past its length, a sequence's outputs are zeros and
/// its state is held.
/// @param cell such as weft::layers::lstm_cell
/// @param x [batch, time, features...]
/// @param lengths integers, [batch]; or weft::full_length, the default
/// @param initial_state by default the cell's `zero_state`
/// @return the pair (outputs, last state). The outputs are [batch, time, ...].
/// @refuses a rank below 3, lengths of another type or shape, a cell that changes the shape of its state
/// @throws weft::error if a length is outside [0, time]
template <rnn_cell Cell, symbolic X, detail::lengths_argument Lengths = detail::full_length_flag,
          detail::state_argument State = detail::zero_state_flag>
constexpr auto dynamic_rnn([[maybe_unused]] Cell cell, X x, Lengths lengths = {}, State initial_state = {}) {
  return detail::run_cell<Cell>(x, lengths, initial_state);
}

/// weft::nn::dynamic_rnn in both directions. The backward cell starts at each sequence's own end, and its outputs are
/// in the order of `x`.
/// @param forward_cell,backward_cell cells with different scopes, unless they are to share weights
/// @param x [batch, time, features...]
/// @param lengths integers, [batch]; or weft::full_length, the default
/// @param forward_state,backward_state the initial states; by default each cell's `zero_state`
/// @return ((forward outputs, backward outputs), (last forward state, last backward state))
template <rnn_cell Forward, rnn_cell Backward, symbolic X, detail::lengths_argument Lengths = detail::full_length_flag,
          detail::state_argument ForwardState = detail::zero_state_flag,
          detail::state_argument BackwardState = detail::zero_state_flag>
constexpr auto bidirectional_dynamic_rnn([[maybe_unused]] Forward forward_cell, [[maybe_unused]] Backward backward_cell,
                                         X x, Lengths lengths = {}, ForwardState forward_state = {},
                                         BackwardState backward_state = {}) {
  const auto forward = detail::run_cell<Forward>(x, lengths, forward_state);
  using input = std::conditional_t<detail::any_invalid<decltype(forward.first)>, detail::invalid, X>;
  const auto backward = detail::run_cell<Backward, reversed>(input{}, lengths, backward_state);
  return std::make_pair(std::make_pair(forward.first, backward.first), std::make_pair(forward.second, backward.second));
}

}  // namespace nn
}  // namespace weft
