// Unicode's four normal forms. utf8proc's own routine takes quadratic time on a long run of marks.
#pragma once

#include <algorithm>
#include <list>
#include <string>
#include <string_view>
#include <vector>
#include <weft/tokenizers/detail/characters.hpp>

namespace weft::detail::tokenizing {

struct normal_form {
  bool compatible = false, composed = false;
};

inline int combining_class(utf8proc_int32_t c) { return utf8proc_get_property(c)->combining_class; }

// Takes characters that are decomposed.
inline void append_in_form(std::vector<utf8proc_int32_t>& codes, normal_form form, std::string& text) {
  for (auto run = codes.begin(); run != codes.end();) {
    const auto end = std::find_if(run, codes.end(), [](auto c) { return combining_class(c) == 0; });
    if (end - run > 1) {
      std::list<utf8proc_int32_t> marks(run, end);  // Clang warns of libstdc++ 12's std::stable_sort
      marks.sort([](auto a, auto b) { return combining_class(a) < combining_class(b); });
      std::copy(marks.begin(), marks.end(), run);
    }
    run = end == codes.end() ? end : end + 1;
  }
  if (form.composed) {
    constexpr auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    codes.resize(static_cast<std::size_t>(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), options)));
  }
  for (const utf8proc_int32_t c : codes) text += utf8_of(static_cast<char32_t>(c));
  codes.clear();
}

inline std::string in_form(std::string_view text, normal_form form) {
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (form.compatible ? UTF8PROC_COMPAT : 0));
  std::string result;
  std::vector<utf8proc_int32_t> codes;
  for_each_character(text, [&](character c) {
    // utf8proc 2.8 takes the vowel U+11A7 for an empty final consonant, and drops it after a syllable.
    if (c.code == 0x11A7 || is_among(c.code, after_unicode_9)) {
      append_in_form(codes, form, result);
      result += utf8_of(c.code);
      return;
    }
    utf8proc_int32_t parts[18];  // the most, for U+FDFA
    const auto count =
        utf8proc_decompose_char(static_cast<utf8proc_int32_t>(c.code), parts, std::ssize(parts), options, nullptr);
    codes.insert(codes.end(), parts, parts + std::min(count, std::ssize(parts)));
  });
  append_in_form(codes, form, result);
  return result;
}

}  // namespace weft::detail::tokenizing
