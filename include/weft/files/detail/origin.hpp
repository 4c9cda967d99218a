// Where some bytes came from, for the errors about them.
#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <weft/core/error.hpp>

namespace weft::detail {

struct origin {
  const char* operation;
  std::string name;

  [[noreturn]] WEFT_DETAIL_COLD void fail(const std::string& cause) const {
    detail::fail(operation, name.empty() ? cause : name + ": " + cause);
  }

  [[noreturn]] WEFT_DETAIL_COLD void fail_with_errno(const char* action, int code = errno) const {
    fail(std::string("cannot be ") + action + ": " + std::generic_category().message(code));
  }

  void require(bool holds, const char* cause) const {
    if (!holds) fail(cause);
  }
};

// Text from a file, made safe for a terminal and short enough for a message.
inline std::string printable(std::string_view text) {
  constexpr std::size_t max_length = 240;
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  for (const char c : text.substr(0, max_length)) {
    const auto code = static_cast<unsigned char>(c);
    result +=
        code < 0x20 || code == 0x7F ? std::string{'\\', 'x', digits[code / 16], digits[code % 16]} : std::string{c};
  }
  return text.size() > max_length ? result + "..." : result;
}

inline std::string in_quotes(std::string_view text) { return '"' + printable(text) + '"'; }

// The first few of a map's keys, for an error about one that is missing.
template <class Map> std::string some_keys(const Map& map) {
  constexpr int max_shown = 12;
  std::string list;
  int shown = 0;
  for (const auto& entry : map) {
    if (++shown > max_shown) return list + " and " + std::to_string(map.size() - max_shown) + " more";
    list += (shown > 1 ? ", " : "") + in_quotes(entry.first);
  }
  return map.empty() ? "nothing" : list;
}

}  // namespace weft::detail
