// Finds the tokens that are matched in the text as they are written, and never reach the model.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/tokenizers/detail/fragment.hpp>
#include <weft/tokenizers/detail/vocabulary.hpp>

namespace weft::detail::tokenizing {

struct added_token {
  std::int32_t id = 0;
  bool special = true;
  bool normalized = false;                         // it is sought in the normalized text
  bool single_word = false;                        // it does not match beside a letter or a digit
  bool strips_left = false, strips_right = false;  // it takes the white space on that side with it
};

// A trie of their bytes.
class added_token_finder {
 public:
  // The spelling is not empty. Of two tokens with the same, the special one is found, or else the earlier.
  void add(std::string_view spelling, const added_token& token) {
    first_bytes_.set(static_cast<unsigned char>(spelling[0]));
    std::size_t node = 0;
    for (const char byte : spelling) {
      node = children_.try_emplace({node, byte}, ends_.size()).first->second;
      if (node == ends_.size()) ends_.emplace_back();
    }
    const auto rank = [](const added_token& t) { return std::pair(!t.special, t.id); };
    if (!ends_[node] || rank(token) < rank(*ends_[node])) ends_[node] = token;
  }

  // Appends the id of each token, the leftmost and then the longest, and calls encode(fragment) for the text between.
  template <class Encode> void split(const fragment& part, bool finds_special, id_list& ids, Encode encode) const {
    const std::string_view text = part.text;
    std::size_t done = 0, end_of_space = 0;
    for (std::size_t at = 0; at < text.size();) {
      const auto [token, length] = longest_at(text.substr(at));
      const std::size_t start = at;
      at += std::max<std::size_t>(length, 1);
      if (token == nullptr || (token->special && !finds_special)) continue;
      if (token->single_word && touches_word(text, start, at)) continue;
      const std::size_t stop = token->strips_left ? start_of_run(text, start, done, is_white_space) : start;
      if (stop > done) encode(part.slice(done, stop));
      if (token->strips_right) end_of_space = end_of_run(text, std::max(at, end_of_space), is_white_space);
      const std::size_t end = token->strips_right ? end_of_space : at;
      if (!token->strips_left || end > done) ids.push_back(token->id);  // or the token before has taken all of it
      done = end;
    }
    if (done < text.size()) encode(part.slice(done, text.size()));
  }

 private:
  static bool touches_word(std::string_view text, std::size_t start, std::size_t end) {
    return (start > 0 && is_word_character(character_before(text, start).code)) ||
           (end < text.size() && is_word_character(character_at(text, end).code));
  }

  [[nodiscard]] std::pair<const added_token*, std::size_t> longest_at(std::string_view text) const {
    std::pair<const added_token*, std::size_t> longest{nullptr, 0};
    if (!first_bytes_[static_cast<unsigned char>(text[0])]) return longest;
    for (std::size_t length = 0, node = 0; length < text.size();) {
      const auto child = children_.find({node, text[length++]});
      if (child == children_.end()) break;
      node = child->second;
      if (ends_[node]) longest = {&*ends_[node], length};
    }
    return longest;
  }

  std::bitset<256> first_bytes_;
  std::map<std::pair<std::size_t, char>, std::size_t> children_;
  std::vector<std::optional<added_token>> ends_{std::nullopt};  // for each node, from the root on
};

}  // namespace weft::detail::tokenizing
