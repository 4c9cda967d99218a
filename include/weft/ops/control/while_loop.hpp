/// @file
/// A loop whose number of iterations depends on values.
#pragma once

#include <cstdint>
#include <tuple>
#include <weft/ops/control/detail/loop_builder.hpp>

namespace weft {
namespace detail {

template <class Condition, class Body> struct while_step {
  template <class... S> static constexpr auto build(std::tuple<S...>, std::tuple<>) {
    using test = result_of_call<Condition, S...>;
    using next = result_of_call<Body, S...>;
    if constexpr (any_invalid<test, next>) {
      return invalid{};
    } else if constexpr (!requires {
                           requires is_node<test> && std::is_same_v<dtype_of<test>, bool> && shape_of<test>::rank == 0;
                         }) {
      WEFT_DETAIL_DIAGNOSE("while_loop: the condition must be a symbolic bool scalar", test);
    } else if constexpr (sizeof...(S) == 0) {
      return iteration<std::tuple<>, next, test>{};
    } else {
      return iteration<std::conditional_t<sizeof...(S) == 1, std::tuple<next>, next>, std::tuple<>, test>{};
    }
  }
};

WEFT_DETAIL_NAME(while_loop)

}  // namespace detail

/// Repeats `state = body(state...)` while `condition(state...)` holds. The body is compiled once.
/// @tparam MaximumIterations ends the loop after so many; -1 is no limit. A gradient needs a limit.
/// @param condition returns a symbolic `bool` scalar
/// @param body returns the next state, or a tuple of several. With no state, it returns an effect.
/// @param state the first states: tensors or nests of tensors
/// @return the last state, a tuple of several, or with no state an effect
/// @refuses any other condition, a state that changes its nesting, element types or shapes
template <std::int64_t MaximumIterations = -1, class Condition, class Body, graph_argument... State>
  requires(MaximumIterations >= -1)
constexpr auto while_loop([[maybe_unused]] Condition condition, [[maybe_unused]] Body body,
                          [[maybe_unused]] State... state) {
  using namespace detail;
  if constexpr (any_invalid_in(nodes_in<State...>())) {
    return get_state<0, std::conditional_t<(sizeof...(State) > 1), std::tuple<State...>, invalid>>(invalid{});
  } else if constexpr (!all_have_values(nodes_in<State...>())) {
    return diagnose<while_loop_name, diagnostic::no_value, State...>();
  } else {
    constexpr auto length = product<max<index_t>(MaximumIterations, 0)>;
    constexpr unsigned flags = MaximumIterations == -1 ? loop_flag::unbounded : 0;
    using form = loop_form<while_loop_name, length, flags>;
    using results =
        decltype(loop_builder<form, while_step<Condition, Body>, std::tuple<State...>, std::tuple<>>::build());
    if constexpr (sizeof...(State) == 1) {
      return std::get<0>(get_state<0, std::tuple<State...>>(results{}));
    } else if constexpr (sizeof...(State) == 0) {
      return get_result<1>(results{});
    } else {
      return get_state<0, std::tuple<State...>>(results{});
    }
  }
}

}  // namespace weft
