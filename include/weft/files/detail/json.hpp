// Walks a JSON document without building it, so that its depth and length cost no memory.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>
#include <weft/files/detail/origin.hpp>

namespace weft::detail {

// A `natural` is an integer in [0, 2^63). Any other number, and true and false, are `other`.
enum class json_kind : std::uint8_t { object, array, string, natural, null, other };

struct json_value {
  json_kind kind;
  std::string_view text{};  // of a string
  std::int64_t natural = 0;
};

// The keys that lead to a value. An array adds an empty one.
using json_path = std::vector<std::string>;
using json_visitor = std::function<void(const json_path&, const json_value&)>;

// The SAX handler that nlohmann::json calls.
class json_walker {
 public:
  json_walker(const origin& from, const json_visitor& visit) : from_(from), visit_(visit) {}

  bool null() { return emit({json_kind::null}); }
  bool boolean(bool) { return emit({json_kind::other}); }
  bool number_integer(std::int64_t) { return emit({json_kind::other}); }
  bool number_unsigned(std::uint64_t number) {
    return number > INT64_MAX ? emit({json_kind::other})
                              : emit({.kind = json_kind::natural, .natural = static_cast<std::int64_t>(number)});
  }
  bool number_float(double, const std::string&) { return emit({json_kind::other}); }
  bool string(std::string& text) { return emit({json_kind::string, text}); }
  bool binary(nlohmann::json::binary_t&) { return emit({json_kind::other}); }
  bool start_object(std::size_t) { return enter(json_kind::object); }
  bool start_array(std::size_t) { return enter(json_kind::array); }
  bool end_object() { return path_.pop_back(), true; }
  bool end_array() { return end_object(); }
  bool key(std::string& name) { return path_.back() = name, true; }

  bool parse_error(std::size_t, const std::string&, const std::exception& problem) {
    const std::string_view cause = problem.what();
    from_.fail("its JSON is not valid: " + printable(cause.substr(cause.find(' ') + 1)));
  }

 private:
  bool emit(const json_value& value) {
    from_.require(!path_.empty() || value.kind == json_kind::object, "its JSON is not an object");
    if (!path_.empty()) visit_(path_, value);
    return true;
  }

  bool enter(json_kind kind) {
    from_.require(path_.size() < 16, "its JSON is nested more than 16 deep");
    emit({kind});
    path_.emplace_back();
    return true;
  }

  const origin& from_;
  const json_visitor& visit_;
  json_path path_;
};

// Visits all that is inside an object, each container before its members.
inline void walk_json(std::string_view text, const origin& from, const json_visitor& visit) {
  json_walker walker(from, visit);
  nlohmann::json::sax_parse(text.begin(), text.end(), &walker);
}

inline std::string json_string(const std::string& text, const origin& to) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    to.fail("the text " + in_quotes(text) + " is not UTF-8");
  }
}

}  // namespace weft::detail
