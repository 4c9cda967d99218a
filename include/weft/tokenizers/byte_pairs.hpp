/// @file
/// GPT-2's byte-level byte-pair encoding.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <queue>
#include <string>
#include <vector>
#include <weft/files/detail/json.hpp>
#include <weft/tokenizers/detail/vocabulary.hpp>

namespace weft {
namespace detail {

// GPT-2's files spell each byte as a visible character: as itself, or as the next free one from 256 on.
inline constexpr auto byte_spellings = [] {
  std::array<char32_t, 256> spellings{};
  for (char32_t byte = 0, next = 256; byte < 256; ++byte)
    spellings[byte] = byte <= ' ' || (byte >= 127 && byte <= 160) || byte == 173 ? next++ : byte;
  return spellings;
}();

// GPT-2's pattern for a word: a contraction; or letters, digits or other signs, with one space before them; or white
// space.
inline std::size_t first_word_length(std::u32string_view text) {
  for (const std::u32string_view ending : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  enum class kind : std::uint8_t { letter, digit, space, other };
  const auto kind_at = [&](std::size_t i) {
    if (has_category(text[i], UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO)) return kind::letter;
    if (has_category(text[i], UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO)) return kind::digit;
    return is_white_space(text[i]) ? kind::space : kind::other;
  };
  std::size_t end = text[0] == ' ' && text.size() > 1 ? 1 : 0;
  const kind word_kind = kind_at(end);
  while (end < text.size() && kind_at(end) == word_kind) ++end;
  return word_kind == kind::space && end > 1 && end < text.size() ? end - 1 : end;
}

}  // namespace detail

namespace tokenizers {

/// GPT-2's tokenizer.
/// Its vocabulary has `size()`; `token(id)` and `id(token)`, which throw `weft::error` for what it lacks; and
/// `find(token)`, which gives a `std::optional` id.
class byte_pairs : public detail::vocabulary {
 public:
  /// Reads the tokenizer's two files.
  /// @param tokens a `vocab.json`
  /// @param merges a `merges.txt`
  /// @throws weft::error if one is missing or corrupt, or a byte has no token
  byte_pairs(const std::filesystem::path& tokens, const std::filesystem::path& merges)
      : byte_pairs(detail::read_vocabulary(tokens, "byte_pairs").bytes(), tokens.string(),
                   detail::read_vocabulary(merges, "byte_pairs").bytes(), merges.string()) {}

  /// Takes the contents of `vocab.json` and `merges.txt`.
  static byte_pairs parse(std::string_view tokens, std::string_view merges) { return {tokens, {}, merges, {}}; }

  /// Splits a text into tokens. `<|endoftext|>` stays whole.
  /// @param text UTF-8
  /// @return the ids of its tokens
  /// @throws weft::error if the text is not UTF-8
  [[nodiscard]] std::vector<std::int32_t> encode(std::string_view text) const {
    return ids_of(text, [this](std::u32string_view rest, std::vector<std::int32_t>& ids) {
      while (!rest.empty()) {
        const std::size_t length = detail::first_word_length(rest);
        add_merged(detail::utf8_of(rest.substr(0, length)), ids);
        rest.remove_prefix(length);
      }
    });
  }

  /// Joins tokens into bytes. A character may lie in several tokens, so a part of a text's ids may give no UTF-8.
  /// @param ids a range of integers
  /// @throws weft::error if one is outside the vocabulary
  template <detail::id_range Ids> [[nodiscard]] std::string decode(const Ids& ids) const {
    std::string text;
    for (const auto token_id : ids) {
      for (const char32_t c : detail::characters_of(token(token_id), from_)) {
        const auto byte =
            std::find(detail::byte_spellings.begin(), detail::byte_spellings.end(), c) - detail::byte_spellings.begin();
        text += byte < 256 ? std::string{static_cast<char>(byte)} : detail::utf8_of({&c, 1});
      }
    }
    return text;
  }

 private:
  struct merge {
    std::int32_t rank, result;
  };

  byte_pairs(std::string_view tokens, std::string name, std::string_view merges, std::string merges_name)
      : vocabulary({"byte_pairs", std::move(name)}) {
    read_tokens(detail::vocabulary_text(tokens, from_));
    const detail::origin from{from_.operation, std::move(merges_name)};
    detail::for_each_line(detail::vocabulary_text(merges, from), [&](std::string_view line, std::int32_t number) {
      if (line.empty() || line.starts_with("#version")) return;
      const std::size_t space = line.find(' ');
      const std::string first(line.substr(0, space)), second(line.substr(std::min(space, line.size() - 1) + 1));
      const auto left = find(first), right = find(second), both = find(first + second);
      if (!left || !right || !both)
        from.fail("line " + std::to_string(number + 1) + ", " + detail::in_quotes(line) +
                  ", is not a merge of two tokens into a third");
      merges_[{*left, *right}] = {.rank = number, .result = *both};
    });
    for (std::size_t byte = 0; byte < 256; ++byte)
      byte_ids_[byte] = id(detail::utf8_of({&detail::byte_spellings[byte], 1}));
    add_special({"<|endoftext|>"});
  }

  void read_tokens(std::string_view json) {
    std::map<std::int64_t, std::string> by_id;
    detail::walk_json(json, from_, [&](const detail::json_path& path, const detail::json_value& value) {
      if (value.kind != detail::json_kind::natural || !by_id.emplace(value.natural, path[0]).second)
        from_.fail("the token " + detail::in_quotes(path[0]) + " needs a number of its own");
    });
    for (auto& [number, spelling] : by_id) {
      if (number != size()) from_.fail("no token has the number " + std::to_string(size()));
      add(std::move(spelling));
    }
  }

  // Applies the merge of the lowest rank first, and of those the leftmost. A queue keeps a long word from taking
  // quadratic time.
  void add_merged(const std::string& word, std::vector<std::int32_t>& ids) const {
    struct piece {
      std::int32_t id;  // -1 once it is part of the one before
      std::ptrdiff_t before, after;
    };
    std::vector<piece> pieces;
    for (const unsigned char byte : word)
      pieces.push_back({.id = byte_ids_[byte], .before = std::ssize(pieces) - 1, .after = std::ssize(pieces) + 1});
    const auto merge_at = [&](std::ptrdiff_t at) -> const merge* {
      if (at < 0 || pieces[at].after == std::ssize(pieces)) return nullptr;
      const auto entry = merges_.find({pieces[at].id, pieces[pieces[at].after].id});
      return entry == merges_.end() ? nullptr : &entry->second;
    };
    using candidate = std::pair<std::int32_t, std::ptrdiff_t>;
    std::priority_queue<candidate, std::vector<candidate>, std::greater<>> candidates;
    const auto consider = [&](std::ptrdiff_t at) {
      if (const merge* rule = merge_at(at)) candidates.emplace(rule->rank, at);
    };
    for (std::ptrdiff_t at = 0; at < std::ssize(pieces); ++at) consider(at);
    while (!candidates.empty()) {
      const auto [rank, at] = candidates.top();
      candidates.pop();
      const merge* const rule = merge_at(at);
      if (rule == nullptr || rule->rank != rank) continue;
      piece &left = pieces[at], &right = pieces[left.after];
      left = {.id = rule->result, .before = left.before, .after = right.after};
      right.id = -1;
      if (left.after < std::ssize(pieces)) pieces[left.after].before = at;
      consider(left.before);
      consider(at);
    }
    for (const piece& survivor : pieces) {
      if (survivor.id >= 0) ids.push_back(survivor.id);
    }
  }

  std::map<std::pair<std::int32_t, std::int32_t>, merge> merges_;
  std::array<std::int32_t, 256> byte_ids_{};
};

}  // namespace tokenizers
}  // namespace weft
