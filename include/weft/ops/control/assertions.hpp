/// @file
/// Assertions on values, which a run checks, and on shapes.
#pragma once

#include <weft/ops/control/detail/check.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

template <class Derived, class Comparison> struct comparison_assertion : rule {
  static constexpr domain accepts = Comparison::accepts;
  template <class A, class B> static constexpr auto build(A a, B b) {
    if constexpr (!broadcastable<A, B>) {
      return diagnose<Derived, diagnostic::broadcast, shape_of<A>, shape_of<B>>();
    } else {
      using common = spelled_shape<broadcast_of<shape_of<A>, shape_of<B>>>;
      const auto left = conform<Derived, common, true>(a);
      const auto right = conform<Derived, common, true>(b);
      return check<Derived>(Comparison::build(left, right), left, right);
    }
  }
};

struct assert_equal_rule : comparison_assertion<assert_equal_rule, equal_op> {
  WEFT_DETAIL_NAMED("assert_equal")
  static constexpr const char* failure = "{} == {} does not hold";
};
struct assert_none_equal_rule : comparison_assertion<assert_none_equal_rule, not_equal_op> {
  WEFT_DETAIL_NAMED("assert_none_equal")
  static constexpr const char* failure = "{} != {} does not hold";
};
struct assert_less_rule : comparison_assertion<assert_less_rule, less_op> {
  WEFT_DETAIL_NAMED("assert_less")
  static constexpr const char* failure = "{} < {} does not hold";
};
struct assert_less_equal_rule : comparison_assertion<assert_less_equal_rule, less_equal_op> {
  WEFT_DETAIL_NAMED("assert_less_equal")
  static constexpr const char* failure = "{} <= {} does not hold";
};
struct assert_greater_rule : comparison_assertion<assert_greater_rule, greater_op> {
  WEFT_DETAIL_NAMED("assert_greater")
  static constexpr const char* failure = "{} > {} does not hold";
};
struct assert_greater_equal_rule : comparison_assertion<assert_greater_equal_rule, greater_equal_op> {
  WEFT_DETAIL_NAMED("assert_greater_equal")
  static constexpr const char* failure = "{} >= {} does not hold";
};

// A check with a message of the user's. That follows a line break, where failure_text leaves it as it is.
template <class Rule, char... Failure, char... Message>
constexpr auto check_with_message(char_pack<Failure...>, char_pack<Message...>, auto holds, auto shown) {
  return make_effect<check_op<char_pack_of<&Rule::name>, char_pack<Failure..., '\n', Message...>>>(start_token, holds,
                                                                                                   shown, shown);
}

template <class Message> struct assert_that_rule : rule {
  WEFT_DETAIL_NAMED("assert_that")
  static constexpr int auxiliary = 0;
  static constexpr domain auxiliary_accepts = domain::boolean;
  static constexpr const char* failure = "found {}";

  template <class P, class X> static constexpr auto build(P holds, X shown) {
    if constexpr (!broadcastable<P, X>) {
      return diagnose<assert_that_rule, diagnostic::broadcast, shape_of<P>, shape_of<X>>();
    } else {
      using common = spelled_shape<broadcast_of<shape_of<P>, shape_of<X>>>;
      return check_with_message<assert_that_rule>(
          char_pack_of<&failure>{}, char_pack_of<&Message::chars>{},
          broadcast_unchecked<common>(conform<assert_that_rule, common, true>(holds)),
          conform<assert_that_rule, common, true>(shown));
    }
  }
};

template <class Message> struct check_numerics_rule : rule {
  WEFT_DETAIL_NAMED("check_numerics")
  static constexpr domain accepts = domain::floating;
  static constexpr const char* failure = "found {}";

  static constexpr auto build(auto x) {
    const auto finite = check_with_message<check_numerics_rule>(char_pack_of<&failure>{},
                                                                char_pack_of<&Message::chars>{}, weft::is_finite(x), x);
    return with_effects(x, finite);
  }
};

struct assert_near_rule : rule {
  WEFT_DETAIL_NAMED("assert_near")
  static constexpr domain accepts = domain::floating;
  static constexpr const char* failure = "{} is not near {}";

  template <class A, class B, class R, class T> static constexpr auto build(A a, B b, R relative, T absolute) {
    if constexpr (!broadcastable<A, B, R, T>) {
      return diagnose<assert_near_rule, diagnostic::broadcast, shape_of<A>, shape_of<B>, shape_of<R>, shape_of<T>>();
    } else {
      const auto holds = weft::abs(a - b) <= absolute + relative * weft::abs(b);
      using common = shape_of<decltype(holds)>;
      return check<assert_near_rule>(holds, conform<assert_near_rule, common, true>(a),
                                     conform<assert_near_rule, common, true>(b));
    }
  }
};

// Ten times the epsilon of T.
template <class T> struct near_tolerance {
  static constexpr double value = 10 / static_cast<double>(std::int64_t{1} << traits_of(dtype_code<T>).mantissa_bits);
};

template <class Shape> struct ensure_shape_rule : rule {
  WEFT_DETAIL_NAMED("ensure_shape")
  template <class X> static constexpr auto build(X x) {
    if constexpr (!common_of<shape_of<X>, Shape>::possible) {
      return diagnose<ensure_shape_rule, diagnostic::unequal_shapes, shape_of<X>, Shape>();
    } else {
      return reshape_to<Shape>(conform<ensure_shape_rule, Shape>(x));
    }
  }
};

}  // namespace detail

/// Asserts `a == b`.
/// @param a,b broadcast together
/// @return an effect
/// @refuses unequal element types, shapes that do not broadcast
/// @throws weft::error unless it holds for every element
WEFT_DETAIL_BINARY(assert_equal, assert_equal_rule)

/// Asserts `a != b`.
/// @param a,b broadcast together
/// @return an effect
/// @refuses unequal element types, shapes that do not broadcast
/// @throws weft::error unless it holds for every element
WEFT_DETAIL_BINARY(assert_none_equal, assert_none_equal_rule)

/// Asserts `a < b`.
/// @param a,b broadcast together
/// @return an effect
/// @refuses unequal element types, shapes that do not broadcast
/// @throws weft::error unless it holds for every element
WEFT_DETAIL_BINARY(assert_less, assert_less_rule)

/// Asserts `a <= b`.
/// @param a,b broadcast together
/// @return an effect
/// @refuses unequal element types, shapes that do not broadcast
/// @throws weft::error unless it holds for every element
WEFT_DETAIL_BINARY(assert_less_equal, assert_less_equal_rule)

/// Asserts `a > b`.
/// @param a,b broadcast together
/// @return an effect
/// @refuses unequal element types, shapes that do not broadcast
/// @throws weft::error unless it holds for every element
WEFT_DETAIL_BINARY(assert_greater, assert_greater_rule)

/// Asserts `a >= b`.
/// @param a,b broadcast together
/// @return an effect
/// @refuses unequal element types, shapes that do not broadcast
/// @throws weft::error unless it holds for every element
WEFT_DETAIL_BINARY(assert_greater_equal, assert_greater_equal_rule)

/// Asserts a condition, as TensorFlow's `Assert` does.
/// @tparam Message is added to the error
/// @param condition `bool`, of any shape
/// @param shown broadcasts with the condition. The error has its element at the first failure.
/// @return an effect
/// @refuses a condition that is not `bool`, shapes that do not broadcast
/// @throws weft::error unless it holds for every element
template <detail::name Message = "", tensor_operand P, tensor_operand X>
constexpr auto assert_that(P&& condition, X&& shown) {
  return detail::call<detail::assert_that_rule<decltype(detail::spell<Message>())>>(WEFT_DETAIL_FORWARD(condition),
                                                                                    WEFT_DETAIL_FORWARD(shown));
}

/// Asserts a condition.
/// @tparam Message is added to the error
/// @param condition `bool`, of any shape
/// @return an effect
/// @refuses a condition that is not `bool`
/// @throws weft::error unless it holds for every element
template <detail::name Message = "", tensor_operand P> constexpr auto assert_that(const P& condition) {
  return detail::call<detail::assert_that_rule<decltype(detail::spell<Message>())>>(condition, condition);
}

/// Passes a tensor on, and checks that it is finite.
/// @tparam Message is added to the error
/// @param x real, of any shape
/// @return the value of `x`
/// @refuses a type that is not real
/// @throws weft::error if an element is NaN or infinite
template <detail::name Message = "", tensor_operand X> constexpr auto check_numerics(X&& x) {
  return detail::call<detail::check_numerics_rule<decltype(detail::spell<Message>())>>(WEFT_DETAIL_FORWARD(x));
}

/// Asserts `|a - b| <= absolute + relative * |b|`.
/// @param a,b real tensors that broadcast together
/// @param relative,absolute broadcast with them. Each defaults to ten times the element type's epsilon.
/// @return an effect
/// @refuses a type that is not real, shapes that do not broadcast
/// @throws weft::error unless it holds for every element
template <tensor_operand A, operand B,
          operand Relative = decltype(detail::computed_literal<detail::near_tolerance<dtype_of<A>>>()),
          operand Absolute = decltype(detail::computed_literal<detail::near_tolerance<dtype_of<A>>>())>
constexpr auto assert_near(A&& a, B&& b, Relative relative = {}, Absolute absolute = {}) {
  return detail::call<detail::assert_near_rule>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b), relative, absolute);
}

/// Asserts `x > 0`.
/// @param x any shape
/// @return an effect
/// @throws weft::error unless it holds for every element
template <tensor_operand X> constexpr auto assert_positive(X&& x) {
  return weft::assert_greater(WEFT_DETAIL_FORWARD(x), detail::zero);
}

/// Asserts `x < 0`.
/// @param x any shape
/// @return an effect
/// @throws weft::error unless it holds for every element
template <tensor_operand X> constexpr auto assert_negative(X&& x) {
  return weft::assert_less(WEFT_DETAIL_FORWARD(x), detail::zero);
}

/// Asserts `x >= 0`.
/// @param x any shape
/// @return an effect
/// @throws weft::error unless it holds for every element
template <tensor_operand X> constexpr auto assert_non_negative(X&& x) {
  return weft::assert_greater_equal(WEFT_DETAIL_FORWARD(x), detail::zero);
}

/// Asserts `x <= 0`.
/// @param x any shape
/// @return an effect
/// @throws weft::error unless it holds for every element
template <tensor_operand X> constexpr auto assert_non_positive(X&& x) {
  return weft::assert_less_equal(WEFT_DETAIL_FORWARD(x), detail::zero);
}

/// Asserts a rank, at compile time.
/// @tparam Rank the number of axes
/// @param x is not evaluated
/// @return an effect that does nothing
/// @refuses any other rank
template <int Rank, tensor_operand X> constexpr auto assert_rank([[maybe_unused]] const X& x) {
  if constexpr (shape_of<X>::rank != Rank && !detail::any_invalid<X>) {
    WEFT_DETAIL_REPORT("assert_rank: the rank differs", shape_of<X>, detail::axes<Rank>)
  }
  return weft::no_op();
}

/// Asserts a minimum rank, at compile time.
/// @tparam Rank the minimum number of axes
/// @param x is not evaluated
/// @return an effect that does nothing
/// @refuses a lower rank
template <int Rank, tensor_operand X> constexpr auto assert_rank_at_least([[maybe_unused]] const X& x) {
  if constexpr (shape_of<X>::rank < Rank && !detail::any_invalid<X>) {
    WEFT_DETAIL_REPORT("assert_rank_at_least: the rank is lower", shape_of<X>, detail::axes<Rank>)
  }
  return weft::no_op();
}

/// Asserts a shape, and gives the tensor that shape in its type.
/// @tparam Extents the shape
/// @param x a tensor of that rank
/// @return the value of `x`, [Extents...]
/// @refuses a shape that cannot be equal
/// @throws weft::error if a run-time extent differs
template <extent_argument auto... Extents, tensor_operand X> constexpr auto ensure_shape(X&& x) {
  return detail::call<detail::ensure_shape_rule<decltype(detail::declared_shape<Extents...>())>>(
      WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
