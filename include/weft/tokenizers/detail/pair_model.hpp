// Byte-pair encoding: a word starts as single characters, and neighbours merge in the order of a list.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>
#include <weft/tokenizers/detail/byte_spelling.hpp>
#include <weft/tokenizers/detail/vocabulary.hpp>

namespace weft::detail::tokenizing {

struct pair_options {
  std::optional<std::string> unknown{};  // without it, a character that has no token is dropped
  std::string prefix{}, suffix{};        // of each piece but a word's first, and of its last
  bool fuses_unknown = false, falls_back_to_bytes = false, tries_whole_word = false;
};

class pair_model {
 public:
  explicit pair_model(pair_options options = {}) : options_(std::move(options)) {}

  // It ranks after those before it. Gives the merged token's id, or nothing if one of the three tokens is missing.
  std::optional<std::int32_t> add_merge(std::string_view first, std::string_view second, const vocabulary& tokens) {
    if (!second.starts_with(options_.prefix)) return std::nullopt;
    const auto left = tokens.find(first), right = tokens.find(second);
    const auto both = tokens.find(std::string(first).append(second.substr(options_.prefix.size())));
    if (!left || !right || !both) return std::nullopt;
    merges_[key_of(*left, *right)] = {.rank = ranks_++, .result = *both};
    return both;
  }

  // The two tokens have a space between them.
  std::optional<std::int32_t> add_merge(std::string_view line, const vocabulary& tokens) {
    const std::size_t space = line.find(' ');
    if (space == std::string_view::npos || space != line.rfind(' ')) return std::nullopt;
    return add_merge(line.substr(0, space), line.substr(space + 1), tokens);
  }

  void encode(std::string_view word, const vocabulary& tokens, const origin& from, id_list& ids) const {
    if (const auto whole = options_.tries_whole_word ? tokens.find(word) : std::nullopt) return ids.push_back(*whole);
    std::vector<piece> pieces = characters_of(word, tokens, from);
    merge_all(pieces);
    for (const piece& survivor : pieces) {
      if (survivor.id >= 0) ids.push_back(survivor.id);
    }
  }

 private:
  struct merge {
    std::int32_t rank, result;
  };

  struct piece {
    std::int32_t id;  // -1 once it is part of the one before
    std::ptrdiff_t before, after;
  };

  static std::uint64_t key_of(std::int32_t left, std::int32_t right) {
    return std::uint64_t{static_cast<std::uint32_t>(left)} << 32U | static_cast<std::uint32_t>(right);
  }

  // Empty if a byte has no token.
  static id_list bytes_of(std::string_view spelling, const vocabulary& tokens) {
    id_list ids;
    for (const unsigned char byte : spelling) {
      const auto id = tokens.find(fallback_token(byte));
      if (!id) return {};
      ids.push_back(*id);
    }
    return ids;
  }

  [[nodiscard]] std::vector<piece> characters_of(std::string_view word, const vocabulary& tokens,
                                                 const origin& from) const {
    std::vector<piece> pieces;
    pieces.reserve(word.size());
    const auto add = [&](std::int32_t id) { pieces.push_back({id, std::ssize(pieces) - 1, std::ssize(pieces) + 1}); };
    // As in Hugging Face's library, an unknown token is written after any fallback bytes that follow it.
    bool owes_unknown = false;
    const auto add_unknown = [&] {
      if (std::exchange(owes_unknown, false)) add(tokens.id(*options_.unknown, from));
    };
    std::string spelling;
    for_each_character(word, [&](character c) {
      spelling.clear();
      if (c.start > 0) spelling += options_.prefix;
      spelling += word.substr(c.start, c.end - c.start);
      if (c.end == word.size()) spelling += options_.suffix;
      if (const auto id = tokens.find(spelling)) {
        add_unknown();
        return add(*id);
      }
      const id_list bytes = options_.falls_back_to_bytes ? bytes_of(spelling, tokens) : id_list{};
      for (const std::int32_t id : bytes) add(id);
      if (!bytes.empty() || !options_.unknown) return;
      if (!options_.fuses_unknown) add_unknown();
      owes_unknown = true;
    });
    add_unknown();
    return pieces;
  }

  // Applies the merge of the lowest rank first, and of those the leftmost. A queue keeps a long word from taking
  // quadratic time.
  void merge_all(std::vector<piece>& pieces) const {
    const auto merge_at = [&](std::ptrdiff_t at) -> const merge* {
      if (at < 0 || pieces[at].id < 0 || pieces[at].after == std::ssize(pieces)) return nullptr;
      const auto entry = merges_.find(key_of(pieces[at].id, pieces[pieces[at].after].id));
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
  }

  pair_options options_;
  std::unordered_map<std::uint64_t, merge> merges_;
  std::int32_t ranks_ = 0;
};

}  // namespace weft::detail::tokenizing
