// From weft's names for variables to those in the transformers library's files.
#pragma once

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <weft/io.hpp>

inline std::string replaced(std::string text, std::string_view part, std::string_view with) {
  const std::size_t at = text.find(part);
  return at == std::string::npos ? text : text.replace(at, part.size(), with);
}

// Files differ: some say gamma and beta where others say weight and bias, and some leave out the model's prefix.
class weight_names {
 public:
  weight_names(const std::filesystem::path& file, std::string prefix) : prefix_(std::move(prefix)) {
    for (const weft::io::array_info& array : weft::io::list_safetensors(file)) names_.insert(array.name);
  }

  [[nodiscard]] std::string of(std::string name) const {
    std::ranges::replace(name, '/', '.');
    std::string usual = replaced(replaced(replaced(name, ".kernel", ".weight"), ".gamma", ".weight"), ".beta", ".bias");
    for (const std::string& spelling : {name, replaced(name, prefix_, ""), replaced(usual, prefix_, "")}) {
      if (names_.contains(spelling)) return spelling;
    }
    return usual;
  }

 private:
  std::string prefix_;
  std::set<std::string> names_;
};
