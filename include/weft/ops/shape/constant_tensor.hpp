/// @file
/// Lists of literals with an element type.
#pragma once

#include <weft/ops/shape/concat.hpp>

namespace weft {
namespace detail {

template <class T, class Shape, class... Literals> constexpr auto listed_literals() {
  return reshape_to<Shape>(parallel_stack_rule::build(as_constant<T>(Literals{})...));
}

template <class T, class Shape, class... Values> constexpr auto checked_constants() {
  if constexpr (any_true({!is_literal<Values>...})) {
    WEFT_DETAIL_DIAGNOSE("constant_tensor: a graph is a type, so each value is a literal; write 1_k or 0.5_k",
                         Values...);
  } else if constexpr (!is_exactly(value_of<Shape>.count(), sizeof...(Values))) {
    WEFT_DETAIL_DIAGNOSE("constant_tensor: needs one value for each element", Shape, shape<int{sizeof...(Values)}>);
  } else if constexpr (any_true({!Values::template fits<T>()...})) {
    WEFT_DETAIL_DIAGNOSE("constant_tensor: a value does not fit the element type", T);
  } else {
    return listed_literals<T, Shape, Values...>();
  }
}

}  // namespace detail

/// Makes a tensor from literals, each converted straight to `T`: TensorFlow's `constant(values, dtype, shape)`.
/// @tparam T the element type
/// @tparam Extents the static shape. With none, the result is a vector.
/// @param first,rest a literal for each element, in row-major order
/// @refuses a plain number, the wrong number of values, a value that does not fit `T`
template <element T, extent_argument auto... Extents, operand First, operand... Rest>
constexpr auto constant_tensor([[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
  using vector_shape = shape<int{1 + sizeof...(Rest)}>;
  using declared = decltype(detail::declared_shape<Extents...>());
  return detail::checked_constants<T, std::conditional_t<sizeof...(Extents) == 0, vector_shape, declared>, First,
                                   Rest...>();
}

}  // namespace weft
