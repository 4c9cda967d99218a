// The C functions of a family's shared library, which weft_side.py calls.
#include "library.hpp"

#include <exception>
#include <optional>
#include <sstream>
#include <string>

namespace operations {
namespace {

case_list cases;
std::optional<weft::session<>> session;
const operation_case* loaded = nullptr;

void write_json(std::ostream& json, const std::vector<array_description>& arrays) {
  json << '[';
  for (const array_description& array : arrays) {
    json << (&array == arrays.data() ? "" : ",") << R"({"type":")" << array.type << R"(","values":")" << array.values
         << R"(","bound":)" << array.bound << R"(,"differentiated":)" << array.differentiated << R"(,"shape":[)";
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) json << (axis == 0 ? "" : ",") << array.shape[axis];
    json << "]}";
  }
  json << ']';
}

// Null, or the text of the exception.
const char* error_of(auto action) {
  static std::string text;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    text = error.what();
    return text.c_str();
  }
}

}  // namespace

#pragma GCC visibility push(default)

// A line of JSON for each case.
extern "C" const char* describe_cases() {
  static std::string text;
  cases.clear();
  add_cases(cases);
  std::ostringstream json;
  json << std::boolalpha;
  for (const operation_case& one : cases) {
    json << R"({"operation":")" << one.name << R"(","has_value":)" << (one.what != computed::gradient)
         << R"(,"has_gradient":)" << (one.what != computed::value) << R"(,"inputs":)";
    write_json(json, one.inputs);
    write_json(json << R"(,"seeds":)", one.seeds);
    write_json(json << R"(,"outputs":)", one.outputs);
    json << "}\n";
  }
  text = json.str();
  return text.c_str();
}

extern "C" const char* load_case(int number, int threads, void* const* arrays) {
  return error_of([&] {
    loaded = &cases.at(static_cast<std::size_t>(number));
    loaded->initialize(session.emplace(weft::session_options{.threads = threads}), arrays);
  });
}

extern "C" const char* run_case(void* const* arrays, void* const* outputs) {
  return error_of([&] { loaded->run(session.value(), arrays, outputs); });
}

#pragma GCC visibility pop

}  // namespace operations
