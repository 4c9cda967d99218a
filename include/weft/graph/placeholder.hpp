/// @file
/// Placeholders: the inputs of a graph.
#pragma once

#include <weft/detail/support/text.hpp>
#include <weft/graph/expr.hpp>

namespace weft {
namespace detail {

template <class Name> struct placeholder_op {
  static constexpr operation describe() {
    return {.kind = op_kind::placeholder,
            .name = "placeholder",
            .tag = mix(hash_text("placeholder"), Name::id),
            .options = option::gradient_source,
            .traits = trait::needs_session,
            .label = Name::chars};
  }
};

template <class T, class Name, auto... E> constexpr auto make_placeholder(Name, shape<E...>) {
  return make<placeholder_op<Name>, T, shape<E...>>();
}

}  // namespace detail

/// A tensor that each run is given as `x = value`.
/// @tparam Name a string literal, which errors show
/// @tparam T the element type
/// @tparam Extents the shape; none for a scalar
/// @refuses a negative extent, a rank above 12, static extents that make more than 2^59 elements
template <detail::name Name, element T, extent_argument auto... Extents> inline constexpr auto placeholder =
    detail::make_placeholder<T>(detail::spell<Name>(), detail::declared_shape<Extents...>());

}  // namespace weft
