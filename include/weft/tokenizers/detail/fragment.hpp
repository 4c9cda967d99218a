// A part of the text on its way to the model, and the edits that are made to it.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <weft/tokenizers/detail/characters.hpp>

namespace weft::detail::tokenizing {

struct fragment {
  std::string text;
  // How many of its first bytes come from the first character of the whole input. Metaspace may mark only that place.
  std::size_t lead = 0;

  [[nodiscard]] fragment slice(std::size_t start, std::size_t end) const {
    return {text.substr(start, end - start), std::clamp(lead, start, end) - start};
  }

  void prepend(std::string_view prefix) {
    text.insert(0, prefix);
    if (lead > 0) lead += prefix.size();
  }

  // write(code, out) appends what stands for a character.
  template <class Write> void rewrite(Write write) {
    fragment result;
    result.text.reserve(text.size());
    for_each_character(text, [&](character c) {
      write(c.code, result.text);
      if (c.start < lead) result.lead = result.text.size();
    });
    *this = std::move(result);
  }

  template <class Test> void remove_if(Test test) {
    rewrite([&](char32_t c, std::string& out) {
      if (!test(c)) out += utf8_of(c);
    });
  }
};

}  // namespace weft::detail::tokenizing
