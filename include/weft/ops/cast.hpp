#pragma once

#include <weft/ops/map.hpp>

namespace weft {
namespace detail {

template <class To> struct cast_op : elementwise<cast_op<To>> {
  WEFT_DETAIL_NAMED("cast")
  static constexpr domain accepts = domain::any;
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
