// `sequence` and `let`: order by giving each step a later clock.
#pragma once

#include <concepts>
#include <weft/graph/detail/substitute.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

// An alias that keeps the other input in the graph even if it has no effects. A `let` also leaves its level here.
template <int Level> struct after_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = Level == 0 ? "sequence" : "let",
            .tag = mix(hash_text("after"), Level),
            .differentiable = 1,
            .level = Level};
  }
};

template <int Level, class X> constexpr auto after(X x, auto earlier) {
  return make<after_op<Level>, dtype_of<X>, shape_of<X>>(x, earlier);
}

// Identity makes the effects of one sequence differ from those of another that starts alike.
template <hash_t Identity, int Step, class Previous, class Next, class... Rest>
constexpr auto run_steps(Previous, mp::mp_list<Next, Rest...>) {
  constexpr auto token = make_effect<effect_token_op<Identity, Step>>(start_token, Previous{});
  constexpr auto done = after<0>(substitute(Next{}, start_token, token), token);
  if constexpr (sizeof...(Rest) == 0) {
    return done;
  } else {
    return decltype(run_steps<Identity, Step + 1>(done, mp::mp_list<Rest...>{})){};
  }
}

template <class... Steps> constexpr auto sequence_of(mp::mp_list<Steps...> steps) {
  if constexpr (any_invalid<Steps...>) {
    return invalid{};
  } else if constexpr (sizeof...(Steps) == 0) {
    return weft::no_op();
  } else {
    constexpr hash_t identity = hash({Steps::id...});
    return run_steps<identity, 1>(start_token, steps);
  }
}

struct before_op : rule, passes_gradient {
  WEFT_DETAIL_NAMED("before")
  static constexpr operation describe() {
    return {.kind = op_kind::alias, .name = name, .options = option::earlier | option::source, .differentiable = 1};
  }
  template <class X> static constexpr auto build(X x) { return make<before_op, dtype_of<X>, shape_of<X>>(x); }
};

// While the body is built, the value stands on a clock of its own, which the body's sequences do not replace.
template <class X, int Number> constexpr auto held_token() {
  constexpr hash_t identity = hash({hash_text("let"), X::id, Number});
  return make_effect<effect_token_op<identity>>();
}

template <int Number, class X> constexpr auto held(X x) {
  return before_op::build(substitute(x, start_token, held_token<X, Number>()));
}

template <int Number, class X, class Body> constexpr auto close_let(X x, Body body) {
  const auto later = substitute(body, start_token, with_effects(start_token, x));
  return after<Number + 1>(substitute(later, held_token<X, Number>(), start_token), x);
}

template <class Body, class X> using body_of = decltype(as_node(std::declval<Body&>()(X{})));

template <class Body, class X> constexpr auto bind_value(X x) {
  using trial = body_of<Body, decltype(held<0>(x))>;
  if constexpr (any_invalid<trial>) {
    return invalid{};
  } else if constexpr (!is_node<trial>) {
    WEFT_DETAIL_DIAGNOSE("let: the body must return one symbolic tensor or effect", trial);
  } else {
    // A nested `let` of the same value must use another clock, so this one takes a number above all in its body.
    constexpr int number = info_of<trial>.level;
    return close_let<number>(x, body_of<Body, decltype(held<number>(x))>{});
  }
}

}  // namespace detail

// The semicolon: each step is evaluated anew and sees the writes of those before it. The value is the last step's.
template <graph_argument... Steps> constexpr auto sequence(Steps...) {
  return detail::sequence_of(detail::nodes_in<Steps...>());
}

// Evaluates x once, then body(value), in all of whose steps the value is the same.
template <symbolic X, class Body> constexpr auto let(X, Body) {
  if constexpr (detail::any_invalid<X>) {
    return detail::invalid{};
  } else {
    return detail::bind_value<Body>(detail::as_node(X{}));
  }
}

// Under control_dependencies: x as it is without the dependencies' writes.
template <symbolic X> constexpr auto before(X x) { return detail::call<detail::before_op>(x); }

}  // namespace weft
