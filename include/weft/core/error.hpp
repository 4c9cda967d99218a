/// @file
/// The exception that weft throws, and what it does where exceptions are turned off.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <weft/detail/support/macros.hpp>
#include <weft/detail/support/message.hpp>

namespace weft {

/// Every run-time failure. The message starts with `weft: <operation>:`.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// In a program that is built with `-fno-exceptions`, this is called where weft::error would be thrown. If it is null
/// or returns, the program ends, with the message on the standard error stream if there is an operating system.
inline void (*error_handler)(const char* operation, const char* cause) = nullptr;

namespace detail {

[[noreturn]] WEFT_DETAIL_COLD inline void fail(const char* operation, const char* cause) {
#if defined(__cpp_exceptions) || defined(__CUDACC__)
  std::string text(static_cast<std::size_t>(std::snprintf(nullptr, 0, "weft: %s: %s", operation, cause)), ' ');
  std::snprintf(text.data(), text.size() + 1, "weft: %s: %s", operation, cause);
  throw error(text);
#else
  if (error_handler != nullptr) error_handler(operation, cause);
#ifdef WEFT_DETAIL_HAS_SYSTEM
  std::fprintf(stderr, "weft: %s: %s\n", operation, cause);
  std::abort();
#else
  __builtin_trap();  // newlib's abort needs a heap
#endif
#endif
}

[[noreturn]] inline void fail(const char* operation, const message& cause) { fail(operation, cause.c_str()); }

[[noreturn]] WEFT_DETAIL_COLD inline void fail(const char* operation, const std::string& cause) {
  fail(operation, cause.c_str());
}

}  // namespace detail
}  // namespace weft
