/// @file
/// The tokenizer that a `tokenizer.json` describes.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/tokenizers/detail/read_pipeline.hpp>

namespace weft {
namespace detail {

template <class R>
concept id_range = std::ranges::input_range<const R> && std::integral<std::ranges::range_value_t<const R>>;

}  // namespace detail

namespace tokenizers {

/// The options of `tokenizer::encode`.
struct encode_options {
  bool split_special_tokens = false;  ///< Takes special tokens in the text as plain text, as a user's words need.
};

/// The options of `tokenizer::decode` and `decode_stream`.
struct decode_options {
  bool skip_special_tokens = false;  ///< Leaves out the tokens that the file marks as special.
};

/// Turns text into the ids that Hugging Face's library gives, and back.
/// It never changes, so threads may share one, and a copy is cheap.
class tokenizer {
 public:
  /// Reads a tokenizer. The file's truncation and padding are not applied.
  /// @param path a `tokenizer.json` whose model is BPE or WordPiece
  /// @throws weft::error if the file is missing or corrupt, or has a step that is not supported, which it names
  explicit tokenizer(const std::filesystem::path& path)
      : tokenizer(detail::tokenizing::read_pipeline(detail::tokenizing::read_vocabulary(path, "tokenizer").bytes(),
                                                    {"tokenizer", path.string()})) {}

  /// Takes the contents of `tokenizer.json`.
  static tokenizer parse(std::string_view contents) {
    return tokenizer(detail::tokenizing::read_pipeline(contents, {"tokenizer", {}}));
  }

  /// Splits a text into tokens, without the template's. A special token that is written in the text becomes its id.
  /// @param text UTF-8
  /// @param options whether special tokens are plain text instead
  /// @return the ids of its tokens
  /// @throws weft::error if the text is not UTF-8, or needs an unknown token that the vocabulary lacks
  [[nodiscard]] std::vector<std::int32_t> encode(std::string_view text, encode_options options = {}) const {
    return steps_->encode(text, !options.split_special_tokens);
  }

  /// Puts the template's tokens around one text, such as BERT's `[CLS]` and `[SEP]`, or Llama's first token.
  /// @param ids what `encode` gave
  /// @return what transformers gives with `add_special_tokens`
  [[nodiscard]] std::vector<std::int32_t> with_template(std::vector<std::int32_t> ids) const {
    ids.insert(ids.begin(), steps_->frame.before.begin(), steps_->frame.before.end());
    ids.insert(ids.end(), steps_->frame.after.begin(), steps_->frame.after.end());
    return ids;
  }

  /// Joins tokens into text. Bytes that are not UTF-8 become U+FFFD; to decode a token at a time, use `decode_stream`.
  /// @param ids a range of integers
  /// @param options whether special tokens are left out
  /// @throws weft::error if an id has no token
  template <detail::id_range Ids = std::vector<std::int32_t>>
  [[nodiscard]] std::string decode(const Ids& ids, decode_options options = {}) const {
    detail::tokenizing::token_list tokens;
    for (const auto token_id : ids)
      steps_->spell(static_cast<std::int64_t>(token_id), options.skip_special_tokens, tokens);
    std::vector<detail::tokenizing::decoder> decoders = steps_->decoders;
    return detail::tokenizing::decode_batch(decoders, std::move(tokens), true);
  }

  /// One more than the greatest id, with the added tokens.
  [[nodiscard]] std::int32_t size() const { return steps_->size(); }

  /// A token's id, if it has one.
  /// @param token as the vocabulary spells it
  [[nodiscard]] std::optional<std::int32_t> find(std::string_view token) const { return steps_->find(token); }

  /// A token's id.
  /// @param token as the vocabulary spells it
  /// @throws weft::error if it has none
  [[nodiscard]] std::int32_t id(std::string_view token) const {
    if (const auto entry = find(token)) return *entry;
    steps_->from.fail("it has no token " + detail::in_quotes(token));
  }

  /// A token, as the vocabulary spells it.
  /// @param id from 0 to below `size()`
  /// @throws weft::error if the id has no token
  [[nodiscard]] const std::string& token(std::int64_t id) const { return steps_->token(id); }

 private:
  friend class byte_pairs;
  friend class decode_stream;
  friend class word_piece;

  explicit tokenizer(detail::tokenizing::pipeline steps)
      : steps_(std::make_shared<const detail::tokenizing::pipeline>(std::move(steps))) {}

  std::shared_ptr<const detail::tokenizing::pipeline> steps_;
};

}  // namespace tokenizers
}  // namespace weft
