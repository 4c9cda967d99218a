// Strings as template arguments.
#pragma once

#include <cstddef>
#include <utility>
#include <weft/detail/support/hash.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

// nvcc respells a class-type argument as name{members...}, so the characters must be the only member.
template <std::size_t N> struct name {
  char chars[N]{};
  constexpr name() = default;
  constexpr name(const char (&literal)[N]) {  // NOLINT(google-explicit-constructor): made from "..."
    for (std::size_t i = 0; i < N; ++i) chars[i] = literal[i];
  }
};

// The form in which names are kept in types. Compilers print it as a string. nvcc cannot spell it in the template
// arguments of a GPU's kernel.
template <name Name = ""> struct text {
  static constexpr std::size_t size = sizeof(Name.chars) - 1;
  WEFT_DETAIL_LOCAL static constexpr auto storage = Name;
  static constexpr const char* chars = storage.chars;
  static constexpr hash_t id = hash_text(chars);
};

// The one type for this string. Here and below, the characters pass through a local, or nvcc would keep in the type how
// the argument was written.
template <name Name> constexpr auto spell() {
  constexpr auto spelling = Name;
  return text<spelling>{};
}

constexpr std::size_t text_length(const char* chars) {
  std::size_t length = 0;
  while (chars[length] != 0) ++length;
  return length;
}

// Size is the sum of the lengths.
template <std::size_t Size>
constexpr auto concatenate(const char* first, const char* second = "", const char* third = "") {
  name<Size + 1> joined;
  char* next = joined.chars;
  while (*first != 0) *next++ = *first++;
  while (*second != 0) *next++ = *second++;
  while (*third != 0) *next++ = *third++;
  return joined;
}

template <class Source> constexpr auto quote() {
  constexpr auto spelling = concatenate<text_length(Source::chars)>(Source::chars);
  return text<spelling>{};
}

// Source::chars as a `text`, which puts it in an error message.
template <class Source> using quoted = decltype(quote<Source>());

// The decimal digits of Number.
template <unsigned Number, char... C> constexpr auto spell_number() {
  constexpr char digit = static_cast<char>('0' + Number % 10);
  constexpr unsigned rest = Number / 10;
  if constexpr (rest == 0) {
    constexpr char digits[] = {digit, C..., 0};
    constexpr auto spelling = name(digits);
    return text<spelling>{};
  } else {
    return spell_number<rest, digit, C...>();
  }
}

// "a/b", or just one of them if the other is empty.
template <class A, class B> constexpr auto join_path(A, B) {
  constexpr bool has_both = A::size > 0 && B::size > 0;
  constexpr auto spelling =
      concatenate<A::size + B::size + (has_both ? 1 : 0)>(A::chars, has_both ? "/" : "", B::chars);
  return text<spelling>{};
}

// The first Size characters.
template <int Size, class Text> constexpr auto prefix_of(Text) {
  constexpr auto spelling = [] {
    name<Size + 1> prefix;
    for (int i = 0; i < Size; ++i) prefix.chars[i] = Text::chars[i];
    return prefix;
  }();
  return text<spelling>{};
}

// The text with A at the position First, and B at Second.
template <int First, char A, int Second, char B, class Text> constexpr auto with_chars(Text) {
  constexpr auto spelling = [] {
    auto changed = Text::storage;
    changed.chars[First] = A;
    changed.chars[Second] = B;
    return changed;
  }();
  return text<spelling>{};
}

template <char... C> struct char_pack {
  static constexpr char chars[sizeof...(C) + 1] = {C..., 0};
};

template <const char* const* Chars, std::size_t... I>
char_pack<(*Chars)[I]...> spell_char_pack(std::index_sequence<I...>);

// The string at *Chars as a type, so that equal strings from different places are one type.
template <const char* const* Chars> using char_pack_of =
    decltype(spell_char_pack<Chars>(std::make_index_sequence<text_length(*Chars)>{}));

// Whether `path` is `prefix` or lies below it: "a/b" is below "a", and "ab" is not.
constexpr bool is_under(const char* path, const char* prefix) {
  if (*prefix == 0) return true;
  for (; *prefix != 0; ++path, ++prefix) {
    if (*path != *prefix) return false;
  }
  return *path == 0 || *path == '/';
}

}  // namespace weft::detail
