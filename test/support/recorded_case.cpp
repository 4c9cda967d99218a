#include "recorded_case.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "value_list.hpp"

recorded_arrays::recorded_arrays(const std::string& file, const std::string& name, double tolerance)
    : name_(name), tolerance_(tolerance) {
  std::ifstream in(EXPECTED_FOLDER "/" + file + ".txt");
  std::string line;
  while (std::getline(in, line) && line != "case " + name) {
  }
  while (std::getline(in, line) && !line.starts_with("case ")) {
    std::istringstream words(line);
    std::string word;
    words >> word;
    recorded_array& array = arrays_[word];
    while (words >> word && word != ":") array.sizes.push_back(std::stoll(word));
    while (words >> word) array.items.push_back(std::strtod(word.c_str(), nullptr));
  }
  REQUIRE_MESSAGE(!arrays_.empty(), "there is no case ", name, " in ", file);
}

const recorded_array& recorded_arrays::at(const std::string& key) const {
  REQUIRE_MESSAGE(has(key), name_, " has no ", key);
  return arrays_.at(key);
}

void recorded_arrays::expect(const std::string& key, const recorded_array& found) const {
  INFO(name_, ": ", key);
  CHECK(values({found.sizes.begin(), found.sizes.end()}, 0) == values({at(key).sizes.begin(), at(key).sizes.end()}, 0));
  CHECK(values(found.items) == values(at(key).items, tolerance_));
}

void recorded_arrays::expect_results(int count) const { CHECK_MESSAGE(!has("result/" + std::to_string(count)), name_); }
