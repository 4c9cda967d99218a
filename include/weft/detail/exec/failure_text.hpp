// The message of a check that failed in a kernel.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>
#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::exec {

WEFT_DETAIL_COLD inline std::string element_text(dtype type, std::uint64_t bits) {
  if (type == dtype::boolean) return bits != 0 ? "true" : "false";
  if (!is_floating(type)) return std::to_string(from_bits<std::int64_t>(bits));
  if (is_half(type)) {
    const float wide = type == dtype::float16 ? float{from_bits<float16>(bits)} : float{from_bits<bfloat16>(bits)};
    return element_text(dtype::float32, to_bits(wide));
  }
  char text[32];
  char* const last = text + sizeof text;
  return {text, type == dtype::float32 ? std::to_chars(text, last, from_bits<float>(bits)).ptr
                                       : std::to_chars(text, last, from_bits<double>(bits)).ptr};
}

// to_bits of one element of an array.
inline std::uint64_t bits_at(dtype type, const void* array, index_t position) {
  const auto element = [&](auto value) {
    std::memcpy(&value, static_cast<const std::byte*>(array) + position * size_of(type), sizeof value);
    return to_bits(value);
  };
  if (type == dtype::int8) return element(std::int8_t{});
  if (size_of(type) == 1) return element(std::uint8_t{});
  if (size_of(type) == 2) return element(std::uint16_t{});
  if (size_of(type) == 8) return element(std::uint64_t{});
  return type == dtype::int32 ? element(std::int32_t{}) : element(std::uint32_t{});
}

// A check's message, with the two values that it found in place of its two {}. What follows a line break is the
// user's own text, and goes first.
WEFT_DETAIL_COLD inline std::string failure_text(const plan::check_entry& check,
                                                 const kernel::check_failure::finding& found) {
  const std::string message = check.message;
  const std::size_t end = message.find('\n');
  const std::string user_text = end == std::string::npos ? "" : message.substr(end + 1);
  std::string text = message.substr(0, end);
  for (const std::uint64_t bits : {found.left, found.right}) {
    if (const std::size_t at = text.find("{}"); at != std::string::npos)
      text.replace(at, 2, element_text(found.type, bits));
  }
  return user_text.empty() ? text : user_text + ": " + text;
}

}  // namespace weft::detail::exec
