#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <weft/kernel/launch.hpp>

namespace weft::detail {

inline std::string element_text(dtype type, std::uint64_t bits) {
  if (type == dtype::boolean) return bits != 0 ? "true" : "false";
  if (!is_floating(type)) return std::to_string(from_bits<std::int64_t>(bits));
  char text[32];
  char* const last = text + sizeof text;
  return {text, type == dtype::float32 ? std::to_chars(text, last, from_bits<float>(bits)).ptr
                                       : std::to_chars(text, last, from_bits<double>(bits)).ptr};
}

// A check's message, with the two values that it found in place of its two {}.
inline std::string failure_text(const plan::check_entry& check, const kernel::check_failure::finding& found) {
  std::string text = check.message;
  for (const std::uint64_t bits : {found.left, found.right}) {
    if (const std::size_t at = text.find("{}"); at != std::string::npos)
      text.replace(at, 2, element_text(found.type, bits));
  }
  return text;
}

}  // namespace weft::detail
