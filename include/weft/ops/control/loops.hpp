/// @file
/// Loops over the rows of tensors. The body is compiled once, and the loop is a sequence of its iterations.
#pragma once

#include <tuple>
#include <utility>
#include <weft/graph/options.hpp>
#include <weft/ops/control/detail/loop_builder.hpp>
#include <weft/ops/control/nest.hpp>

namespace weft {
namespace detail {

template <class Name, class Step, unsigned Flags, class State, class Elements, class... X>
constexpr auto loop_over_rows(mp::mp_list<X...>) {
  if constexpr (any_invalid<X...> || any_invalid_in(nodes_in<State>())) {
    return invalid{};
  } else if constexpr (!all_have_values(nodes_in<State, Elements>())) {
    return diagnose<Name, diagnostic::no_value, State, Elements>();
  } else if constexpr (sizeof...(X) == 0) {
    return diagnose<Name, diagnostic::empty_list>();
  } else if constexpr (((shape_of<X>::rank == 0) || ...)) {
    return diagnose<Name, diagnostic::axis, shape_of<X>...>();
  } else if constexpr (!common_of<subshape<shape_of<X>, 0, 1>...>::possible) {
    return diagnose<Name, diagnostic::unequal_lengths, shape_of<X>...>();
  } else {
    constexpr auto length = axis_of<spelled_shape<common_of<subshape<shape_of<X>, 0, 1>...>>, 0>();
    return decltype(loop_builder<loop_form<Name, length, Flags>, Step, State, Elements>::build()){};
  }
}

// The pair (last state, stacked outputs) of a loop over axis 0 of the elements, or `invalid`.
template <class Name, class Step, auto... Reverse, class State, class Elements>
constexpr auto loop_over(State, Elements) {
  constexpr unsigned flags = sizeof...(Reverse) == 0 ? 0 : loop_flag::reverse;
  return loop_over_rows<Name, Step, flags, State, Elements>(nodes_in<Elements>());
}

// For foldl and, if it Stacks the states, scan.
template <class Function, bool Stacks> struct fold_step {
  template <class State, class Rows> static constexpr auto build(State, Rows) {
    using next = result_of_call<Function, State, Rows>;
    if constexpr (!Stacks) {
      return iteration<next, std::tuple<>>{};
    } else if constexpr (graph_argument<next> && equally_nested<State, next>) {
      return iteration<next, decltype(map_structure(as_state{}, State{}, next{}))>{};
    } else {
      return iteration<next, next>{};
    }
  }

  // A literal is stacked with the type and shape of the state that it becomes.
  struct as_state {
    template <class S, class N> constexpr auto operator()(S, N next) const {
      if constexpr (is_literal<N> && keeps_state_type<S, N>()) {
        return broadcast_unchecked<shape_of<S>>(typed<dtype_of<S>>(next));
      } else {
        return next;
      }
    }
  };
};

template <class Function> struct map_step {
  template <class State, class Rows> static constexpr auto build(State, Rows) {
    return iteration<State, result_of_call<Function, Rows>>{};
  }
};

template <class Function> struct output_step {
  template <class State, class Rows> static constexpr auto build(State, Rows) {
    using result = result_of_call<Function, State, Rows>;
    if constexpr (any_invalid<result>) {
      return invalid{};
    } else if constexpr (!requires { requires std::tuple_size<result>::value == 2; }) {
      WEFT_DETAIL_DIAGNOSE("scan_with_output: the function must return the pair (next state, output)", result);
    } else {
      return iteration<std::tuple_element_t<0, result>, std::tuple_element_t<1, result>>{};
    }
  }
};

WEFT_DETAIL_NAME(scan)
WEFT_DETAIL_NAME(foldl)
WEFT_DETAIL_NAME(map_fn)

}  // namespace detail

/// Folds over the rows along axis 0, and stacks the states.
/// @tparam Reverse `reverse`, to go from the last row to the first
/// @param f `f(state, row)` returns the next state
/// @param elements [n, ...], or a nest of such tensors
/// @param first the first state: a tensor or a nest of tensors
/// @return the state after each row, [n, state...], in the order of the rows and nested like `first`
/// @refuses elements that are scalars or have unequal `n`, a state that changes its nesting, element types or shapes
template <std::same_as<detail::reverse_flag> auto... Reverse, class Function, graph_argument Elements,
          graph_argument State>
constexpr auto scan([[maybe_unused]] Function f, Elements elements, State first) {
  return detail::get_state<1, State>(
      detail::loop_over<detail::scan_name, detail::fold_step<Function, true>, Reverse...>(first, elements));
}

/// Folds over the rows along axis 0.
/// @tparam Reverse `reverse`, to go from the last row to the first
/// @param f `f(state, row)` returns the next state
/// @param elements [n, ...], or a nest of such tensors
/// @param first the first state: a tensor or a nest of tensors
/// @return the last state
/// @refuses elements that are scalars or have unequal `n`, a state that changes its nesting, element types or shapes
template <std::same_as<detail::reverse_flag> auto... Reverse, class Function, graph_argument Elements,
          graph_argument State>
constexpr auto foldl([[maybe_unused]] Function f, Elements elements, State first) {
  return detail::get_state<0, State>(
      detail::loop_over<detail::foldl_name, detail::fold_step<Function, false>, Reverse...>(first, elements));
}

/// Folds over the rows along axis 0, and stacks an output of each iteration.
/// @tparam Reverse `reverse`, to go from the last row to the first
/// @param f `f(state, row)` returns the pair (next state, output)
/// @param elements [n, ...], or a nest of such tensors
/// @param first the first state: a tensor or a nest of tensors
/// @return the pair (last state, outputs as [n, output...])
/// @refuses elements that are scalars or have unequal `n`, a state that changes its nesting, element types or shapes,
///   an `f` that returns no pair
template <std::same_as<detail::reverse_flag> auto... Reverse, class Function, graph_argument Elements,
          graph_argument State>
constexpr auto scan_with_output([[maybe_unused]] Function f, Elements elements, State first) {
  const auto results = detail::loop_over<detail::scan_name, detail::output_step<Function>, Reverse...>(first, elements);
  return std::make_pair(detail::get_state<0, State>(results), detail::get_result<1>(results));
}

/// Applies a function to each row along axis 0, in order.
/// @param f `f(row)` returns a tensor, an effect, or a nest of them
/// @param elements [n, ...], or a nest of such tensors
/// @return the results, [n, result...]. Where `f` gives an effect with no value, so does the loop.
/// @refuses elements that are scalars or have unequal `n`
template <class Function, graph_argument Elements>
constexpr auto map_fn([[maybe_unused]] Function f, Elements elements) {
  return detail::get_result<1>(
      detail::loop_over<detail::map_fn_name, detail::map_step<Function>>(std::tuple<>{}, elements));
}

}  // namespace weft
