// libFuzzer's entry, for the parser that PARSER names. Without one, it lists the parsers with their seeds.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <weft/core/error.hpp>

#include "parsers.hpp"

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  if (std::getenv("PARSER") != nullptr) return 0;
  for (const auto& [name, entry] : parsers()) std::printf("%s %s\n", name.c_str(), entry.seeds);
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  static const parser chosen = parsers().at(std::getenv("PARSER"));
  chosen.parse({reinterpret_cast<const char*>(bytes), size});
  return 0;
} catch (const weft::error&) {
  return 0;
}
