// The base of element-wise operations.
//
// An operation gives `apply`, written over packs of lanes (detail/kernel/instruction.hpp lists their functions), or
// `apply_scalar`, written over plain numbers; and `gradient<I>(g, y, inputs...)`, the gradient for input I in the
// broadcast shape. In all of ops/, y is an operation's result and g is the gradient that reaches it.
#pragma once

#include <weft/ops/shape/reshape.hpp>

namespace weft::detail {

template <class Op> struct elementwise : rule {
  static constexpr domain accepts = domain::numeric;
  static constexpr bool cheap = true;      // to compute again, in place of storing it
  static constexpr bool converts = false;  // is a cast, so takes half floats as they are, not widened to float
  static constexpr bool differentiable = true;
  static constexpr hash_t attribute = 0;  // tells apart operations that share a name
  static constexpr unsigned options = 0;
  template <class T> using result = T;

  static constexpr operation describe() {
    return {.kind = op_kind::map,
            .name = Op::name,
            .tag = mix(hash_text(Op::name), Op::attribute),
            .options = Op::options | (Op::cheap ? option::cheap : 0),
            .differentiable = Op::differentiable ? ~0U : 0,
            .converts = Op::converts};
  }

  // The result has the element type Op::result of the first operand's, unless Result is given.
  template <class Result = void, class First, class... Rest> static constexpr auto build(First first, Rest... rest) {
    using T = mp::mp_if_c<std::is_void_v<Result>, typename Op::template result<typename First::value_type>, Result>;
    using first_shape = typename First::shape_type;
    if constexpr (((Rest::shape_type::rank == 0 || std::is_same_v<typename Rest::shape_type, first_shape>) && ...)) {
      return make<Op, T, first_shape>(first, rest...);
    } else if constexpr (!broadcast_of<first_shape, typename Rest::shape_type...>::possible) {
      // As `diagnose`, with one function less between the commonest error and the user's line.
      if (false) Op::template report<diagnostic::broadcast, offending<first_shape, typename Rest::shape_type...>>();
      return invalid{};
    } else {
      using result_shape = spelled_shape<broadcast_of<first_shape, typename Rest::shape_type...>>;
      return make<Op, T, result_shape>(conform<Op, result_shape, true>(first),
                                       conform<Op, result_shape, true>(rest)...);
    }
  }
};

// For functions of a real number that take many instructions.
template <class Op> struct transcendental : elementwise<Op> {
  static constexpr domain accepts = domain::floating;
  static constexpr bool cheap = false;
};

// For operations whose result is bool.
template <class Op> struct predicate : elementwise<Op> {
  template <class T> using result = bool;
};

// These let a composite operation diagnose shapes under its own name.
template <class... X> inline constexpr bool broadcastable = broadcast_of<typename X::shape_type...>::possible;
template <class... X> inline constexpr bool equally_shaped = common_of<typename X::shape_type...>::possible;

}  // namespace weft::detail

// Define the public function(x) or function(a, b) that calls a rule.
#define WEFT_DETAIL_UNARY(function, rule)                                   \
  template <tensor_operand X> constexpr auto function(X&& x) {              \
    return ::weft::detail::call<::weft::detail::rule>(static_cast<X&&>(x)); \
  }

#define WEFT_DETAIL_BINARY(function, rule)                                                       \
  template <operand A, operand B>                                                                \
    requires tensor_operand<A> || tensor_operand<B>                                              \
  constexpr auto function(A&& a, B&& b) {                                                        \
    return ::weft::detail::call<::weft::detail::rule>(static_cast<A&&>(a), static_cast<B&&>(b)); \
  }

#define WEFT_DETAIL_APPLY WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto apply
