/// @file
/// GPT-2's tokenizer, from a `vocab.json` and a `merges.txt`.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/tokenizers/tokenizer.hpp>

namespace weft {
namespace detail::tokenizing {

// The two files say neither which tokens are special nor how words are split, so any sign of another model is refused.
inline void require_gpt2_tokens(const vocabulary& tokens, const std::vector<bool>& is_merged, const origin& from) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_sign = [](char c) { return c > ' ' && c != '\'' && is_punctuation(static_cast<unsigned char>(c)); };
  for (std::int32_t id = 0; id < tokens.size(); ++id) {
    if (tokens.token(id) == nullptr) from.fail("no token has the number " + std::to_string(id));
    const std::string& token = *tokens.token(id);
    const std::string bytes = spelled_bytes(token);
    if (bytes.size() == 1 || token == "<|endoftext|>") continue;
    const bool merged = is_merged[static_cast<std::size_t>(id)];
    if (merged && (token.empty() || !is_sign(token.front()) || !is_letter(token.back()))) continue;
    from.fail("its token " + in_quotes(token) + (merged ? " spans two of GPT-2's words" : " comes from no merge") +
              "; read the model's tokenizer.json with tokenizers::tokenizer");
  }
  for (const char32_t spelling : byte_spellings) (void)tokens.id(utf8_of(spelling), from);
}

inline pipeline gpt2_pipeline(std::string_view json, const origin& from, std::string_view merges,
                              const origin& merges_from) {
  pipeline steps(from);
  steps.model_tokens = read_tokens({parse_object(json, from), from});
  const vocabulary& tokens = steps.model_tokens;
  pair_model pairs;
  std::vector<bool> is_merged(static_cast<std::size_t>(tokens.size()));
  for_each_line(vocabulary_text(merges, merges_from), [&](std::string_view line, std::int32_t number) {
    if (line.empty() || line.starts_with("#version")) return;
    const auto result = pairs.add_merge(line, tokens);
    if (!result) {
      merges_from.fail("line " + std::to_string(number + 1) + ", " + in_quotes(line) +
                       ", is not a merge of two tokens into a third");
    }
    is_merged[static_cast<std::size_t>(*result)] = true;
  });
  require_gpt2_tokens(tokens, is_merged, from);

  add_byte_level_steps(steps.pre_tokenizers, false, true, from);
  steps.model = std::move(pairs);
  if (const auto id = tokens.find("<|endoftext|>")) steps.add_token("<|endoftext|>", {.id = *id});
  steps.decoders = {byte_level_decoder(false)};
  return steps;
}

}  // namespace detail::tokenizing

namespace tokenizers {

/// GPT-2's tokenizer, for a model without a `tokenizer.json`.
/// Its `decode` gives the tokens' bytes even where they are not UTF-8.
class byte_pairs : public tokenizer {
 public:
  /// Reads the tokenizer's two files.
  /// @param tokens a `vocab.json`
  /// @param merges a `merges.txt`
  /// @throws weft::error if one is missing or corrupt, a byte has no token, or a token shows that the model has other
  /// special tokens or other words than GPT-2
  byte_pairs(const std::filesystem::path& tokens, const std::filesystem::path& merges)
      : byte_pairs(detail::tokenizing::read_vocabulary(tokens, "byte_pairs").bytes(), tokens.string(),
                   detail::tokenizing::read_vocabulary(merges, "byte_pairs").bytes(), merges.string()) {}

  /// Takes the contents of `vocab.json` and `merges.txt`.
  static byte_pairs parse(std::string_view tokens, std::string_view merges) { return {tokens, {}, merges, {}}; }

 private:
  byte_pairs(std::string_view tokens, const std::string& name, std::string_view merges, const std::string& merges_name)
      : tokenizer(
            detail::tokenizing::gpt2_pipeline(tokens, {"byte_pairs", name}, merges, {"byte_pairs", merges_name})) {}
};

}  // namespace tokenizers
}  // namespace weft
