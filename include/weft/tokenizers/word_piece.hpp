/// @file
/// BERT's tokenizer, from a `vocab.txt`.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <weft/tokenizers/tokenizer.hpp>

namespace weft {
namespace detail::tokenizing {

// A vocabulary that was trained on cased text has capital letters as tokens. Tokens such as [MASK] say nothing.
inline bool is_uncased(const vocabulary& tokens, const origin& from) {
  const std::string* with_capital = nullptr;
  for (std::int32_t id = 0; id < tokens.size(); ++id) {
    const std::string& token = *tokens.token(id);
    if ((token.starts_with('[') && token.ends_with(']')) || (token.starts_with('<') && token.ends_with('>'))) continue;
    fragment lowered{token};
    put_in_lower_case(lowered);
    if (lowered.text == token) continue;
    if (character_at(token, 0).end == token.size()) return false;
    with_capital = &token;
  }
  if (with_capital != nullptr)
    from.fail("it has " + in_quotes(*with_capital) + " but no single capital letter; say whether it needs lower_case");
  return true;
}

inline pipeline bert_pipeline(std::string_view contents, std::optional<bool> lower_case, const origin& from) {
  pipeline steps(from);
  vocabulary& tokens = steps.model_tokens;
  for_each_line(vocabulary_text(contents, from),
                [&](std::string_view line, std::int32_t number) { tokens.add(std::string(line), number); });
  (void)tokens.id("[UNK]", from);
  if (tokens.find("<mask>"))
    from.fail("its token \"<mask>\" is not BERT's; read the model's tokenizer.json with tokenizers::tokenizer");

  const bool lowers_case = lower_case ? *lower_case : is_uncased(tokens, from);
  steps.normalizers = {bert_normalizer{.strips_accents = lowers_case, .lowers_case = lowers_case}};
  add_bert_steps(steps.pre_tokenizers);
  steps.model = piece_model{};
  for (const char* special : {"[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"}) {
    if (const auto id = tokens.find(special)) steps.add_token(special, {.id = *id});
  }
  if (const auto first = tokens.find("[CLS]"), last = tokens.find("[SEP]"); first && last)
    steps.frame = {.before = {*first}, .after = {*last}};
  steps.decoders = {piece_decoder("##", false)};
  return steps;
}

}  // namespace detail::tokenizing

namespace tokenizers {

/// The options of `word_piece`.
struct word_piece_options {
  /// Puts the text in lower case and removes its accents. By default, it does if the vocabulary has no capitals.
  std::optional<bool> lower_case{};
};

/// BERT's tokenizer, for a model without a `tokenizer.json`. Its `decode` puts a space before punctuation too.
class word_piece : public tokenizer {
 public:
  /// Reads a vocabulary.
  /// @param path a `vocab.txt`, with a token on each line
  /// @param options whether the model is uncased
  /// @throws weft::error if the file is missing, is not UTF-8, lacks `[UNK]`, has another model's mask token, or
  /// leaves open whether it is cased
  explicit word_piece(const std::filesystem::path& path, word_piece_options options = {})
      : word_piece(detail::tokenizing::read_vocabulary(path, "word_piece").bytes(), path.string(), options) {}

  /// Takes the contents of `vocab.txt`.
  static word_piece parse(std::string_view contents, word_piece_options options = {}) {
    return {contents, {}, options};
  }

 private:
  word_piece(std::string_view contents, const std::string& name, word_piece_options options)
      : tokenizer(detail::tokenizing::bert_pipeline(contents, options.lower_case, {"word_piece", name})) {}
};

}  // namespace tokenizers
}  // namespace weft
