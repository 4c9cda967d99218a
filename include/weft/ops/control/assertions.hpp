// The assertions that are more than one comparison.
#pragma once

#include <weft/ops/control/check.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/control/identity.hpp>

namespace weft {
namespace detail {

// The user's message follows a line break, where failure_text leaves it as it is.
template <class Rule, char... Ours, char... Theirs>
constexpr auto check_with(wording<Ours...>, wording<Theirs...>, auto holds, auto shown) {
  return make_effect<check_op<wording_of<&Rule::name>, wording<Ours..., '\n', Theirs...>>>(start_token, holds, shown,
                                                                                           shown);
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
      using both = spelled_shape<broadcast_of<shape_of<P>, shape_of<X>>>;
      return check_with<assert_that_rule>(wording_of<&failure>{}, wording_of<&Message::chars>{},
                                          spread_to<both>(conform<assert_that_rule, both, true>(holds)),
                                          conform<assert_that_rule, both, true>(shown));
    }
  }
};

template <class Message> struct check_numerics_rule : rule {
  WEFT_DETAIL_NAMED("check_numerics")
  static constexpr domain accepts = domain::floating;
  static constexpr const char* failure = "found {}";

  static constexpr auto build(auto x) {
    const auto finite =
        check_with<check_numerics_rule>(wording_of<&failure>{}, wording_of<&Message::chars>{}, weft::is_finite(x), x);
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
      using all = shape_of<decltype(holds)>;
      return check<assert_near_rule>(holds, conform<assert_near_rule, all, true>(a),
                                     conform<assert_near_rule, all, true>(b));
    }
  }
};

template <class T> struct near_tolerance {
  static constexpr double value =
      std::is_same_v<T, double>
          ? 10 * 0x1p-52
          : 10 * (std::is_same_v<T, float16> ? 0x1p-10 : (std::is_same_v<T, bfloat16> ? 0x1p-7 : 0x1p-23));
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

// TensorFlow's Assert: an effect that throws unless the condition holds everywhere. The error has the message, and the
// element of `shown` at the first failure.
template <detail::name Message = "", tensor_operand P, tensor_operand X>
constexpr auto assert_that(P&& condition, X&& shown) {
  return detail::call<detail::assert_that_rule<decltype(detail::spell<Message>())>>(WEFT_DETAIL_FORWARD(condition),
                                                                                    WEFT_DETAIL_FORWARD(shown));
}

template <detail::name Message = "", tensor_operand P> constexpr auto assert_that(const P& condition) {
  return detail::call<detail::assert_that_rule<decltype(detail::spell<Message>())>>(condition, condition);
}

// x, in a run that throws if it holds NaN or an infinity.
template <detail::name Message = "", tensor_operand X> constexpr auto check_numerics(X&& x) {
  return detail::call<detail::check_numerics_rule<decltype(detail::spell<Message>())>>(WEFT_DETAIL_FORWARD(x));
}

// |a - b| <= absolute + relative * |b|. Both default to ten times the element type's epsilon.
template <tensor_operand A, operand B,
          operand Relative = decltype(detail::computed_literal<detail::near_tolerance<dtype_of<A>>>()),
          operand Absolute = decltype(detail::computed_literal<detail::near_tolerance<dtype_of<A>>>())>
constexpr auto assert_near(A&& a, B&& b, Relative relative = {}, Absolute absolute = {}) {
  return detail::call<detail::assert_near_rule>(WEFT_DETAIL_FORWARD(a), WEFT_DETAIL_FORWARD(b), relative, absolute);
}

template <tensor_operand X> constexpr auto assert_positive(X&& x) {
  return weft::assert_greater(WEFT_DETAIL_FORWARD(x), detail::zero);
}
template <tensor_operand X> constexpr auto assert_negative(X&& x) {
  return weft::assert_less(WEFT_DETAIL_FORWARD(x), detail::zero);
}
template <tensor_operand X> constexpr auto assert_non_negative(X&& x) {
  return weft::assert_greater_equal(WEFT_DETAIL_FORWARD(x), detail::zero);
}
template <tensor_operand X> constexpr auto assert_non_positive(X&& x) {
  return weft::assert_less_equal(WEFT_DETAIL_FORWARD(x), detail::zero);
}

// Ranks are known to the compiler, so these two fail there, and are effects that do nothing.
template <int Rank, tensor_operand X> constexpr auto assert_rank(const X&) {
  if constexpr (shape_of<X>::rank != Rank && !detail::any_invalid<X>) {
    WEFT_DETAIL_REPORT("assert_rank: the rank differs", shape_of<X>, detail::axes<Rank>)
  }
  return weft::no_op();
}

template <int Rank, tensor_operand X> constexpr auto assert_rank_at_least(const X&) {
  if constexpr (shape_of<X>::rank < Rank && !detail::any_invalid<X>) {
    WEFT_DETAIL_REPORT("assert_rank_at_least: the rank is lower", shape_of<X>, detail::axes<Rank>)
  }
  return weft::no_op();
}

// x with the given extents. What the compiler cannot prove, each run checks.
template <extent_argument auto... Extents, tensor_operand X> constexpr auto ensure_shape(X&& x) {
  return detail::call<detail::ensure_shape_rule<decltype(detail::declared_shape<Extents...>())>>(
      WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
