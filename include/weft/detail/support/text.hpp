// Strings as template arguments.
#pragma once

#include <cstddef>
#include <utility>
#include <weft/detail/support/hash.hpp>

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
  static constexpr auto own = Name;
  static constexpr const char* chars = own.chars;
  static constexpr hash_t id = hash_text(chars);
};

template <name Name> constexpr auto spell() {
  constexpr auto own = Name;  // nvcc keeps an argument's spelling unless it is a local
  return text<own>{};
}

constexpr std::size_t text_length(const char* chars) {
  std::size_t length = 0;
  while (chars[length] != 0) ++length;
  return length;
}

template <std::size_t Size>
constexpr auto concatenate(const char* first, const char* second = "", const char* third = "") {
  name<Size + 1> whole;
  char* next = whole.chars;
  while (*first != 0) *next++ = *first++;
  while (*second != 0) *next++ = *second++;
  while (*third != 0) *next++ = *third++;
  return whole;
}

template <class Source> constexpr auto quote() {
  constexpr auto own = concatenate<text_length(Source::chars)>(Source::chars);
  return text<own>{};
}

// Source::chars as a `text`, which puts it in an error message.
template <class Source> using quoted = decltype(quote<Source>());

template <unsigned Number, char... C> constexpr auto spell_number() {
  constexpr char digit = static_cast<char>('0' + Number % 10);
  constexpr unsigned rest = Number / 10;
  if constexpr (rest == 0) {
    constexpr char digits[] = {digit, C..., 0};
    constexpr auto own = name(digits);
    return text<own>{};
  } else {
    return spell_number<rest, digit, C...>();
  }
}

template <class A, class B> constexpr auto join_path(A, B) {
  constexpr bool has_both = A::size > 0 && B::size > 0;
  constexpr auto own = concatenate<A::size + B::size + (has_both ? 1 : 0)>(A::chars, has_both ? "/" : "", B::chars);
  return text<own>{};
}

// The first Size characters.
template <int Size, class Text> constexpr auto prefix_of(Text) {
  constexpr auto own = [] {
    name<Size + 1> prefix;
    for (int i = 0; i < Size; ++i) prefix.chars[i] = Text::chars[i];
    return prefix;
  }();
  return text<own>{};
}

// With other characters at two positions.
template <int First, char A, int Second, char B, class Text> constexpr auto with_chars(Text) {
  constexpr auto own = [] {
    auto changed = Text::own;
    changed.chars[First] = A;
    changed.chars[Second] = B;
    return changed;
  }();
  return text<own>{};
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
