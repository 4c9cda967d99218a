// Loops whose body is compiled once. A loop is a sequence of its iterations.
#pragma once

#include <tuple>
#include <utility>
#include <weft/graph/options.hpp>
#include <weft/ops/control/detail/close_loop.hpp>
#include <weft/ops/control/nest.hpp>
#include <weft/ops/shape/reshape.hpp>

namespace weft {
namespace detail {

// What a loop's function built: the next state, what is stacked, and the conditions for going on, of which there is
// at most one.
template <class Next, class Output, class... Tests> struct iteration {
  using next = Next;
  using output = Output;
  using tests = mp::mp_list<Tests...>;
};

template <class X> using row_of = expr<dtype_of<X>, spliced<shape_of<X>, 0, 1>, 0>;

template <class... E> constexpr bool any_refused(mp::mp_list<E...>) { return any_invalid<E...>; }

template <class X> struct raw_leaves {
  using type = mp::mp_list<X>;
};
template <class... X> struct raw_leaves<std::tuple<X...>> {
  using type = mp::mp_append<mp::mp_list<>, typename raw_leaves<X>::type...>;
};
template <class A, class B> struct raw_leaves<std::pair<A, B>> : raw_leaves<std::tuple<A, B>> {};

template <class State, class Next> constexpr bool can_follow() {
  if constexpr (is_literal<Next>) {
    return Next::template fits<dtype_of<State>>();
  } else {
    return std::is_same_v<dtype_of<State>, dtype_of<Next>> && common_of<shape_of<State>, shape_of<Next>>::possible;
  }
}

constexpr hash_t loop_family(int level) { return mix(hash_text("loop"), static_cast<hash_t>(level)); }

template <int Level, int First> constexpr auto loop_parameters(auto like) {
  constexpr hash_t family = loop_family(Level);
  return parameters_for<family, First>(like);
}

// Form is a loop_form. Step::build(state, rows) gives an `iteration`.
template <class Form, class Step, class State, class Elements> struct loop_builder {
  using first_values = decltype(nodes_in<State>());
  using sequences = decltype(nodes_in<Elements>());
  static constexpr int states = leaf_count<State>;

  template <int Level> using state_at = decltype(loop_parameters<Level, 0>(first_values{}));
  template <int Level> using rows_at = decltype(loop_parameters<Level, states>(mp::mp_transform<row_of, sequences>{}));
  template <int Level> using built_at =
      decltype(Step::build(with_leaves<state_at<Level>, 0>(State{}), with_leaves<rows_at<Level>, 0>(Elements{})));

  template <class Built> using all_nodes =
      mp::mp_append<decltype(nodes_in<typename Built::next, typename Built::output>()), typename Built::tests>;

  template <class... S, class... N> static constexpr bool all_follow(mp::mp_list<S...>, mp::mp_list<N...>) {
    return (can_follow<S, N>() && ...);
  }

  template <class... S, class... N> static constexpr auto fitted(mp::mp_list<S...>, mp::mp_list<N...>) {
    return mp::mp_list<decltype(spread_to<shape_of<S>>(conform<Form, shape_of<S>>(typed<dtype_of<S>>(N{}))))...>{};
  }

  template <class... X> static constexpr auto of_one_length(mp::mp_list<X...>) {
    [[maybe_unused]] constexpr auto length = Form::length;
    return mp::mp_list<decltype(conform<Form, spliced<shape_of<X>, 0, 1, shape<length>>>(X{}))...>{};
  }

  template <class Closed, class Carried, class Own, class First> static constexpr auto final_value() {
    constexpr int k = mp::mp_find<Carried, Own>::value;
    if constexpr (k == mp::mp_size<Carried>::value) {
      return with_effects(First{}, typename Closed::done{});
    } else {
      return with_effects(last_value<k>(typename Closed::loop{}), typename Closed::done{});
    }
  }

  template <class Closed, class Y> static constexpr auto stacked() {
    if constexpr (std::is_void_v<dtype_of<Y>>) {
      return typename Closed::done{};
    } else {
      return with_effects(history_of(typename Closed::loop{}, Y{}), typename Closed::done{});
    }
  }

  template <class Closed, class Carried, class Output, class... Own, class... First, class... Y>
  static constexpr auto results(mp::mp_list<Own...>, mp::mp_list<First...>, mp::mp_list<Y...>) {
    return std::make_pair(with_leaves<mp::mp_list<decltype(final_value<Closed, Carried, Own, First>())...>, 0>(State{}),
                          with_leaves<mp::mp_list<decltype(stacked<Closed, Y>())...>, 0>(Output{}));
  }

  template <class Triple> using is_unchanged = std::is_same<mp::mp_first<Triple>, mp::mp_third<Triple>>;

  template <int Level> static constexpr auto close() {
    using built = built_at<Level>;
    using next = decltype(fitted(state_at<Level>{}, typename raw_leaves<typename built::next>::type{}));
    using triples = mp::mp_transform<mp::mp_list, state_at<Level>, first_values, next>;
    // A state that is passed on as it came is a fixed operand, and is never copied.
    using unchanged = mp::mp_copy_if<triples, is_unchanged>;
    using changed = mp::mp_remove_if<triples, is_unchanged>;
    using carried = mp::mp_transform<mp::mp_first, changed>;
    constexpr hash_t own = loop_family(Level);
    constexpr int scanned = leaf_count<Elements>;
    using closed = decltype(close_loop<Form, own, Level, scanned>(
        mp::mp_append<carried, rows_at<Level>, mp::mp_transform<mp::mp_first, unchanged>>{},
        mp::mp_append<mp::mp_transform<mp::mp_second, changed>, decltype(of_one_length(sequences{})),
                      mp::mp_transform<mp::mp_second, unchanged>>{},
        mp::mp_transform<mp::mp_third, changed>{}, nodes_in<typename built::output>(), typename built::tests{}));
    return results<closed, carried, typename built::output>(state_at<Level>{}, first_values{},
                                                            typename closed::outputs{});
  }

  // (last state, stacked outputs), or `invalid`.
  static constexpr auto build() {
    using trial = built_at<0>;
    if constexpr (any_invalid<trial>) {
      return invalid{};
    } else if constexpr (!graph_argument<typename trial::next> || !graph_argument<typename trial::output>) {
      return diagnose<Form, diagnostic::needs_symbolic, typename trial::next, typename trial::output>();
    } else if constexpr (any_refused(all_nodes<trial>{})) {
      return invalid{};
    } else if constexpr (!equally_nested<State, typename trial::next>) {
      return diagnose<Form, diagnostic::state_changes, State, typename trial::next>();
    } else if constexpr (!all_follow(first_values{}, typename raw_leaves<typename trial::next>::type{})) {
      return diagnose<Form, diagnostic::state_changes, State, typename trial::next>();
    } else {
      // Stand-ins of nested loops must differ, so this loop takes a level above all that its body mentions.
      constexpr int level = info_of<decltype(group_of(all_nodes<trial>{}))>.level;
      return close<level>();
    }
  }
};

template <class... X> constexpr bool all_have_values(mp::mp_list<X...>) {
  return !(std::is_void_v<dtype_of<X>> || ...);
}

template <class Name, class Step, unsigned Flags, class State, class Elements, class... X>
constexpr auto loop_over_rows(mp::mp_list<X...>) {
  if constexpr (any_invalid<X...> || any_refused(nodes_in<State>())) {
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

template <int I, class Results> constexpr auto part_of(Results results) {
  if constexpr (any_invalid<Results>) {
    return results;
  } else {
    return std::get<I>(results);
  }
}

// The same for a part that is nested like the state. If it was refused, it can still be taken apart.
template <int I, class State, class Results> constexpr auto state_part_of([[maybe_unused]] Results results) {
  if constexpr (any_invalid<Results>) {
    return weft::map_structure([](auto) { return invalid{}; }, State{});
  } else {
    return std::get<I>(results);
  }
}

template <class Name, class Step, auto... Reverse, class State, class Elements>
constexpr auto loop_over(State, Elements) {
  return loop_over_rows < Name, Step, sizeof...(Reverse) == 0 ? 0 : loop_flag::reverse, State,
         Elements > (nodes_in<Elements>());
}

template <class Function, class... X> using result_of_call =
    std::remove_cvref_t<std::invoke_result_t<const Function&, X...>>;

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

  struct as_state {
    template <class S, class N> constexpr auto operator()(S, N next) const {
      if constexpr (is_literal<N> && can_follow<S, N>()) {
        return spread_to<shape_of<S>>(typed<dtype_of<S>>(next));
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
    using both = result_of_call<Function, State, Rows>;
    if constexpr (any_invalid<both>) {
      return invalid{};
    } else if constexpr (!requires { requires std::tuple_size<both>::value == 2; }) {
      WEFT_DETAIL_DIAGNOSE("scan_with_output: the function must return the pair (next state, output)", both);
    } else {
      return iteration<std::tuple_element_t<0, both>, std::tuple_element_t<1, both>>{};
    }
  }
};

template <class Test, class Body> struct while_step {
  template <class... S> static constexpr auto build(std::tuple<S...>, std::tuple<>) {
    using test = result_of_call<Test, S...>;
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

WEFT_DETAIL_NAME(scan)
WEFT_DETAIL_NAME(foldl)
WEFT_DETAIL_NAME(map_fn)
WEFT_DETAIL_NAME(while_loop)

}  // namespace detail

// The states f(state, row) for each row along axis 0, stacked. Elements and the state may be tuples.
template <std::same_as<detail::reverse_flag> auto... Reverse, class Function, graph_argument Elements,
          graph_argument State>
constexpr auto scan(Function, Elements elements, State first) {
  return detail::state_part_of<1, State>(
      detail::loop_over<detail::scan_name, detail::fold_step<Function, true>, Reverse...>(first, elements));
}

// Only the last of those states.
template <std::same_as<detail::reverse_flag> auto... Reverse, class Function, graph_argument Elements,
          graph_argument State>
constexpr auto foldl(Function, Elements elements, State first) {
  return detail::state_part_of<0, State>(
      detail::loop_over<detail::foldl_name, detail::fold_step<Function, false>, Reverse...>(first, elements));
}

// f(state, row) gives the pair (next state, output). The result is the pair (last state, stacked outputs).
template <std::same_as<detail::reverse_flag> auto... Reverse, class Function, graph_argument Elements,
          graph_argument State>
constexpr auto scan_with_output(Function, Elements elements, State first) {
  const auto results = detail::loop_over<detail::scan_name, detail::output_step<Function>, Reverse...>(first, elements);
  return std::make_pair(detail::state_part_of<0, State>(results), detail::part_of<1>(results));
}

// f(row) for each row along axis 0, stacked. If f gives an effect, so does the loop.
template <class Function, graph_argument Elements> constexpr auto map_fn(Function, Elements elements) {
  return detail::part_of<1>(
      detail::loop_over<detail::map_fn_name, detail::map_step<Function>>(std::tuple<>{}, elements));
}

// Repeats state = body(state...) while condition(state...) holds, at most MaximumIterations times if that is given,
// as a gradient needs it to be. The result is the one state, or a tuple of several. With no state, body is an effect.
template <std::int64_t MaximumIterations = -1, class Condition, class Body, graph_argument... State>
  requires(MaximumIterations >= -1)
constexpr auto while_loop(Condition, Body, State...) {
  using namespace detail;
  if constexpr (any_refused(nodes_in<State...>())) {
    return state_part_of<0, std::conditional_t<(sizeof...(State) > 1), std::tuple<State...>, invalid>>(invalid{});
  } else if constexpr (!all_have_values(nodes_in<State...>())) {
    return diagnose<while_loop_name, diagnostic::no_value, State...>();
  } else {
    constexpr auto length = product<max<index_t>(MaximumIterations, 0)>;
    using form = loop_form < while_loop_name, length, MaximumIterations<0 ? loop_flag::unbounded : 0>;
    using results =
        decltype(loop_builder<form, while_step<Condition, Body>, std::tuple<State...>, std::tuple<>>::build());
    if constexpr (sizeof...(State) == 1) {
      return std::get<0>(state_part_of<0, std::tuple<State...>>(results{}));
    } else if constexpr (sizeof...(State) == 0) {
      return part_of<1>(results{});
    } else {
      return state_part_of<0, std::tuple<State...>>(results{});
    }
  }
}

}  // namespace weft
