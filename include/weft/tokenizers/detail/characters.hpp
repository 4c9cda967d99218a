// Reads, writes and classifies Unicode characters, through utf8proc. All text here is valid UTF-8.
#pragma once

#include <utf8proc.h>

#include <string>
#include <string_view>
#include <weft/files/detail/origin.hpp>
#include <weft/files/detail/utf8.hpp>
#include <weft/tokenizers/detail/unicode_versions.hpp>

namespace weft::detail::tokenizing {

inline void require_utf8(std::string_view text, const origin& from) {
  const std::size_t valid = valid_utf8_bytes(text);
  if (valid < text.size()) from.fail("the text is not UTF-8, at byte " + std::to_string(valid));
}

struct character {
  char32_t code;
  std::size_t start, end;  // in bytes
};

inline character character_at(std::string_view text, std::size_t start) {
  utf8proc_int32_t code = static_cast<unsigned char>(text[start]);
  utf8proc_ssize_t length = 1;
  if (code >= 0x80)
    length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&text[start]),
                              static_cast<utf8proc_ssize_t>(text.size() - start), &code);
  return {static_cast<char32_t>(code), start, start + static_cast<std::size_t>(length)};
}

inline bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

inline character character_before(std::string_view text, std::size_t end) {
  while (is_continuation(text[end - 1])) --end;
  return character_at(text, end - 1);
}

template <class Visit> void for_each_character(std::string_view text, Visit visit) {
  for (std::size_t at = 0; at < text.size();) {
    const character next = character_at(text, at);
    visit(next);
    at = next.end;
  }
}

inline std::string utf8_of(char32_t c) {
  utf8proc_uint8_t bytes[4];
  return std::string(
      bytes_at(bytes, static_cast<std::size_t>(utf8proc_encode_char(static_cast<utf8proc_int32_t>(c), bytes))));
}

// utf8proc's ABI fixes the numbers of the categories, and those of one major class are consecutive.
inline bool has_category(char32_t c, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(c));
  return category >= first && category <= last;
}

inline bool is_white_space(char32_t c) {
  return (c >= '\t' && c <= '\r') || c == 0x85 || has_category(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

inline bool is_numeric(char32_t c) { return has_category(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }

// What `\w` matches in Unicode's standard for regular expressions. The ranges are the joiners and the enclosed letters.
inline bool is_word_character(char32_t c) {
  static constexpr character_range others[] = {
      {0x200C, 0x200D}, {0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}};
  return has_category(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         has_category(c, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PC) || is_among(c, others);
}

// The blocks that BERT treats as Chinese. It leaves Hangul and kana in words.
inline bool is_ideograph(char32_t c) {
  static constexpr character_range blocks[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                               {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                               {0x2F800, 0x2FA1F}};
  return is_among(c, blocks);
}

// All of ASCII's symbols count. Here and below, the single characters have since left their class.
inline bool is_punctuation(char32_t c) {
  if (c == 0x166D || c == 0x111C9) return true;
  return has_category(c, UTF8PROC_CATEGORY_PC, c < 128 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO) &&
         !is_among(c, after_unicode_8);
}

inline bool is_invisible(char32_t c) {
  if (c == '\t' || c == '\n' || c == '\r') return false;
  return c == 0xFFFD || (has_category(c, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO) && !is_among(c, after_unicode_8));
}

inline bool is_mark(char32_t c) {
  return c == 0x1CF2 || c == 0x1CF3 ||
         (has_category(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) && !is_among(c, after_unicode_9));
}

inline bool is_nonspacing_mark(char32_t c) {
  return c == 0x1734 || (has_category(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN) && !is_among(c, after_unicode_8));
}

// Only the capital I with a dot becomes two characters.
inline std::string lower_case_of(char32_t c) {
  return c == 0x130 ? "i\xCC\x87" : utf8_of(static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(c))));
}

// Where the run of characters that pass the test ends, going forward from `at`.
template <class Test> std::size_t end_of_run(std::string_view text, std::size_t at, Test test) {
  while (at < text.size() && test(character_at(text, at).code)) at = character_at(text, at).end;
  return at;
}

// Where it starts, going back from `at`, but not past `limit`.
template <class Test> std::size_t start_of_run(std::string_view text, std::size_t at, std::size_t limit, Test test) {
  while (at > limit && test(character_before(text, at).code)) at = character_before(text, at).start;
  return at;
}

}  // namespace weft::detail::tokenizing
