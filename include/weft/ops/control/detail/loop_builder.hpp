// Traces a loop's function on parameters, checks what it returns, and builds the loop and its results.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>
#include <weft/ops/control/detail/close_loop.hpp>
#include <weft/ops/control/nest.hpp>
#include <weft/ops/shape/reshape.hpp>

namespace weft::detail {

// What a loop's function returns: the next state, the output to stack, and at most one condition for going on.
template <class Next, class Output, class... Tests> struct iteration {
  using next = Next;
  using output = Output;
  using tests = mp::mp_list<Tests...>;
};

template <class X> using row_of = expr<dtype_of<X>, spliced<shape_of<X>, 0, 1>, 0>;

// Whether Next can be the next value of State.
template <class State, class Next> constexpr bool keeps_state_type() {
  if constexpr (is_literal<Next>) {
    return Next::template fits<dtype_of<State>>();
  } else {
    return std::is_same_v<dtype_of<State>, dtype_of<Next>> && common_of<shape_of<State>, shape_of<Next>>::possible;
  }
}

// One leaf of a loop's state: its parameter in the body, its first value, and the body's node for its next value.
template <class Parameter, class First, class Next> struct state_leaf {
  using parameter = Parameter;
  using first = First;
  using next = Next;
};

template <class Leaf> using parameter_of_leaf = typename Leaf::parameter;
template <class Leaf> using first_of_leaf = typename Leaf::first;
template <class Leaf> using next_of_leaf = typename Leaf::next;
template <class Leaf> using is_unchanged_leaf = std::is_same<parameter_of_leaf<Leaf>, next_of_leaf<Leaf>>;

constexpr hash_t loop_family(int level) { return mix(hash_text("loop"), static_cast<hash_t>(level)); }

template <int Level, int First> constexpr auto loop_parameters(auto like) {
  constexpr hash_t family = loop_family(Level);
  return parameters_for<family, First>(like);
}

// Form is a loop_form. Step::build(state, rows) gives an `iteration`. Level keeps the parameters of nested loops apart.
template <class Form, class Step, class State, class Elements> struct loop_builder {
  using first_values = decltype(nodes_in<State>());
  using sequences = decltype(nodes_in<Elements>());
  static constexpr int states = leaf_count<State>;

  template <int Level> using state_at = decltype(loop_parameters<Level, 0>(first_values{}));
  template <int Level> using rows_at = decltype(loop_parameters<Level, states>(mp::mp_transform<row_of, sequences>{}));
  template <int Level> using traced_at =
      decltype(Step::build(pack_as<state_at<Level>, 0, State>(), pack_as<rows_at<Level>, 0, Elements>()));

  template <class Traced> using all_nodes =
      mp::mp_append<decltype(nodes_in<typename Traced::next, typename Traced::output>()), typename Traced::tests>;

  template <class... S, class... N> static constexpr bool keep_state_types(mp::mp_list<S...>, mp::mp_list<N...>) {
    return (keeps_state_type<S, N>() && ...);
  }

  template <class... S, class... N> static constexpr auto with_state_types(mp::mp_list<S...>, mp::mp_list<N...>) {
    return mp::mp_list<decltype(broadcast_unchecked<shape_of<S>>(
        conform<Form, shape_of<S>>(typed<dtype_of<S>>(N{}))))...>{};
  }

  template <class... X> static constexpr auto with_loop_length(mp::mp_list<X...>) {
    [[maybe_unused]] constexpr auto length = Form::length;
    return mp::mp_list<decltype(conform<Form, spliced<shape_of<X>, 0, 1, shape<length>>>(X{}))...>{};
  }

  template <class Closed, class Carried, class Parameter, class First> static constexpr auto final_value() {
    constexpr int k = mp::mp_find<Carried, Parameter>::value;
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

  template <class Closed, class Carried, class Output, class... Parameter, class... First, class... Y>
  static constexpr auto results(mp::mp_list<Parameter...>, mp::mp_list<First...>, mp::mp_list<Y...>) {
    return std::make_pair(
        pack_as<mp::mp_list<decltype(final_value<Closed, Carried, Parameter, First>())...>, 0, State>(),
        pack_as<mp::mp_list<decltype(stacked<Closed, Y>())...>, 0, Output>());
  }

  template <int Level> static constexpr auto close() {
    using traced = traced_at<Level>;
    using next = decltype(with_state_types(state_at<Level>{}, leaves_of<typename traced::next>{}));
    using leaves = mp::mp_transform<state_leaf, state_at<Level>, first_values, next>;
    // A state that is passed on as it came is a fixed operand, and is never copied.
    using unchanged = mp::mp_copy_if<leaves, is_unchanged_leaf>;
    using changed = mp::mp_remove_if<leaves, is_unchanged_leaf>;
    using carried = mp::mp_transform<parameter_of_leaf, changed>;
    constexpr hash_t family = loop_family(Level);
    constexpr int scanned = leaf_count<Elements>;
    using closed = decltype(close_loop<Form, family, Level, scanned>(
        mp::mp_append<carried, rows_at<Level>, mp::mp_transform<parameter_of_leaf, unchanged>>{},
        mp::mp_append<mp::mp_transform<first_of_leaf, changed>, decltype(with_loop_length(sequences{})),
                      mp::mp_transform<first_of_leaf, unchanged>>{},
        mp::mp_transform<next_of_leaf, changed>{}, nodes_in<typename traced::output>(), typename traced::tests{}));
    return results<closed, carried, typename traced::output>(state_at<Level>{}, first_values{},
                                                             typename closed::outputs{});
  }

  // (last state, stacked outputs), or `invalid`.
  static constexpr auto build() {
    using probe = traced_at<0>;
    if constexpr (any_invalid<probe>) {
      return invalid{};
    } else if constexpr (!graph_argument<typename probe::next> || !graph_argument<typename probe::output>) {
      return diagnose<Form, diagnostic::needs_symbolic, typename probe::next, typename probe::output>();
    } else if constexpr (any_invalid_in(all_nodes<probe>{})) {
      return invalid{};
    } else if constexpr (!equally_nested<State, typename probe::next>) {
      return diagnose<Form, diagnostic::state_changes, State, typename probe::next>();
    } else if constexpr (!keep_state_types(first_values{}, leaves_of<typename probe::next>{})) {
      return diagnose<Form, diagnostic::state_changes, State, typename probe::next>();
    } else {
      // Parameters of nested loops must differ, so this loop takes a level above all that its body mentions.
      constexpr int level = info_of<decltype(group_of(all_nodes<probe>{}))>.level;
      return close<level>();
    }
  }
};

template <class... X> constexpr bool all_have_values(mp::mp_list<X...>) {
  return !(std::is_void_v<dtype_of<X>> || ...);
}

// std::get, which passes `invalid` on.
template <int I, class Results> constexpr auto get_result(Results results) {
  if constexpr (any_invalid<Results>) {
    return results;
  } else {
    return std::get<I>(results);
  }
}

// The same for a result that is nested like the state. An invalid one keeps the nesting, so that a structured binding
// of it adds no second error.
template <int I, class State, class Results> constexpr auto get_state([[maybe_unused]] Results results) {
  if constexpr (any_invalid<Results>) {
    return weft::map_structure([](auto) { return invalid{}; }, State{});
  } else {
    return std::get<I>(results);
  }
}

template <class Function, class... X> using result_of_call =
    std::remove_cvref_t<std::invoke_result_t<const Function&, X...>>;

}  // namespace weft::detail
