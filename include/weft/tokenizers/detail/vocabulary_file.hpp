// The text of a tokenizer's files.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <weft/files/detail/input_file.hpp>
#include <weft/tokenizers/detail/characters.hpp>

namespace weft::detail::tokenizing {

inline void require_vocabulary_size(std::size_t bytes, const origin& from) {
  from.require(bytes <= std::size_t{1} << 28U, "it is past the limit of 256 MiB");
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

}  // namespace weft::detail::tokenizing
