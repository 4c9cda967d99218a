#pragma once

#include <cstdint>
#include <initializer_list>

namespace weft::detail {

using hash_t = std::uint64_t;

// Node names and random keys both come from this function, so changing it changes every seeded draw.
constexpr hash_t mix(hash_t seed, hash_t part) {
  hash_t h = (seed ^ (seed >> 29U)) * 0x9E3779B97F4A7C15ULL + part + 0x632BE59BD9B4E019ULL;
  h = (h ^ (h >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  h = (h ^ (h >> 27U)) * 0x94D049BB133111EBULL;
  return h ^ (h >> 31U);
}

constexpr hash_t hash(std::initializer_list<hash_t> parts) {
  hash_t result = 1;
  for (const hash_t part : parts) result = mix(result, part);
  return result;
}

constexpr hash_t hash_text(const char* text) {
  hash_t result = 2;
  for (; *text != 0; ++text) result = mix(result, static_cast<unsigned char>(*text));
  return result;
}

}  // namespace weft::detail
