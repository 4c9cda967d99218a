#pragma once

#include <weft/ops/map.hpp>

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

template <class X> constexpr auto widen(X x) { return cast_op<widened<dtype_of<X>>>::build(x); }

// Back to T, if x is what T is computed in.
template <class T, class X> constexpr auto narrow(X x) {
  if constexpr (is_node<X> && half_precision<T> && std::is_same_v<dtype_of<X>, float>) {
    return cast_op<T>::build(x);
  } else {
    return x;
  }
}

template <class Rule, class Half> struct in_float32 {
  static constexpr auto build(auto... x) { return narrow<Half>(Rule::build(widen(x)...)); }
};

}  // namespace detail

// Real to integer truncates, and gives the lowest int32 or int64 where the result would not fit. To uint8 wraps.
template <element To, tensor_operand X> constexpr auto cast(X&& x) {
  using plain = std::remove_cvref_t<X>;
  if constexpr (!detail::is_literal<plain>) {
    return detail::call<detail::cast_op<To>>(WEFT_DETAIL_FORWARD(x));
  } else if constexpr (plain::template fits<To>()) {
    return detail::typed<To>(x);
  } else {
    return detail::cast_op<To>::build(detail::typed<std::remove_const_t<decltype(plain::value)>>(x));
  }
}

}  // namespace weft
