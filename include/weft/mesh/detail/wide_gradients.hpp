// The gradient of an operand that ranks share is a sum of one part from each. No part may be rounded to 16 bits: parts
// that cancel would lose their digits, or overflow. So an operation's nodes are rebuilt to hold their values in
// float32. The values stay as they were, and the gradients are rounded only after the sum.
#pragma once

#include <boost/mp11/map.hpp>
#include <weft/ops/control/identity.hpp>
#include <weft/ops/elementwise/cast.hpp>
#include <weft/ops/elementwise/compare.hpp>

namespace weft::detail::mesh_impl {

struct rounding_rule {
  static constexpr const char* name = "rounded";
  template <hash_t, int> static constexpr auto gradient(auto g, auto, auto) { return g; }
};

// x rebuilt so. WideOperands is an MP11 map from each operand to its form in float32.
template <class WideOperands, class X> constexpr auto in_wide_graph(X x);

template <class WideOperands, class Self, class Op, class... Inputs>
constexpr auto rebuilt_wide(definition<Self, Op, Inputs...>) {
  using T = dtype_of<Self>;
  constexpr op_kind kind = info_of<Self>.kind;
  if constexpr (std::is_same_v<Op, cast_op<T>>) {
    using exact = decltype(in_wide_graph<WideOperands>(Inputs{}...));
    const auto value = widen(cast_op<T>::build(exact{}));
    if constexpr (half_precision<T> && std::is_same_v<dtype_of<exact>, float>) {
      return with_gradient_override<rounding_rule, 0>(value, exact{});
    } else {
      return value;
    }
  } else if constexpr (std::is_same_v<Op, where_op> || traits_of(kind).rearranges || kind == op_kind::gather) {
    return make<Op, widened<T>, shape_of<Self>>(in_wide_graph<WideOperands>(Inputs{})...);
  } else {
    return widen(make<Op, T, shape_of<Self>>(narrow<dtype_of<Inputs>>(in_wide_graph<WideOperands>(Inputs{}))...));
  }
}

template <class WideOperands, class X> constexpr auto in_wide_graph(X x) {
  constexpr op_kind kind = info_of<X>.kind;
  if constexpr (mp::mp_map_contains<WideOperands, X>::value) {
    return mp::mp_second<mp::mp_map_find<WideOperands, X>>{};
  } else if constexpr (std::is_void_v<dtype_of<X>>) {
    return x;
  } else if constexpr (!traits_of(kind).derives_value || kind == op_kind::result) {
    return widen(x);
  } else {
    return decltype(rebuilt_wide<WideOperands>(definition_of<X::id>{})){};
  }
}

}  // namespace weft::detail::mesh_impl
