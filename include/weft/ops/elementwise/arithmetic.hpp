/// @file
/// Element-wise arithmetic, and its operators.
#pragma once

#include <weft/ops/elementwise/cast.hpp>
#include <weft/ops/elementwise/compare.hpp>
#include <weft/ops/elementwise/literal_arithmetic.hpp>

namespace weft {
namespace detail {

// g * d and g / d for the chain rule, with a local derivative d. They are 0 wherever g is, even if d is not finite, so
// that a branch which was not selected cannot poison a gradient. In their own gradients, h is the gradient that
// arrives.
struct chain_op : elementwise<chain_op> {
  WEFT_DETAIL_NAMED_MAP("chain")
  WEFT_DETAIL_APPLY(auto g, auto d) { return unless_zero(g, g * d); }
  template <int I> static constexpr auto gradient(auto h, auto, auto g, auto d) {
    if constexpr (I == 0) {
      return build(h, d);
    } else {
      return build(h, g);
    }
  }
};

constexpr auto chain(auto g, auto d) { return call<chain_op>(g, d); }

struct chain_divide_op : elementwise<chain_divide_op> {
  WEFT_DETAIL_NAMED_MAP("chain_divide")
  static constexpr bool cheap = false;
  WEFT_DETAIL_APPLY(auto g, auto d) { return unless_zero(g, g / d); }
  template <int I> static constexpr auto gradient(auto h, auto y, auto, auto d) {
    if constexpr (I == 0) {
      return build(h, d);
    } else {
      return -chain(h, build(y, d));
    }
  }
};

constexpr auto chain_divide(auto g, auto d) { return call<chain_divide_op>(g, d); }

struct add_op : elementwise<add_op> {
  WEFT_DETAIL_NAMED_MAP("add")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a + b; }
  template <int> static constexpr auto gradient(auto g, auto, auto, auto) { return g; }
};

struct subtract_op : elementwise<subtract_op> {
  WEFT_DETAIL_NAMED_MAP("subtract")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a - b; }
  template <int I> static constexpr auto gradient(auto g, auto, auto, auto) {
    if constexpr (I == 0) {
      return g;
    } else {
      return -g;
    }
  }
};

struct multiply_op : elementwise<multiply_op> {
  WEFT_DETAIL_NAMED_MAP("multiply")
  WEFT_DETAIL_APPLY(auto a, auto b) { return a * b; }
  template <int I> static constexpr auto gradient(auto g, auto y, auto a, auto b) {
    return chain_op::gradient<I>(g, y, a, b);
  }
};

struct divide_op : elementwise<divide_op> {
  WEFT_DETAIL_NAMED_MAP("divide")
  static constexpr bool cheap = false;
  WEFT_DETAIL_APPLY(auto a, auto b) { return a / b; }

  // True division, as in TensorFlow: integers become reals.
  template <class A> static constexpr auto build(A a, auto b) {
    using T = dtype_of<A>;
    using real = std::conditional_t<std::is_same_v<T, float> || sizeof(T) == 1, float, double>;
    return elementwise::build(cast_op<real>::build(a), cast_op<real>::build(b));
  }

  template <int I> static constexpr auto gradient(auto g, auto y, auto, auto b) {
    if constexpr (I == 0) {
      return chain_divide(g, b);
    } else {
      return -chain(chain_divide(g, b), y);
    }
  }
};

struct negative_op : elementwise<negative_op> {
  WEFT_DETAIL_NAMED_MAP("negative")
  static constexpr domain accepts = domain::signed_numeric;
  WEFT_DETAIL_APPLY(auto x) { return -x; }
  template <int> static constexpr auto gradient(auto g, auto, auto) { return -g; }
};

struct square_op : elementwise<square_op> {
  WEFT_DETAIL_NAMED_MAP("square")
  WEFT_DETAIL_APPLY(auto x) { return x * x; }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, x + x); }
};

struct squared_difference_op : elementwise<squared_difference_op> {
  WEFT_DETAIL_NAMED_MAP("squared_difference")
  WEFT_DETAIL_APPLY(auto a, auto b) { return (a - b) * (a - b); }
  template <int I> static constexpr auto gradient(auto g, auto y, auto a, auto b) {
    return subtract_op::gradient<I>(chain(g, (a - b) * two), y, a, b);
  }
};

struct sign_op : elementwise<sign_op> {
  WEFT_DETAIL_NAMED_MAP("sign")
  static constexpr domain accepts = domain::signed_numeric;
  static constexpr bool differentiable = false;
  template <class P> WEFT_DETAIL_APPLY(P x) { return select(P(0) < x, P(1), select(x < P(0), P(-1), x)); }
};

struct abs_op : elementwise<abs_op> {
  WEFT_DETAIL_NAMED_MAP("abs")
  static constexpr domain accepts = domain::signed_numeric;
  WEFT_DETAIL_APPLY(auto x) { return abs(x); }
  template <int> static constexpr auto gradient(auto g, auto, auto x) { return chain(g, sign_op::build(x)); }
};

// Only the first operand of `greatest` and `least` is tested for NaN, which costs nothing if it is a constant.
struct maximum_op : elementwise<maximum_op> {
  WEFT_DETAIL_NAMED_MAP("maximum")
  WEFT_DETAIL_APPLY(auto a, auto b) { return greatest(b, a); }
  template <int I> static constexpr auto gradient(auto g, auto y, auto a, auto b) {
    return where_op::gradient<I + 1>(g, y, a >= b, a, b);
  }
};

struct minimum_op : elementwise<minimum_op> {
  WEFT_DETAIL_NAMED_MAP("minimum")
  WEFT_DETAIL_APPLY(auto a, auto b) { return least(b, a); }
  template <int I> static constexpr auto gradient(auto g, auto y, auto a, auto b) {
    return where_op::gradient<I + 1>(g, y, a <= b, a, b);
  }
};

struct clip_rule : rule {
  WEFT_DETAIL_NAMED("clip_by_value")
  static constexpr domain accepts = domain::numeric;
  template <class X, class Low, class High> static constexpr auto build(X x, Low low, High high) {
    if constexpr (!broadcastable<X, Low, High>) {
      return diagnose<clip_rule, diagnostic::broadcast, shape_of<X>, shape_of<Low>, shape_of<High>>();
    } else {
      return maximum_op::build(minimum_op::build(x, high), low);
    }
  }
};

struct add_n_rule : rule {
  WEFT_DETAIL_NAMED("add_n")
  static constexpr domain accepts = domain::numeric;

  // As a balanced tree, which keeps both rounding errors and recursion shallow.
  template <class List, std::size_t First, std::size_t Count> static constexpr auto sum() {
    if constexpr (Count == 1) {
      return mp::mp_at_c<List, First>{};
    } else {
      return add_op::build(sum<List, First, Count / 2>(), sum<List, First + Count / 2, Count - Count / 2>());
    }
  }

  template <class... X> static constexpr auto build(X...) {
    if constexpr (!equally_shaped<X...>) {
      return diagnose<add_n_rule, diagnostic::unequal_shapes, shape_of<X>...>();
    } else {
      return sum<mp::mp_list<X...>, 0, sizeof...(X)>();
    }
  }
};

}  // namespace detail

/// Gives `a + b`. Integers wrap.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(add, add_op)

/// Gives `a - b`. Integers wrap.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(subtract, subtract_op)

/// Gives `a * b`. Integers wrap.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(multiply, multiply_op)

/// Gives `a / b` by true division. A divisor of 0 gives an infinity or NaN, for integers too; see also floordiv().
/// @param a,b numbers of one element type, whose shapes broadcast
/// @return the operands' type for floating-point ones, `float` for `int8` and `uint8`, and `double` for `int32` and
/// `int64`
/// @refuses `bool`
WEFT_DETAIL_BINARY(divide, divide_op)

/// Gives `(a - b) * (a - b)`.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(squared_difference, squared_difference_op)

/// Gives the larger of two elements, or NaN if either is NaN. At a tie the whole gradient goes to `a`.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(maximum, maximum_op)

/// Gives the smaller of two elements, or NaN if either is NaN. At a tie the whole gradient goes to `a`.
/// @param a,b numbers of one element type, whose shapes broadcast
/// @refuses `bool`
WEFT_DETAIL_BINARY(minimum, minimum_op)

/// Gives `-x`. The lowest integer stays itself.
/// @param x signed numbers
/// @refuses `bool`, `uint8`
WEFT_DETAIL_UNARY(negative, negative_op)

/// Gives `x * x`. Integers wrap.
/// @param x numbers
/// @refuses `bool`
WEFT_DETAIL_UNARY(square, square_op)

/// Gives -1, 0 or 1, in the element type of `x`. NaN stays NaN. The gradient is 0.
/// @param x signed numbers
/// @refuses `bool`, `uint8`
WEFT_DETAIL_UNARY(sign, sign_op)

/// Gives the absolute value. The lowest integer stays itself. The gradient at 0 is 0.
/// @param x signed numbers
/// @refuses `bool`, `uint8`
WEFT_DETAIL_UNARY(abs, abs_op)

// These four are written out, since Clang would quote the macro in the commonest errors.

/// The same as add().
/// @param a,b numbers of one element type, whose shapes broadcast
template <operand A, operand B>
  requires tensor_operand<A> || tensor_operand<B>
constexpr auto operator+(A&& a, B&& b) {
  return detail::call<detail::add_op>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

/// The same as subtract().
/// @param a,b numbers of one element type, whose shapes broadcast
template <operand A, operand B>
  requires tensor_operand<A> || tensor_operand<B>
constexpr auto operator-(A&& a, B&& b) {
  return detail::call<detail::subtract_op>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

/// The same as multiply().
/// @param a,b numbers of one element type, whose shapes broadcast
template <operand A, operand B>
  requires tensor_operand<A> || tensor_operand<B>
constexpr auto operator*(A&& a, B&& b) {
  return detail::call<detail::multiply_op>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

/// The same as divide().
/// @param a,b numbers of one element type, whose shapes broadcast
template <operand A, operand B>
  requires tensor_operand<A> || tensor_operand<B>
constexpr auto operator/(A&& a, B&& b) {
  return detail::call<detail::divide_op>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b));
}

/// The same as negative().
/// @param x signed numbers
WEFT_DETAIL_UNARY(operator-, negative_op)

/// Gives `maximum(minimum(x, high), low)`. The gradient goes to `x` between the limits and on them, and elsewhere to
/// the limit that applies.
/// @param x numbers
/// @param low,high the limits, which broadcast with `x`. Where they cross, `low` wins.
/// @refuses `bool`
template <tensor_operand X, operand Low, operand High> constexpr auto clip_by_value(X&& x, Low&& low, High&& high) {
  return detail::call<detail::clip_rule>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(low), WEFT_DETAIL_FORWARD(high));
}

/// Adds tensors, in pairs as a balanced tree.
/// @param x one or more tensors of one shape and element type. They do not broadcast.
/// @refuses unequal shapes, `bool`
template <tensor_operand... X> constexpr auto add_n(X&&... x) {
  return detail::call<detail::add_n_rule>(WEFT_DETAIL_FORWARD(x)...);
}

/// Adds the tensors of a tuple.
/// @param list a `std::tuple` of one or more tensors of one shape and element type
template <detail::tuple_argument List> constexpr auto add_n(List&& list) {
  return detail::call_with_tuple<detail::add_n_rule>(WEFT_DETAIL_FORWARD(list));
}

}  // namespace weft
