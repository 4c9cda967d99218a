// Compile errors: one message, no cascade.
#pragma once

#include <cstddef>
#include <weft/shape/shape.hpp>
#include <weft/support/text.hpp>

namespace weft::detail {

// Any base from namespace weft lets unqualified calls and operators find weft's functions.
struct found_by_adl : shape<> {};

// What a refused operation returns. Every operation passes it on in silence.
struct invalid : found_by_adl {
  using value_type = float;
  using shape_type = shape<>;
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): the spelling of a feed
  template <class Value> constexpr invalid operator=(const Value&) const { return {}; }
  // NOLINTNEXTLINE(google-explicit-constructor): stands in for whatever result the user expected
  template <class Result> constexpr operator Result() const { return Result{}; }
};

template <class... Shown> struct offending {};
template <class> inline constexpr bool accepted = false;

// Puts a name in an error message as readable text.
template <name Name> struct named {};

template <class Source> constexpr auto quote() {
#ifdef __CUDACC__
  return Source{};
#else
  constexpr auto copy = [] {
    char chars[text_length(Source::chars) + 1]{};
    for (std::size_t i = 0; Source::chars[i] != 0; ++i) chars[i] = Source::chars[i];
    return name(chars);
  }();
  return named<copy>{};
#endif
}

// Source::chars is the text to show.
template <class Source> using quoted = decltype(quote<Source>());

}  // namespace weft::detail

// The assertion sits in a function that is named but never run, so the code around it still compiles.
#define WEFT_DETAIL_COMPLAIN(message, ...)                                        \
  if (false) {                                                                    \
    [](auto shown) -> void {                                                      \
      static_assert(::weft::detail::accepted<decltype(shown)>, "weft: " message); \
    }(::weft::detail::offending<__VA_ARGS__>{});                                  \
  }

#define WEFT_DETAIL_REFUSE(message, ...)     \
  WEFT_DETAIL_COMPLAIN(message, __VA_ARGS__) \
  return ::weft::detail::invalid {}
