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

struct json_value {
  enum class is : std::uint8_t { object, array, text, count, null, other } kind;
  std::string_view text{};
  std::int64_t count = 0;  // never negative
};

// The keys that lead to a value. An array adds an empty one.
using json_path = std::vector<std::string>;
using json_visitor = std::function<void(const json_path&, const json_value&)>;

class json_walker {
  using is = json_value::is;

 public:
  json_walker(const origin& from, const json_visitor& visit) : from_(from), visit_(visit) {}

  bool null() { return found({is::null}); }
  bool boolean(bool) { return found({is::other}); }
  bool number_integer(std::int64_t) { return found({is::other}); }
  bool number_unsigned(std::uint64_t n) {
    return found({n > INT64_MAX ? is::other : is::count, {}, static_cast<std::int64_t>(n & INT64_MAX)});
  }
  bool number_float(double, const std::string&) { return found({is::other}); }
  bool string(std::string& text) { return found({is::text, text}); }
  bool binary(nlohmann::json::binary_t&) { return found({is::other}); }
  bool start_object(std::size_t) { return enter(is::object); }
  bool start_array(std::size_t) { return enter(is::array); }
  bool end_object() { return path_.pop_back(), true; }
  bool end_array() { return end_object(); }
  bool key(std::string& name) { return path_.back() = name, true; }

  bool parse_error(std::size_t, const std::string&, const std::exception& problem) {
    const std::string_view cause = problem.what();
    from_.fail("its JSON is not valid: " + printable(cause.substr(cause.find(' ') + 1)));
  }

 private:
  bool found(const json_value& value) {
    from_.require(!path_.empty() || value.kind == is::object, "its JSON is not an object");
    if (!path_.empty()) visit_(path_, value);
    return true;
  }

  bool enter(is kind) {
    from_.require(path_.size() < 16, "its JSON is nested more than 16 deep");
    found({kind});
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
