/// @file
/// `sequence`, `let` and `before`, which order reads and writes. `docs/ordering.md` has the rules.
#pragma once

#include <concepts>
#include <weft/graph/detail/substitute.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

// An alias that keeps its second input in the graph even if that has no effects. A `let` records its nesting level
// here.
template <int Level> struct after_op : passes_gradient {
  static constexpr operation describe() {
    return {.kind = op_kind::alias,
            .name = Level == 0 ? "sequence" : "let",
            .tag = mix(hash_text("after"), Level),
            .differentiable = 1,
            .level = Level};
  }
};

template <int Level, class X> constexpr auto sequenced_after(X x, auto earlier) {
  return make<after_op<Level>, dtype_of<X>, shape_of<X>>(x, earlier);
}

// Rebuilds each step on an effect token that follows the step before. Identity makes the effects of one sequence differ
// from those of another that starts alike.
template <hash_t Identity, int Step, class Previous, class Next, class... Rest>
constexpr auto chain_steps(Previous, mp::mp_list<Next, Rest...>) {
  constexpr auto token = make_effect<effect_token_op<Identity, Step>>(start_token, Previous{});
  constexpr auto done = sequenced_after<0>(substitute(Next{}, start_token, token), token);
  if constexpr (sizeof...(Rest) == 0) {
    return done;
  } else {
    return decltype(chain_steps<Identity, Step + 1>(done, mp::mp_list<Rest...>{})){};
  }
}

template <class... Steps> constexpr auto sequence_of(mp::mp_list<Steps...> steps) {
  if constexpr (any_invalid<Steps...>) {
    return invalid{};
  } else if constexpr (sizeof...(Steps) == 0) {
    return weft::no_op();
  } else {
    constexpr hash_t identity = hash({Steps::id...});
    return chain_steps<identity, 1>(start_token, steps);
  }
}

struct before_op : rule, passes_gradient {
  WEFT_DETAIL_NAMED("before")
  static constexpr operation describe() {
    return {
        .kind = op_kind::alias, .name = name, .options = option::before | option::gradient_source, .differentiable = 1};
  }
  template <class X> static constexpr auto build(X x) { return make<before_op, dtype_of<X>, shape_of<X>>(x); }
};

// While the body of a `let` is built, the value stands on an effect token of its own, which the body's sequences do not
// replace.
template <class X, int Level> constexpr auto pinned_token() {
  constexpr hash_t identity = hash({hash_text("let"), X::id, Level});
  return make_effect<effect_token_op<identity>>();
}

template <int Level, class X> constexpr auto pinned(X x) {
  return before_op::build(substitute(x, start_token, pinned_token<X, Level>()));
}

// Orders the body after x, and puts x back on the start token.
template <int Level, class X, class Body> constexpr auto close_let(X x, Body body) {
  const auto later = substitute(body, start_token, with_effects(start_token, x));
  return sequenced_after<Level + 1>(substitute(later, pinned_token<X, Level>(), start_token), x);
}

template <class Body, class X> using let_body = decltype(as_node(std::declval<Body&>()(X{})));

template <class Body, class X> constexpr auto build_let(X x) {
  using probe = let_body<Body, decltype(pinned<0>(x))>;
  if constexpr (any_invalid<probe>) {
    return invalid{};
  } else if constexpr (!is_node<probe>) {
    WEFT_DETAIL_DIAGNOSE("let: the body must return one symbolic tensor or effect", probe);
  } else {
    // A nested `let` of the same value needs another token, so this one takes a level above all in its body.
    constexpr int level = info_of<probe>.level;
    return close_let<level>(x, let_body<Body, decltype(pinned<level>(x))>{});
  }
}

}  // namespace detail

/// Runs steps in order. Each is evaluated anew, and sees the writes of those before it.
/// @param steps effects or tensors. Each item of a tuple is a step.
/// @return the last step's value, with the effects of all
template <graph_argument... Steps> constexpr auto sequence([[maybe_unused]] Steps... steps) {
  return detail::sequence_of(detail::nodes_in<Steps...>());
}

/// Evaluates a tensor once, and then a body in all of whose steps and iterations it has that value.
/// @param x the tensor. The body sees its writes.
/// @param body takes the value, and returns one symbolic tensor or effect
/// @return the body's result
/// @refuses a body that returns anything else
template <symbolic X, class Body> constexpr auto let([[maybe_unused]] X x, [[maybe_unused]] Body body) {
  if constexpr (detail::any_invalid<X>) {
    return detail::invalid{};
  } else {
    return detail::build_let<Body>(detail::as_node(X{}));
  }
}

/// Under `control_dependencies`, asks for a value as it is without the dependencies' writes.
/// @param x an expression that reads variables
/// @return the value of `x`
template <symbolic X> constexpr auto before(X x) { return detail::call<detail::before_op>(x); }

}  // namespace weft
