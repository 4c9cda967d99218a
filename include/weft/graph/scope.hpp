// Paths that name variables.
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

template <class T>
concept scope_argument = detail::is_scope<T>;

template <detail::name Name> inline constexpr auto scope = detail::as_scope(detail::spell<Name>());

// scope<"layer"> / nth<3> is "layer/3".
template <unsigned Number> inline constexpr auto nth = detail::as_scope(detail::spell_number<Number>());

template <class A, class B> constexpr auto operator/(detail::scope_path<A>, detail::scope_path<B>) {
  return detail::as_scope(detail::join_path(A{}, B{}));
}

}  // namespace weft
