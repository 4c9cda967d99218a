// WordPiece: a word is spelled from the left, with the longest piece each time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <weft/tokenizers/detail/characters.hpp>
#include <weft/tokenizers/detail/vocabulary.hpp>

namespace weft::detail::tokenizing {

struct piece_model {
  std::string unknown = "[UNK]";
  std::string prefix = "##";  // of each piece but a word's first
  std::int64_t max_characters = 100;

  // A word that is too long, or cannot be spelled, is unknown as a whole.
  void encode(std::string_view word, const vocabulary& tokens, const origin& from, id_list& ids) const {
    const std::size_t before = ids.size();
    const auto characters = std::count_if(word.begin(), word.end(), [](char byte) { return !is_continuation(byte); });
    if (characters <= max_characters && spell(word, tokens, ids)) return;
    ids.resize(before);
    ids.push_back(tokens.id(unknown, from));
  }

 private:
  bool spell(std::string_view word, const vocabulary& tokens, id_list& ids) const {
    for (std::string_view mark; !word.empty(); mark = prefix) {
      std::string piece = std::string(mark).append(word.substr(0, tokens.longest()));
      std::optional<std::int32_t> id;
      for (; piece.size() > mark.size(); piece.pop_back()) {
        id = tokens.find(piece);  // no token ends inside a character
        if (id) break;
      }
      if (!id) return false;
      ids.push_back(*id);
      word.remove_prefix(piece.size() - mark.size());
    }
    return true;
  }
};

}  // namespace weft::detail::tokenizing
