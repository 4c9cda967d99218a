/// @file
/// A user's function as one operation on concrete tensors.
#pragma once

#include <type_traits>
#include <utility>
#include <weft/ops/control/identity.hpp>
#include <weft/runtime/lazy.hpp>

namespace weft {
namespace detail {

template <int Position> struct parameter_name {
  static constexpr const char* chars = "parameter";
  static constexpr hash_t id = mix(hash_text(chars), Position);
};

template <class Function> struct fused_rule {
  template <int Position, class X> static constexpr auto parameter(X x) {
    if constexpr (is_node<X>) {
      return watch_op<parameter_name<Position>>::build(x);
    } else {
      return x;
    }
  }

  template <int... I, class... X> static constexpr auto applied(std::integer_sequence<int, I...>, X... x) {
    using result = std::remove_cvref_t<decltype(std::declval<const Function&>()(parameter<I>(x)...))>;
    if constexpr (!symbolic<result>) {
      WEFT_DETAIL_DIAGNOSE("fuse: the function must return one tensor, made from its parameters and literals", result);
    } else {
      return as_node(result{});
    }
  }

  template <class... X> static constexpr auto build(X... x) {
    return applied(std::make_integer_sequence<int, sizeof...(X)>{}, x...);
  }
};

template <class Function> struct fused_function {
  template <class A> static auto held(A&& a) {
    using plain = std::remove_cvref_t<A>;
    if constexpr (symbolic<plain>) {
      return a;
    } else if constexpr (std::is_arithmetic_v<plain>) {
      static_assert(element<plain>, "weft: fuse: a plain number must have one of weft's element types");
      return hold<plain>(a);
    } else {
      return hold<void>(static_cast<A&&>(a));
    }
  }

  template <operand... A> constexpr auto operator()(A&&... a) const {
    if constexpr (any_invalid<A...>) {
      return invalid{};
    } else if constexpr ((symbolic<A> && ...)) {
      return fused_rule<Function>::build(a...);
    } else if constexpr (any_true({facts(summary_of<A>{}).needs_session...})) {
      WEFT_DETAIL_DIAGNOSE("fuse: a concrete operand cannot meet a placeholder or a variable; feed it to a placeholder",
                           summary_of<A>...);
    } else {
      return make_lazy<fused_rule<Function>>(held(static_cast<A&&>(a))...);
    }
  }
};

}  // namespace detail

/// Makes one operation of a generic function. Inside it the parameters are symbolic, so a value that is used twice is
/// computed once, and weft::gradient can be taken with respect to a parameter.
/// @param body takes `auto` parameters, and returns one tensor that is made from them and from literals. Only its type
/// is used, so it cannot capture values.
/// @return a function of tensors, views, concrete expressions and numbers that gives a concrete expression. On symbolic
/// operands it gives a symbolic one.
/// @refuses when that is called: another result, or a concrete operand beside a placeholder or a variable
template <class Function> constexpr auto fuse([[maybe_unused]] Function body) {
  return detail::fused_function<Function>{};
}

}  // namespace weft
