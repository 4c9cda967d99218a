// The steps that split a text into words. No token crosses the end of a word.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>
#include <weft/tokenizers/detail/byte_spelling.hpp>
#include <weft/tokenizers/detail/fragment.hpp>
#include <weft/tokenizers/detail/pattern.hpp>

namespace weft::detail::tokenizing {

// Appends the words of a fragment. Neither it nor any of them is empty.
using pre_tokenizer = std::function<void(fragment, std::vector<fragment>&)>;

// What becomes of a delimiter.
enum class delimiters : std::uint8_t { removed, isolated, merged_with_previous, merged_with_next, contiguous };

// If `inverted`, the delimiters are what lies between the matches.
inline void split(const fragment& part, const std::vector<byte_range>& matches, delimiters rule, bool inverted,
                  std::vector<fragment>& words) {
  std::size_t start = 0, end = 0;  // of the word that may still grow
  std::optional<bool> after_delimiter;
  const auto end_word = [&] {
    if (end > start) words.push_back(part.slice(start, end));
    start = end;
  };
  const auto take_until = [&](std::size_t stop, bool is_delimiter) {
    const bool joins = (rule == delimiters::merged_with_previous && is_delimiter && after_delimiter == false) ||
                       (rule == delimiters::merged_with_next && !is_delimiter && after_delimiter == true) ||
                       (rule == delimiters::contiguous && after_delimiter == is_delimiter);
    if (!joins) end_word();
    end = stop;
    if (rule == delimiters::removed && is_delimiter) start = end;
    after_delimiter = is_delimiter;
  };
  for (const byte_range match : matches) {
    if (match.start > end) take_until(match.start, inverted);
    take_until(match.end, !inverted);
  }
  if (end < part.text.size()) take_until(part.text.size(), inverted);
  end_word();
}

inline pre_tokenizer split_at_pattern(pattern wanted, delimiters rule, bool inverted) {
  return [=, wanted = std::move(wanted)](const fragment& part, std::vector<fragment>& words) {
    split(part, wanted.matches_in(part.text), rule, inverted, words);
  };
}

// Each character that passes the test is a delimiter.
template <class Test> pre_tokenizer split_at_characters(Test test, delimiters rule) {
  return [=](const fragment& part, std::vector<fragment>& words) {
    std::vector<byte_range> matches;
    for_each_character(part.text, [&](character c) {
      if (test(c.code)) matches.push_back({c.start, c.end});
    });
    split(part, matches, rule, false, words);
  };
}

inline pre_tokenizer split_at_character(char32_t delimiter, delimiters rule) {
  return split_at_characters([delimiter](char32_t c) { return c == delimiter; }, rule);
}

// A step that changes each word, and splits none.
template <class Edit> pre_tokenizer editing(Edit edit) {
  return [edit](fragment part, std::vector<fragment>& words) {
    edit(part);
    words.push_back(std::move(part));
  };
}

inline void add_bert_steps(std::vector<pre_tokenizer>& steps) {
  steps.push_back(split_at_characters(is_white_space, delimiters::removed));
  steps.push_back(split_at_characters(is_punctuation, delimiters::isolated));
}

inline void add_byte_level_steps(std::vector<pre_tokenizer>& steps, bool adds_space, bool splits, const origin& from) {
  constexpr const char* gpt2_word = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
  if (adds_space) {
    steps.push_back(editing([](fragment& part) {
      if (!part.text.starts_with(' ')) part.prepend(" ");
    }));
  }
  if (splits) steps.push_back(split_at_pattern({gpt2_word, pattern::syntax::regex, from}, delimiters::isolated, false));
  steps.push_back(editing(spell_bytes));
}

// Which fragments get a space before them: `first` is the one at the start of the input.
enum class prepending : std::uint8_t { always, first, never };

// Writes each space as `mark`.
inline pre_tokenizer metaspace(char32_t mark, prepending scheme) {
  return editing([=, spelling = utf8_of(mark)](fragment& part) {
    part.rewrite([&](char32_t c, std::string& out) { out += utf8_of(c == ' ' ? mark : c); });
    const bool is_due = scheme == prepending::always || (scheme == prepending::first && part.lead > 0);
    if (is_due && !part.text.starts_with(spelling)) part.prepend(spelling);
  });
}

}  // namespace weft::detail::tokenizing
