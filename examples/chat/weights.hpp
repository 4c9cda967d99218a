// How a Llama's weights are stored, and their names in a folder that the transformers library has written.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <weft/io.hpp>

namespace llama {

using f32 = float;
using bf16 = weft::bfloat16;
using int8 = weft::quantized<8>;
using int4 = weft::quantized<4>;

// Leaves out the adapters, which the folder does not have.
inline std::optional<weft::io::source> published_array(std::string name) {
  if (name.find("/lora_") != std::string::npos) return std::nullopt;
  const bool is_kernel = name.ends_with("/kernel");
  if (!name.ends_with("/bias")) name = name.substr(0, name.rfind('/')) + "/weight";
  std::ranges::replace(name, '/', '.');
  return weft::io::source{.name = name, .transpose = is_kernel};
}

}  // namespace llama
