// Reads a JSON object that gives each token its id.
#pragma once

#include <cstdint>
#include <string>
#include <weft/tokenizers/detail/json_field.hpp>
#include <weft/tokenizers/detail/vocabulary.hpp>

namespace weft::detail::tokenizing {

inline vocabulary read_tokens(const json_field& field) {
  // Real files have few gaps. The limit keeps one damaged id from taking gigabytes.
  const std::uint64_t limit = 2 * field.members().size() + 1024;
  vocabulary tokens;
  for (const auto& [token, number] : field.members()) {
    if (!number.is_number_unsigned() || tokens.token(number.get<std::int64_t>()) != nullptr)
      field.from().fail("the token " + in_quotes(token) + " needs a number of its own");
    const auto id = number.get<std::uint64_t>();
    if (id >= limit) {
      field.from().fail("the token " + in_quotes(token) + " has the id " + std::to_string(id) +
                        ", which is out of range for " + std::to_string(field.members().size()) + " tokens");
    }
    tokens.add(token, static_cast<std::int32_t>(id));
  }
  return tokens;
}

}  // namespace weft::detail::tokenizing
