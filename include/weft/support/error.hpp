#pragma once

#include <stdexcept>
#include <string>
#include <weft/support/macros.hpp>

namespace weft {

// Every run-time failure. The message starts with "weft: <operation>:".
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

[[noreturn]] WEFT_DETAIL_COLD inline void fail(const char* operation, const std::string& cause) {
  throw error(std::string("weft: ") + operation + ": " + cause);
}

}  // namespace detail
}  // namespace weft
