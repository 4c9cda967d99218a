// Strings as template arguments.
#pragma once

#include <cstddef>
#include <utility>
#include <weft/support/hash.hpp>

namespace weft::detail {

// nvcc respells a class-type argument as name{members...}, so the characters must be the only member.
template <std::size_t N> struct name {
  char chars[N]{};
  constexpr name(const char (&literal)[N]) {  // NOLINT(google-explicit-constructor): made from "..."
    for (std::size_t i = 0; i < N; ++i) chars[i] = literal[i];
  }
};

// The form in which names are kept in types: nvcc cannot forward a `name` from one template to another.
template <char... C> struct text {
  static constexpr char chars[sizeof...(C) + 1] = {C..., 0};
  static constexpr hash_t id = hash_text(chars);
};

template <name Name, char... C> constexpr auto spell() {
  constexpr char next = Name.chars[sizeof...(C)];  // nvcc keeps an argument's spelling unless it is a local
  if constexpr (next == 0) {
    return text<C...>{};
  } else {
    return spell<Name, C..., next>();
  }
}

template <unsigned Number, char... C> constexpr auto spell_number() {
  constexpr char digit = static_cast<char>('0' + Number % 10);
  constexpr unsigned rest = Number / 10;
  if constexpr (rest == 0) {
    return text<digit, C...>{};
  } else {
    return spell_number<rest, digit, C...>();
  }
}

template <char... A, char... B> constexpr auto join_path(text<A...>, text<B...>) {
  if constexpr (sizeof...(A) == 0 || sizeof...(B) == 0) {
    return text<A..., B...>{};
  } else {
    return text<A..., '/', B...>{};
  }
}

constexpr std::size_t text_length(const char* chars) {
  std::size_t length = 0;
  while (chars[length] != 0) ++length;
  return length;
}

// The string at *Chars as a type, so that equal strings from different places are one type.
template <char... C> struct wording {
  static constexpr char chars[sizeof...(C) + 1] = {C..., 0};
};

template <const char* const* Chars, std::size_t... I> wording<(*Chars)[I]...> spell_wording(std::index_sequence<I...>);

template <const char* const* Chars> using wording_of =
    decltype(spell_wording<Chars>(std::make_index_sequence<text_length(*Chars)>{}));

// Whether `path` is `prefix` or lies below it: "a/b" is below "a", and "ab" is not.
constexpr bool is_under(const char* path, const char* prefix) {
  if (*prefix == 0) return true;
  for (; *prefix != 0; ++path, ++prefix) {
    if (*path != *prefix) return false;
  }
  return *path == 0 || *path == '/';
}

}  // namespace weft::detail
