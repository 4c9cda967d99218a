// The hash function that gives nodes their ids and random draws their keys.
#pragma once

#include <cstdint>

namespace weft::detail {

using hash_t = std::uint64_t;

// Changing this function changes every seeded draw.
constexpr hash_t mix(hash_t seed, hash_t part) {
  hash_t h = (seed ^ (seed >> 29U)) * 0x9E3779B97F4A7C15U + part + 0x632BE59BD9B4E019U;
  h = (h ^ (h >> 30U)) * 0xBF58476D1CE4E5B9U;
  h = (h ^ (h >> 27U)) * 0x94D049BB133111EBU;
  return h ^ (h >> 31U);
}

// Takes an array, which costs compilers less than a std::initializer_list.
template <int Count> constexpr hash_t hash(const hash_t (&parts)[Count]) {
  hash_t result = 1;
  for (int i = 0; i != Count; ++i) result = mix(result, parts[i]);
  return result;
}

constexpr hash_t hash_text(const char* text) {
  hash_t result = 2;
  for (; *text != 0; ++text) result = mix(result, static_cast<unsigned char>(*text));
  return result;
}

}  // namespace weft::detail
