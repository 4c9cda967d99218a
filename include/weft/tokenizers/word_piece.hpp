/// @file
/// BERT's WordPiece tokenizer.
#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <weft/tokenizers/detail/vocabulary.hpp>

namespace weft {
namespace detail {

// The blocks that BERT treats as Chinese. It leaves Hangul and kana in words.
inline bool is_ideograph(char32_t c) {
  constexpr std::pair<char32_t, char32_t> blocks[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                                      {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                                      {0x2F800, 0x2FA1F}};
  return std::any_of(std::begin(blocks), std::end(blocks),
                     [c](auto block) { return c >= block.first && c <= block.second; });
}

// All of ASCII's symbols count.
inline bool is_punctuation(char32_t c) {
  return has_category(c, UTF8PROC_CATEGORY_PC, c < 128 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

inline bool is_invisible(char32_t c) {
  return c == 0xFFFD ||
         (c != '\t' && c != '\n' && c != '\r' && has_category(c, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO));
}

// In lower case and without accents.
inline std::u32string folded(char32_t c) {
  utf8proc_int32_t parts[8];
  const auto count =
      utf8proc_decompose_char(static_cast<utf8proc_int32_t>(c), parts, std::ssize(parts), UTF8PROC_DECOMPOSE, nullptr);
  std::u32string result;
  for (utf8proc_ssize_t i = 0; i < std::min(count, std::ssize(parts)); ++i) {
    if (utf8proc_category(parts[i]) != UTF8PROC_CATEGORY_MN)
      result += static_cast<char32_t>(utf8proc_tolower(parts[i]));
  }
  return result;
}

}  // namespace detail

namespace tokenizers {

/// The options of `word_piece`.
struct word_piece_options {
  bool lower_case = true;  ///< Puts the text in lower case and removes its accents, for an uncased model.
};

/// BERT's tokenizer.
/// Its vocabulary has `size()`; `token(id)` and `id(token)`, which throw `weft::error` for what it lacks; and
/// `find(token)`, which gives a `std::optional` id.
class word_piece : public detail::vocabulary {
 public:
  /// Reads a vocabulary.
  /// @param path a `vocab.txt`, with a token on each line
  /// @param options whether the model is uncased
  /// @throws weft::error if the file is missing, is not UTF-8, or lacks `[UNK]`
  explicit word_piece(const std::filesystem::path& path, word_piece_options options = {})
      : word_piece(detail::read_vocabulary(path, "word_piece").bytes(), path.string(), options) {}

  /// Takes the contents of `vocab.txt`.
  static word_piece parse(std::string_view contents, word_piece_options options = {}) {
    return {contents, {}, options};
  }

  /// Splits a text into tokens. `[MASK]` and the other special tokens stay whole. `[CLS]` and `[SEP]` are not added.
  /// @param text UTF-8
  /// @return the ids of its tokens
  /// @throws weft::error if the text is not UTF-8
  [[nodiscard]] std::vector<std::int32_t> encode(std::string_view text) const {
    return ids_of(text, [this](const std::u32string& characters, std::vector<std::int32_t>& ids) {
      std::u32string word;
      for (const char32_t written : characters) {
        if (detail::is_invisible(written)) continue;
        for (const char32_t c : options_.lower_case ? detail::folded(written) : std::u32string{written}) {
          const bool stands_alone = detail::is_ideograph(written) || detail::is_punctuation(c);
          if (stands_alone || detail::is_white_space(c)) {
            add_pieces(std::exchange(word, {}), ids);
            if (stands_alone) add_pieces({&c, 1}, ids);
          } else {
            word += c;
          }
        }
      }
      add_pieces(word, ids);
    });
  }

  /// Joins tokens into words, with spaces between them.
  /// @param ids a range of integers
  /// @throws weft::error if one is outside the vocabulary
  template <detail::id_range Ids> [[nodiscard]] std::string decode(const Ids& ids) const {
    std::string text;
    for (const auto token_id : ids) {
      const std::string& piece = token(token_id);
      text += text.empty() ? piece : piece.starts_with("##") ? piece.substr(2) : ' ' + piece;
    }
    return text;
  }

 private:
  word_piece(std::string_view contents, std::string name, word_piece_options options)
      : vocabulary({"word_piece", std::move(name)}), options_(options) {
    detail::for_each_line(detail::vocabulary_text(contents, from_),
                          [this](std::string_view line, int) { add(std::string(line)); });
    unknown_ = id("[UNK]");
    add_special({"[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"});
  }

  // The longest piece first. A word that cannot be spelled, or has more than 100 characters, is unknown as a whole.
  void add_pieces(std::u32string_view word, std::vector<std::int32_t>& ids) const {
    if (word.size() > 100) return ids.push_back(unknown_);
    const std::size_t before = ids.size();
    for (std::size_t length = word.size(); !word.empty();) {
      if (const auto piece = find((ids.size() > before ? "##" : "") + detail::utf8_of(word.substr(0, length)))) {
        ids.push_back(*piece);
        word.remove_prefix(length);
        length = word.size();
      } else if (--length == 0) {
        ids.resize(before);
        return ids.push_back(unknown_);
      }
    }
  }

  word_piece_options options_;
  std::int32_t unknown_ = 0;
};

}  // namespace tokenizers
}  // namespace weft
