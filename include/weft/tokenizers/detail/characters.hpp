// Unicode through utf8proc, and the text of vocabulary files.
#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>
#include <weft/files/detail/input_file.hpp>
#include <weft/files/detail/utf8.hpp>

namespace weft::detail {

inline void require_utf8(std::string_view text, const origin& from) {
  const std::size_t valid = valid_utf8_bytes(text);
  if (valid < text.size()) from.fail("the text is not UTF-8, at byte " + std::to_string(valid));
}

inline std::u32string characters_of(std::string_view text, const origin& from) {
  require_utf8(text, from);
  std::u32string characters;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    text.remove_prefix(static_cast<std::size_t>(
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code)));
    characters += static_cast<char32_t>(code);
  }
  return characters;
}

inline std::string utf8_of(std::u32string_view characters) {
  std::string text;
  for (const char32_t c : characters) {
    utf8proc_uint8_t bytes[4];
    text += bytes_at(bytes, static_cast<std::size_t>(utf8proc_encode_char(static_cast<utf8proc_int32_t>(c), bytes)));
  }
  return text;
}

// utf8proc's ABI fixes the numbers of the categories, and those of one major class are consecutive.
inline bool has_category(char32_t c, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(c));
  return category >= first && category <= last;
}

inline bool is_white_space(char32_t c) {
  return (c >= '\t' && c <= '\r') || c == 0x85 || has_category(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

inline constexpr std::size_t max_vocabulary_bytes = std::size_t{1} << 28U;

inline void require_vocabulary_size(std::size_t bytes, const origin& from) {
  from.require(bytes <= max_vocabulary_bytes, "it is past the limit of 256 MiB");
}

inline whole_file read_vocabulary(const std::filesystem::path& path, const char* operation) {
  const input_file file(path, operation);
  require_vocabulary_size(file.size(), file.from());
  return whole_file(file);
}

// Without a byte order mark.
inline std::string_view vocabulary_text(std::string_view bytes, const origin& from) {
  require_vocabulary_size(bytes.size(), from);
  reject_lfs_pointer(bytes, from);
  require_utf8(bytes, from);
  return bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// visit(line, number), from 0. A line ends with LF or CRLF.
template <class Visit> void for_each_line(std::string_view text, Visit visit) {
  for (std::int32_t number = 0; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    visit(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)), number);
  }
}

}  // namespace weft::detail
