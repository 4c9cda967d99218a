// The two ways in which a vocabulary spells a byte.
#pragma once

#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <weft/tokenizers/detail/fragment.hpp>

namespace weft::detail::tokenizing {

// At byte level, each byte is a visible character: itself, or the next free one from 256 on.
inline constexpr auto byte_spellings = [] {
  std::array<char32_t, 256> spellings{};
  for (char32_t byte = 0, next = 256; byte < 256; ++byte)
    spellings[byte] = byte <= ' ' || (byte >= 127 && byte <= 160) || byte == 173 ? next++ : byte;
  return spellings;
}();

inline void spell_bytes(fragment& part) {
  part.rewrite([](char32_t c, std::string& out) {
    for (const unsigned char byte : utf8_of(c)) out += utf8_of(byte_spellings[byte]);
  });
}

// A token with any other character, as an added one may have, stands for itself.
inline std::string spelled_bytes(const std::string& token) {
  static constexpr auto bytes_by_spelling = [] {
    std::array<int, 512> bytes{};
    bytes.fill(-1);
    for (int byte = 0; byte < 256; ++byte) bytes[byte_spellings[byte]] = byte;
    return bytes;
  }();
  std::string bytes;
  for (std::size_t at = 0; at < token.size();) {
    const character c = character_at(token, at);
    if (c.code >= bytes_by_spelling.size() || bytes_by_spelling[c.code] < 0) return token;
    bytes += static_cast<char>(bytes_by_spelling[c.code]);
    at = c.end;
  }
  return bytes;
}

// With byte fallback, a byte is a token such as <0x0A>.
inline std::string fallback_token(unsigned char byte) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  return {'<', '0', 'x', digits[byte / 16], digits[byte % 16], '>'};
}

inline std::optional<char> fallback_byte(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace weft::detail::tokenizing
