/// @file
/// Scopes: the paths that name variables.
#pragma once

#include <cstddef>
#include <weft/core/detail/diagnose.hpp>
#include <weft/detail/support/text.hpp>

namespace weft {
namespace detail {

template <class Text> struct scope_path : found_by_adl {
  using text_type = Text;
  static constexpr const char* name = Text::chars;
};

template <class T> inline constexpr bool is_scope = false;
template <class Text> inline constexpr bool is_scope<scope_path<Text>> = true;

template <class Text> constexpr scope_path<Text> as_scope(Text) { return {}; }

}  // namespace detail

/// The type of a scope: `scope<"a">`, `nth<3>`, or a path of them.
template <class T>
concept scope_argument = detail::is_scope<T>;

/// A component of a path that names variables. Its member `name` is the path as a C string.
/// @tparam Name a string literal
template <detail::name Name> inline constexpr auto scope = detail::as_scope(detail::spell<Name>());

/// A number as a component of a path: `scope<"layer"> / nth<3>` is "layer/3".
/// @tparam Number written in decimal
template <unsigned Number> inline constexpr auto nth = detail::as_scope(detail::spell_number<Number>());

/// Joins two scopes with a slash. An empty one adds nothing.
/// @param outer,inner scopes
/// @return the scope "outer/inner"
template <class A, class B>
constexpr auto operator/([[maybe_unused]] detail::scope_path<A> outer, [[maybe_unused]] detail::scope_path<B> inner) {
  return detail::as_scope(detail::join_path(A{}, B{}));
}

}  // namespace weft
