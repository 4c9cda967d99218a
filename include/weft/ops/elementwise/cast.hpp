/// @file
/// Conversion between element types.
#pragma once

#include <weft/ops/elementwise/detail/map.hpp>

namespace weft {
namespace detail {

template <class To> struct cast_op : elementwise<cast_op<To>> {
  WEFT_DETAIL_NAMED_MAP("cast")
  static constexpr domain accepts = domain::any;
  static constexpr bool converts = true;
  static constexpr hash_t attribute = static_cast<hash_t>(dtype_code<To>);
  WEFT_DETAIL_APPLY(auto x) { return x.template to<To>(); }

  template <class X> static constexpr auto build(X x) {
    if constexpr (std::is_same_v<dtype_of<X>, To>) {
      return x;
    } else {
      return make<cast_op, To, shape_of<X>>(x);
    }
  }

  template <int, class X> static constexpr auto gradient(auto g, auto, X) { return cast_op<dtype_of<X>>::build(g); }
};

// Half floats become float; other types stay.
template <class X> constexpr auto widen(X x) { return cast_op<widened<dtype_of<X>>>::build(x); }

// Undoes `widen`: rounds a float to T, if T is a half float.
template <class T, class X> constexpr auto narrow(X x) {
  if constexpr (is_node<X> && half_precision<T> && std::is_same_v<dtype_of<X>, float>) {
    return cast_op<T>::build(x);
  } else {
    return x;
  }
}

// Rule, on operands of the half float type Half.
template <class Rule, half_precision Half> struct in_float32_hook<Rule, Half> {
  static constexpr auto build(auto... x) { return narrow<Half>(Rule::build(widen(x)...)); }
};

template <class To, class Literal> constexpr auto cast_literal(Literal number) {
  if constexpr (Literal::template fits<To>()) {
    return as_constant<To>(number);
  } else {
    return cast_op<To>::build(as_constant<std::remove_const_t<decltype(Literal::value)>>(number));
  }
}

// Whether a cast may be applied to the node's inputs in its place. Not if a gradient may be taken for the node, which
// must then stay itself.
constexpr bool only_moves_elements(const node_info& node) {
  if ((node.op->options & option::gradient_source) != 0) return false;
  return is_index_map(node.kind) || (node.op->options & option::selects) != 0 || node.kind == op_kind::alias ||
         node.kind == op_kind::depend || node.kind == op_kind::cond || node.kind == op_kind::concat ||
         node.kind == op_kind::interior_pad || node.kind == op_kind::gather;
}

// Pushes the cast down to the literals that x only rearranges, so that they are not rounded to float first.
template <class To> struct cast_rule : cast_op<To> {
  template <class X> static constexpr auto build(X x) {
    constexpr made_of source = info_of<X>.source;
    if constexpr (source == made_of::exact_literals || source == made_of::tensors) {
      return cast_op<To>::build(x);
    } else if constexpr (info_of<X>.kind == op_kind::constant) {
      return cast_literal<To>(typename op_of<X>::exact{});
    } else if constexpr (only_moves_elements(info_of<X>)) {
      return decltype(with_cast_inputs(x, std::make_integer_sequence<int, info_of<X>.arity>{})){};
    } else if constexpr (source == made_of::rounded_integers && !std::is_same_v<widened<To>, float>) {
      WEFT_DETAIL_DIAGNOSE(
          "cast: this was computed in float, which rounds one of its integer literals; cast them first", To);
    } else {
      return cast_op<To>::build(x);
    }
  }

 private:
  template <int K, class X> static constexpr auto cast_input(X x) {
    const auto input = input_of<K>(x);
    constexpr bool is_ordering_edge =
        K > 0 && (info_of<X>.kind == op_kind::alias || info_of<X>.kind == op_kind::depend);
    if constexpr (std::is_same_v<dtype_of<decltype(input)>, float> && !is_ordering_edge) {
      return build(input);
    } else {
      return input;
    }
  }

  template <class X, int... K> static constexpr auto with_cast_inputs(X x, std::integer_sequence<int, K...>) {
    if constexpr (any_invalid<decltype(cast_input<K>(x))...>) {
      return invalid{};
    } else {
      return make<op_of<X>, To, shape_of<X>>(cast_input<K>(x)...);
    }
  }
};

}  // namespace detail

/// Converts each element to another type.
///
/// Floating point to `int32` or `int64` truncates, and gives the lowest integer for NaN and for what does not fit. A
/// conversion to `int8` or `uint8` goes through `int32` and wraps. `bool` is `x != 0` one way, and 0 or 1 the other.
/// Gradients pass between floating-point types.
///
/// Literals, and tensors that only stack, fill, pad or choose literals, get the type `To` without passing through
/// `float`.
/// @tparam To the result's element type
/// @param x any element type
/// @refuses a cast to `double` or an integer of other arithmetic on literals, if `float` has rounded one of its
///   integers
template <element To, tensor_operand X> constexpr auto cast(X&& x) {
  if constexpr (detail::is_literal<std::remove_cvref_t<X>>) {
    return detail::cast_literal<To>(x);
  } else {
    return detail::call<detail::cast_rule<To>>(WEFT_DETAIL_FORWARD(x));
  }
}

}  // namespace weft
