// All the steps of a tokenizer, in the order in which a text goes through them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>
#include <weft/tokenizers/detail/added_tokens.hpp>
#include <weft/tokenizers/detail/decoders.hpp>
#include <weft/tokenizers/detail/normalizers.hpp>
#include <weft/tokenizers/detail/pair_model.hpp>
#include <weft/tokenizers/detail/piece_model.hpp>
#include <weft/tokenizers/detail/pre_tokenizers.hpp>

namespace weft::detail::tokenizing {

// The ids that a model expects around a text.
struct text_template {
  id_list before, after;
};

class pipeline {
 public:
  explicit pipeline(origin source) : from(std::move(source)) {}

  origin from;
  std::vector<normalizer> normalizers;
  std::vector<pre_tokenizer> pre_tokenizers;
  vocabulary model_tokens;
  std::variant<piece_model, pair_model> model;
  text_template frame;
  std::vector<decoder> decoders;

  // After the normalizers and the model's tokens are set, and once for each content.
  void add_token(const std::string& content, const added_token& token) {
    fragment spelling{content};
    if (token.normalized) normalize(spelling);
    if (spelling.text.empty()) from.fail("the normalizer leaves nothing of the added token " + in_quotes(content));
    (token.normalized ? normalized_finder_ : raw_finder_).add(spelling.text, token);
    added_tokens_.add(content, token.id);
    added_[token.id] = {std::move(spelling.text), token.special};
  }

  [[nodiscard]] std::int32_t size() const { return std::max(model_tokens.size(), added_tokens_.size()); }

  [[nodiscard]] std::optional<std::int32_t> find(std::string_view token) const {
    const auto id = added_tokens_.find(token);
    return id ? id : model_tokens.find(token);
  }

  [[nodiscard]] bool has(std::int64_t id) const { return added_tokens_.token(id) || model_tokens.token(id); }

  [[nodiscard]] const std::string& token(std::int64_t id) const {
    if (!has(id)) from.fail("it has no token " + std::to_string(id) + ", among " + std::to_string(size()));
    return added_tokens_.token(id) ? *added_tokens_.token(id) : *model_tokens.token(id);
  }

  [[nodiscard]] id_list encode(std::string_view text, bool finds_special) const {
    require_utf8(text, {from.operation, {}});
    id_list ids;
    const fragment whole{std::string(text), text.empty() ? 0 : character_at(text, 0).end};
    raw_finder_.split(whole, finds_special, ids, [&](fragment raw) {
      normalize(raw);
      normalized_finder_.split(raw, finds_special, ids, [&](fragment part) { encode_plain(std::move(part), ids); });
    });
    return ids;
  }

  // Appends what the decoders take for an id.
  void spell(std::int64_t id, bool skips_special, token_list& batch) const {
    const std::string& written = token(id);
    const auto entry = added_.find(static_cast<std::int32_t>(id));
    if (entry == added_.end()) return batch.push_back(written);
    if (!skips_special || !entry->second.special) batch.push_back(entry->second.spelling);
  }

 private:
  struct added_entry {
    std::string spelling;
    bool special;
  };

  void normalize(fragment& part) const {
    for (const normalizer& step : normalizers) step(part);
  }

  void encode_plain(fragment part, id_list& ids) const {
    std::vector<fragment> words;
    words.push_back(std::move(part));
    for (const pre_tokenizer& step : pre_tokenizers) {
      for (fragment& word : std::exchange(words, {})) step(std::move(word), words);
    }
    for (const fragment& word : words)
      std::visit([&](const auto& kind) { kind.encode(word.text, model_tokens, from, ids); }, model);
  }

  vocabulary added_tokens_;
  std::unordered_map<std::int32_t, added_entry> added_;
  added_token_finder raw_finder_, normalized_finder_;
};

}  // namespace weft::detail::tokenizing
