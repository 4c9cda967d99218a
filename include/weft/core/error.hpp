/// @file
/// The exception that weft throws.
#pragma once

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

namespace detail {

[[noreturn]] WEFT_DETAIL_COLD inline void fail(const char* operation, const char* cause) {
  message full_text;
  throw error((full_text << "weft: " << operation << ": " << cause).c_str());
}

[[noreturn]] inline void fail(const char* operation, const message& cause) { fail(operation, cause.c_str()); }

[[noreturn]] WEFT_DETAIL_COLD inline void fail(const char* operation, const std::string& cause) {
  fail(operation, cause.c_str());
}

}  // namespace detail
}  // namespace weft
