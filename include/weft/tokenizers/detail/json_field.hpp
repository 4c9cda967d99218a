// A value in a JSON document, whose errors say where it is.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <weft/tokenizers/detail/vocabulary_file.hpp>

namespace weft::detail::tokenizing {

inline nlohmann::json parse_object(std::string_view bytes, const origin& from) {
  try {
    nlohmann::json document = nlohmann::json::parse(vocabulary_text(bytes, from));
    from.require(document.is_object(), "its JSON is not an object");
    return document;
  } catch (const nlohmann::json::exception& problem) {
    const std::string_view cause = problem.what();
    from.fail("its JSON is not valid: " + printable(cause.substr(cause.find(' ') + 1)));
  }
}

// A member that is missing is null. The document and the origin must outlast it.
class json_field {
 public:
  json_field(const nlohmann::json& document, const origin& from) : value_(&document), from_(&from) {}

  [[nodiscard]] const origin& from() const { return *from_; }
  [[nodiscard]] bool is_null() const { return value_->is_null(); }
  [[nodiscard]] bool is_text() const { return value_->is_string(); }
  [[nodiscard]] bool is_list() const { return value_->is_array(); }

  [[noreturn]] void fail(const std::string& problem) const { from_->fail(printable(path_) + " " + problem); }

  [[noreturn]] void refuse(const std::string& kind) const {
    fail("is " + in_quotes(kind) + ", which is not supported");
  }

  json_field operator[](const std::string& key) const {
    static const nlohmann::json missing;
    require(value_->is_object(), "an object");
    const auto member = value_->find(key);
    return child(member == value_->end() ? missing : *member, path_.empty() ? key : '.' + key);
  }

  [[nodiscard]] std::size_t size() const {
    require(is_list(), "a list");
    return value_->size();
  }

  [[nodiscard]] json_field at(std::size_t index) const {
    if (index >= size()) fail("is too short");
    return child((*value_)[index], '[' + std::to_string(index) + ']');
  }

  template <class Visit> void for_each(Visit visit) const {
    for (std::size_t index = 0; index < size(); ++index) visit(at(index));
  }

  [[nodiscard]] const nlohmann::json::object_t& members() const {
    require(value_->is_object(), "an object");
    return value_->get_ref<const nlohmann::json::object_t&>();
  }

  [[nodiscard]] const std::string& text() const {
    require(is_text(), "a string");
    return value_->get_ref<const std::string&>();
  }

  [[nodiscard]] std::string text_or(const char* fallback) const { return is_null() ? fallback : text(); }

  [[nodiscard]] char32_t single_character() const {
    require(!text().empty() && character_at(text(), 0).end == text().size(), "one character");
    return character_at(text(), 0).code;
  }

  [[nodiscard]] bool flag() const {
    require(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }

  [[nodiscard]] bool flag_or(bool fallback) const { return is_null() ? fallback : flag(); }

  [[nodiscard]] std::int64_t natural() const {
    require(value_->is_number_unsigned() && value_->get<std::uint64_t>() <= INT64_MAX, "an integer from 0 up");
    return value_->get<std::int64_t>();
  }

  [[nodiscard]] double number() const {
    require(value_->is_number(), "a number");
    return value_->get<double>();
  }

  // The enumerator whose place its text has among the names.
  template <class Enum> [[nodiscard]] Enum one_of(std::initializer_list<std::string_view> names) const {
    const auto* const name = std::find(names.begin(), names.end(), text());
    if (name == names.end()) refuse(text());
    return static_cast<Enum>(name - names.begin());
  }

 private:
  void require(bool holds, const char* kind) const {
    if (!holds) fail(is_null() ? "is missing" : std::string("must be ") + kind);
  }

  [[nodiscard]] json_field child(const nlohmann::json& value, const std::string& step) const {
    json_field result(value, *from_);
    result.path_ = path_ + step;
    result.depth_ = depth_ + 1;
    from_->require(result.depth_ <= 32, "its JSON is nested more than 32 deep");
    return result;
  }

  const nlohmann::json* value_;
  const origin* from_;
  std::string path_;
  int depth_ = 0;
};

}  // namespace weft::detail::tokenizing
