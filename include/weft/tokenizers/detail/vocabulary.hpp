// The tokens and their ids, which both tokenizers share.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>
#include <weft/tokenizers/detail/characters.hpp>

namespace weft::detail {

template <class R>
concept id_range = std::ranges::input_range<const R> && std::integral<std::ranges::range_value_t<const R>>;

class vocabulary {
 public:
  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(tokens_.size()); }

  [[nodiscard]] std::optional<std::int32_t> find(const std::string& token) const {
    const auto entry = ids_.find(token);
    return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
  }

  [[nodiscard]] std::int32_t id(const std::string& token) const {
    if (const auto entry = find(token)) return *entry;
    from_.fail("it has no token " + in_quotes(token));
  }

  [[nodiscard]] const std::string& token(std::int64_t id) const {
    if (id < 0 || id >= size())
      from_.fail("it has no token " + std::to_string(id) + ", among " + std::to_string(size()));
    return tokens_[static_cast<std::size_t>(id)];
  }

 protected:
  explicit vocabulary(origin from) : from_(std::move(from)) {}

  void add(std::string token) {
    ids_[token] = size();
    tokens_.push_back(std::move(token));
  }

  // Special tokens are never split. One that the vocabulary lacks is ignored.
  void add_special(std::initializer_list<const char*> tokens) {
    for (const char* token : tokens) {
      if (find(token)) special_.emplace_back(token);
    }
  }

  // encode(characters, ids) is for the text between the special tokens.
  template <class Encode> [[nodiscard]] std::vector<std::int32_t> ids_of(std::string_view text, Encode encode) const {
    const origin text_origin{from_.operation, {}};
    require_utf8(text, text_origin);
    std::vector<std::int32_t> ids;
    std::size_t start = 0;
    for (std::size_t at = 0; at < text.size();) {
      const auto special = std::find_if(special_.begin(), special_.end(), [&](const std::string& candidate) {
        return text.substr(at).starts_with(candidate);
      });
      if (special == special_.end()) {
        ++at;
        continue;
      }
      encode(characters_of(text.substr(start, at - start), text_origin), ids);
      ids.push_back(id(*special));
      start = at += special->size();
    }
    encode(characters_of(text.substr(start), text_origin), ids);
    return ids;
  }

  origin from_;

 private:
  std::vector<std::string> tokens_, special_;
  std::unordered_map<std::string, std::int32_t> ids_;
};

}  // namespace weft::detail
