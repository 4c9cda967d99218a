// Diagnostics: how a mistake in a program becomes one compile error, with no cascade.
#pragma once
#pragma GCC system_header  // or GCC would list each step of these macros' expansion, twice

#include <weft/core/detail/invalid.hpp>
#include <weft/detail/support/text.hpp>

namespace weft::detail {

// A diagnostic is static_assert(accepted<offending<...>>), which fails and makes the compiler print the types at fault.
template <class... Shown> struct offending {};
template <class> inline constexpr bool accepted = false;

}  // namespace weft::detail

// The result type of a function that holds an assertion. GCC and nvcc instantiate a function at once only to deduce its
// type, and otherwise after all that follows. Clang always does for a constexpr one, and would deduce no type.
#ifdef __clang__
#define WEFT_DETAIL_AT_ONCE void
#else
#define WEFT_DETAIL_AT_ONCE auto
#endif

// The assertion sits in a function that is named but never run, so the code around it still compiles.
#define WEFT_DETAIL_REPORT(message, ...)                                          \
  if (false) {                                                                    \
    [](auto shown) -> WEFT_DETAIL_AT_ONCE {                                       \
      static_assert(::weft::detail::accepted<decltype(shown)>, "weft: " message); \
    }(::weft::detail::offending<__VA_ARGS__>{});                                  \
  }

// Reports, and returns `invalid`. It does not use the macro above, since Clang quotes each macro that an error passes
// through.
#define WEFT_DETAIL_DIAGNOSE(message, ...)                                        \
  if (false) {                                                                    \
    [](auto shown) -> WEFT_DETAIL_AT_ONCE {                                       \
      static_assert(::weft::detail::accepted<decltype(shown)>, "weft: " message); \
    }(::weft::detail::offending<__VA_ARGS__>{});                                  \
  }                                                                               \
  return ::weft::detail::invalid {}
