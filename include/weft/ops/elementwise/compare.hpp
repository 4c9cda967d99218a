/// @file
/// Element-wise comparisons, logic and selection.
#pragma once

#include <limits>
#include <weft/ops/elementwise/detail/map.hpp>

namespace weft {
namespace detail {

struct equal_op : predicate<equal_op> {
  WEFT_DETAIL_NAMED_MAP("equal")
  static constexpr domain accepts = domain::any;
  WEFT_DETAIL_APPLY(auto a, auto b) { return a == b; }
};

struct not_equal_op : predicate<not_equal_op> {
  WEFT_DETAIL_NAMED_MAP("not_equal")
  static constexpr domain accepts = domain::any;
  WEFT_DETAIL_APPLY(auto a, auto b) { return a != b; }
};

struct less_op : predicate<less_op> {
  WEFT_DETAIL_NAMED_MAP("less")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a < b; }
};

struct less_equal_op : predicate<less_equal_op> {
  WEFT_DETAIL_NAMED_MAP("less_equal")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a <= b; }
};

struct greater_op : predicate<greater_op> {
  WEFT_DETAIL_NAMED_MAP("greater")
  WEFT_DETAIL_APPLY(auto a, auto b) { return b < a; }
};

struct greater_equal_op : predicate<greater_equal_op> {
  WEFT_DETAIL_NAMED_MAP("greater_equal")
  WEFT_DETAIL_APPLY(auto a, auto b) { return b <= a; }
};

struct logical_and_op : predicate<logical_and_op> {
  WEFT_DETAIL_NAMED_MAP("logical_and")
  static constexpr domain accepts = domain::boolean;
  WEFT_DETAIL_APPLY(auto a, auto b) { return a & b; }
};

struct logical_or_op : predicate<logical_or_op> {
  WEFT_DETAIL_NAMED_MAP("logical_or")
  static constexpr domain accepts = domain::boolean;
  WEFT_DETAIL_APPLY(auto a, auto b) { return a | b; }
};

struct logical_xor_op : predicate<logical_xor_op> {
  WEFT_DETAIL_NAMED_MAP("logical_xor")
  static constexpr domain accepts = domain::boolean;
  WEFT_DETAIL_APPLY(auto a, auto b) { return a ^ b; }
};

struct logical_not_op : predicate<logical_not_op> {
  WEFT_DETAIL_NAMED_MAP("logical_not")
  static constexpr domain accepts = domain::boolean;
  WEFT_DETAIL_APPLY(auto x) { return !x; }
};

template <class Pack> inline constexpr auto infinity_for = std::numeric_limits<typename Pack::value_type>::infinity();

struct is_nan_op : predicate<is_nan_op> {
  WEFT_DETAIL_NAMED_MAP("is_nan")
  static constexpr domain accepts = domain::floating;
  WEFT_DETAIL_APPLY(auto x) { return x != x; }
};

struct is_inf_op : predicate<is_inf_op> {
  WEFT_DETAIL_NAMED_MAP("is_inf")
  static constexpr domain accepts = domain::floating;
  WEFT_DETAIL_APPLY(auto x) { return abs(x) == infinity_for<decltype(x)>; }
};

struct is_finite_op : predicate<is_finite_op> {
  WEFT_DETAIL_NAMED_MAP("is_finite")
  static constexpr domain accepts = domain::floating;
  WEFT_DETAIL_APPLY(auto x) { return abs(x) < infinity_for<decltype(x)>; }
};

struct where_op : elementwise<where_op> {
  WEFT_DETAIL_NAMED_MAP("where")
  static constexpr domain accepts = domain::any;
  static constexpr int auxiliary = 0;
  static constexpr domain auxiliary_accepts = domain::boolean;
  static constexpr unsigned options = option::selects;
  WEFT_DETAIL_APPLY(auto condition, auto a, auto b) { return select(condition, a, b); }

  template <class A> static constexpr auto build(auto condition, A a, auto b) {
    return elementwise::build<dtype_of<A>>(condition, a, b);
  }

  template <int I, class G> static constexpr auto gradient(G g, auto, auto condition, auto, auto) {
    if constexpr (I == 1) {
      return build(condition, g, typed<dtype_of<G>>(zero));
    } else {
      return build(condition, typed<dtype_of<G>>(zero), g);
    }
  }
};

}  // namespace detail

/// Gives `a == b` as `bool`. NaN equals nothing.
/// @param a,b one element type, which may be `bool`; shapes that broadcast
WEFT_DETAIL_BINARY(equal, equal_op)

/// Gives `a != b` as `bool`, which is true if either is NaN.
/// @param a,b one element type, which may be `bool`; shapes that broadcast
WEFT_DETAIL_BINARY(not_equal, not_equal_op)

/// Gives `a < b` as `bool`, which is false if either is NaN.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(less, less_op)

/// Gives `a <= b` as `bool`, which is false if either is NaN.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(less_equal, less_equal_op)

/// Gives `a > b` as `bool`, which is false if either is NaN.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(greater, greater_op)

/// Gives `a >= b` as `bool`, which is false if either is NaN.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(greater_equal, greater_equal_op)

/// Gives whether both are true.
/// @param a,b `bool`, with shapes that broadcast
WEFT_DETAIL_BINARY(logical_and, logical_and_op)

/// Gives whether either is true.
/// @param a,b `bool`, with shapes that broadcast
WEFT_DETAIL_BINARY(logical_or, logical_or_op)

/// Gives whether exactly one is true.
/// @param a,b `bool`, with shapes that broadcast
WEFT_DETAIL_BINARY(logical_xor, logical_xor_op)

/// Gives whether each element is false.
/// @param x `bool`
WEFT_DETAIL_UNARY(logical_not, logical_not_op)

/// Gives whether each element is NaN, as `bool`.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(is_nan, is_nan_op)

/// Gives whether each element is an infinity of either sign, as `bool`.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(is_inf, is_inf_op)

/// Gives whether each element is neither NaN nor an infinity, as `bool`.
/// @param x floating point
/// @refuses integers, `bool`
WEFT_DETAIL_UNARY(is_finite, is_finite_op)

/// The same as equal(): it compares each element, and gives a tensor.
/// @param a,b one element type, which may be `bool`; shapes that broadcast
WEFT_DETAIL_BINARY(operator==, equal_op)

/// The same as not_equal().
/// @param a,b one element type, which may be `bool`; shapes that broadcast
WEFT_DETAIL_BINARY(operator!=, not_equal_op)

/// The same as less().
/// @param a,b numbers of one element type, whose shapes broadcast
WEFT_DETAIL_BINARY(operator<, less_op)

/// The same as less_equal().
/// @param a,b numbers of one element type, whose shapes broadcast
WEFT_DETAIL_BINARY(operator<=, less_equal_op)

/// The same as greater().
/// @param a,b numbers of one element type, whose shapes broadcast
WEFT_DETAIL_BINARY(operator>, greater_op)

/// The same as greater_equal().
/// @param a,b numbers of one element type, whose shapes broadcast
WEFT_DETAIL_BINARY(operator>=, greater_equal_op)

/// The same as logical_not().
/// @param x `bool`
WEFT_DETAIL_UNARY(operator!, logical_not_op)

/// The same as logical_and(), so it does not short-circuit. Neither operand may be a plain `bool`: `flag && tensor`
/// keeps its built-in meaning.
/// @param a,b `bool`, with shapes that broadcast
template <tensor_operand A, tensor_operand B> constexpr auto operator&&(A&& a, B&& b) {
  return detail::call<detail::logical_and_op>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

/// The same as logical_or(), so it does not short-circuit. Neither operand may be a plain `bool`.
/// @param a,b `bool`, with shapes that broadcast
template <tensor_operand A, tensor_operand B> constexpr auto operator||(A&& a, B&& b) {
  return detail::call<detail::logical_or_op>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

/// Gives `a` where the condition holds, and `b` elsewhere. Both are computed, with their checks; see cond() for a
/// branch.
/// The operand that was not selected gets the gradient 0, which stays 0 through element-wise operations even where
/// their derivatives are not finite.
/// @param condition `bool`
/// @param a,b one element type
/// @return the shape to which all three broadcast
template <tensor_operand P, operand A, operand B> constexpr auto where(P&& condition, A&& a, B&& b) {
  return detail::call<detail::where_op>(WEFT_DETAIL_FORWARD(condition), WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

}  // namespace weft
