/// @file
/// Repetition at compile time, where each step may have a new type.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/graph/detail/call.hpp>
#include <weft/graph/scope.hpp>

namespace weft {
namespace detail {

// By halves, so that neither instantiation nor an error's backtrace grows deep.
template <int First, int Count, class State> constexpr auto unroll_range(State state, [[maybe_unused]] auto& step) {
  if constexpr (Count == 0 || any_invalid<State>) {
    return state;
  } else if constexpr (Count == 1) {
    return step(std::move(state), std::integral_constant<int, First>{});
  } else {
    constexpr int half = Count / 2;
    constexpr int middle = First + half;
    constexpr int rest = Count - half;
    return unroll_range<middle, rest>(unroll_range<First, half>(std::move(state), step), step);
  }
}

template <class Scope, class Step> struct scoped_step {
  Step& step;
  template <class State, int I> constexpr auto operator()(State state, std::integral_constant<int, I>) const {
    return step(Scope{} / nth<I>, std::move(state));
  }
};

template <int... I> constexpr auto generate_each([[maybe_unused]] auto& make_item, std::integer_sequence<int, I...>) {
  return std::make_tuple(make_item(std::integral_constant<int, I>{})...);
}

}  // namespace detail

/// Computes `state = step(state, i)` for i = 0, ..., N - 1. Each step is compiled.
/// @tparam N the number of steps
/// @param state any value. Its type may change from step to step.
/// @param step gets `i` as a `std::integral_constant<int, i>`
/// @return the last state
template <int N, class State, class Step>
  requires(N >= 0)
constexpr auto unroll(State state, Step step) {
  return detail::unroll_range<0, N>(std::move(state), step);
}

/// Computes `state = step(prefix / nth<i>, state)` for i = 0, ..., N - 1. Each step is compiled; `repeat` compiles
/// equal ones once.
/// @tparam N the number of steps
/// @param prefix the scope that the steps' scopes lie under
/// @param state any value. Its type may change from step to step.
/// @param step returns the next state
/// @return the last state
template <int N, scope_argument Scope, class State, class Step>
  requires(N >= 0)
constexpr auto unroll([[maybe_unused]] Scope prefix, State state, Step step) {
  const detail::scoped_step<Scope, Step> numbered{step};
  return detail::unroll_range<0, N>(std::move(state), numbered);
}

/// Builds a tuple from a function of the index.
/// @tparam N the number of items
/// @param make_item gets `i` as a `std::integral_constant<int, i>`
/// @return the `std::tuple` of `make_item(i)` for i = 0, ..., N - 1
template <int N, class Function>
  requires(N >= 0)
constexpr auto generate(Function make_item) {
  return detail::generate_each(make_item, std::make_integer_sequence<int, N>{});
}

}  // namespace weft
