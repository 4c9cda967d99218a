/// @file
/// A tensor's shape as a tensor.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/ops/shape/concat.hpp>

namespace weft {
namespace detail {

struct extents_rule : rule {
  WEFT_DETAIL_NAMED("extents")
  template <auto... E> static constexpr auto as_vector(shape<E...>) {
    using T = std::common_type_t<std::int32_t, index_type<E>...>;
    if constexpr (sizeof...(E) == 0) {
      return zeros_of<T, shape<0>>();
    } else {
      return parallel_stack_rule::build(extent_as<T, E>()...);
    }
  }
  template <class X> static constexpr auto build(X) { return as_vector(shape_of<X>{}); }
};

}  // namespace detail

/// Gives the shape as a tensor: TensorFlow's `shape(x)`.
/// @param x any tensor; its values are not used
/// @return [rank] of `int32`, or `int64` if the bound of an extent needs it
WEFT_DETAIL_UNARY(extents, extents_rule)

}  // namespace weft
