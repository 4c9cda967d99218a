// Tokens and their ids.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>
#include <weft/files/detail/origin.hpp>

namespace weft::detail::tokenizing {

using id_list = std::vector<std::int32_t>;

// The ids may have gaps.
class vocabulary {
 public:
  // A token that comes twice is found by its later id.
  void add(const std::string& token, std::int32_t id) {
    tokens_.resize(static_cast<std::size_t>(std::max(size(), id + 1)));
    tokens_[static_cast<std::size_t>(id)] = token;
    ids_[token] = id;
    longest_ = std::max(longest_, token.size());
  }

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(tokens_.size()); }
  [[nodiscard]] std::int32_t count() const { return static_cast<std::int32_t>(ids_.size()); }
  [[nodiscard]] std::size_t longest() const { return longest_; }  // in bytes

  [[nodiscard]] std::optional<std::int32_t> find(std::string_view token) const {
    const auto entry = ids_.find(token);
    return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
  }

  [[nodiscard]] std::int32_t id(std::string_view token, const origin& from) const {
    if (const auto entry = find(token)) return *entry;
    from.fail("it has no token " + in_quotes(token));
  }

  // Null if no token has the id.
  [[nodiscard]] const std::string* token(std::int64_t id) const {
    if (id < 0 || id >= size()) return nullptr;
    const std::optional<std::string>& entry = tokens_[static_cast<std::size_t>(id)];
    return entry ? &*entry : nullptr;
  }

 private:
  struct view_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::vector<std::optional<std::string>> tokens_;
  std::unordered_map<std::string, std::int32_t, view_hash, std::equal_to<>> ids_;
  std::size_t longest_ = 0;
};

}  // namespace weft::detail::tokenizing
