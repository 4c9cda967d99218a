// Restores a Llama from a folder that the transformers library has written.
#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <weft/io.hpp>

namespace llama {

// Leaves out the adapters, which the folder does not have.
inline std::optional<weft::io::source> published_array(std::string name) {
  if (name.find("/lora_") != std::string::npos) return std::nullopt;
  const bool is_kernel = name.ends_with("/kernel");
  if (!name.ends_with("/bias")) name = name.substr(0, name.rfind('/')) + "/weight";
  std::ranges::replace(name, '/', '.');
  return weft::io::source{.name = name, .transpose = is_kernel};
}

template <class Backend> void restore(weft::session<Backend>& session, auto graph, const std::filesystem::path& folder) {
  weft::io::restore(session, weft::variables(graph), folder, published_array, weft::io::rounded);
}

}  // namespace llama
