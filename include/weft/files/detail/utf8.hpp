// Validates UTF-8.
#pragma once

#include <bit>
#include <string_view>
#include <weft/files/detail/bytes.hpp>

namespace weft::detail {

// The length of the character at the start of the text, or 0 if that is not UTF-8.
inline std::size_t utf8_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = first & (0x7FU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if (next >> 6U != 2) return 0;
    code = code << 6U | (next & 0x3FU);
  }
  constexpr char32_t min_codes[] = {0x80, 0x800, 0x10000};
  return code >= min_codes[length - 2] && code <= 0x10FFFF && code >> 11U != 0x1B ? length : 0;  // 0x1B: the surrogates
}

inline std::size_t valid_utf8_bytes(std::string_view text) {
  std::size_t valid = 0;
  while (valid < text.size() && utf8_length(text.substr(valid)) > 0) valid += utf8_length(text.substr(valid));
  return valid;
}

}  // namespace weft::detail
