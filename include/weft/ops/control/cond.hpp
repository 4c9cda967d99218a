/// @file
/// Branches on a value that is known only at run time.
#pragma once

#include <concepts>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft {
namespace detail {

// The inputs are the predicate and the two branches. The gradient of each branch is g itself: autodiff zeroes whatever
// leaves a branch that was not taken.
struct cond_op : rule, passes_gradient {
  WEFT_DETAIL_NAMED("cond")
  static constexpr int auxiliary = 0;
  static constexpr domain auxiliary_accepts = domain::boolean;
  static constexpr operation describe() { return {.kind = op_kind::cond, .name = name, .differentiable = 0b110}; }

  // A literal fills the other branch's shape.
  template <class X, class Other> using branch_shape =
      shape_of<std::conditional_t<info_of<X>.kind == op_kind::constant, Other, X>>;

  template <class A, class B> static constexpr auto build(auto predicate, A a, B b) {
    using common = common_of<branch_shape<A, B>, branch_shape<B, A>>;
    if constexpr (!common::possible) {
      return diagnose<cond_op, diagnostic::unequal_shapes, shape_of<A>, shape_of<B>>();
    } else {
      using result = spelled_shape<common>;
      return make<cond_op, dtype_of<A>, result>(predicate, broadcast_unchecked<result>(conform<cond_op, result>(a)),
                                                broadcast_unchecked<result>(conform<cond_op, result>(b)));
    }
  }
};

// Branches that are run for their effects need not agree on a value.
template <class A, class B> constexpr bool only_effects() {
  if constexpr (!is_node<A> || !is_node<B>) {
    return false;
  } else if constexpr (std::is_void_v<dtype_of<A>> || std::is_void_v<dtype_of<B>>) {
    return true;
  } else {
    return is_write(info_of<A>.kind) && is_write(info_of<B>.kind) &&
           !(std::is_same_v<dtype_of<A>, dtype_of<B>> && std::is_same_v<shape_of<A>, shape_of<B>>);
  }
}

template <class P, class A, class B> constexpr auto build_cond(P predicate, A a, B b) {
  if constexpr (any_invalid<P, A, B>) {
    return invalid{};
  } else if constexpr (!std::is_same_v<dtype_of<P>, bool> || shape_of<P>::rank != 0) {
    WEFT_DETAIL_DIAGNOSE("cond: the predicate must be a bool scalar; use where to choose by element", dtype_of<P>,
                         shape_of<P>);
  } else if constexpr (only_effects<A, B>()) {
    return make_effect<cond_op>(predicate, a, b);
  } else {
    return call<cond_op>(predicate, a, b);
  }
}

template <class T>
concept branch_argument = symbolic<T> || std::is_arithmetic_v<T> || std::invocable<T>;

template <class Branch> constexpr auto branch_value(Branch branch) {
  if constexpr (std::invocable<Branch>) {
    return branch();
  } else {
    return branch;
  }
}

}  // namespace detail

/// Chooses one of two branches, and runs the effects and checks of that one only.
/// @param predicate a `bool` scalar
/// @param if_true,if_false expressions of one element type and shape, or functions of no arguments that return them. A
///   literal takes the other's shape.
/// @return the taken branch's value. It is an effect with no value if a branch has none, or if both are writes of
///   different types or shapes.
/// @refuses a predicate that is no `bool` scalar (`where` chooses by element), other branches of unequal types or
///   shapes
template <symbolic P, detail::branch_argument A, detail::branch_argument B>
constexpr auto cond(P predicate, A if_true, B if_false) {
  return detail::build_cond(predicate, detail::branch_value(if_true), detail::branch_value(if_false));
}

}  // namespace weft
