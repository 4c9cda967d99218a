#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <weft/core/error.hpp>
#include <weft/detail/support/hash.hpp>

namespace weft::data {

// Draws that depend only on the seed, unlike those of the standard distributions, which differ between libraries.
class random {
 public:
  using result_type = std::uint64_t;

  explicit random(std::uint64_t seed) : key_(detail::hash({seed})) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return detail::mix(key_, drawn_++); }

  // In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>((*this)() >> 11U) * 0x1p-53);
  }

  // In [low, high).
  std::int64_t integer(std::int64_t low, std::int64_t high) {
    if (high <= low) detail::fail("random", "the range of integers is empty");
    const auto first = static_cast<std::uint64_t>(low), count = static_cast<std::uint64_t>(high) - first;
    const std::uint64_t surplus = (max() - count + 1) % count;  // these would favour the small results
    std::uint64_t bits = (*this)();
    while (bits < surplus) bits = (*this)();
    return static_cast<std::int64_t>(first + bits % count);
  }

  double normal(double mean = 0, double deviation = 1) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return mean + deviation * radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }

 private:
  detail::hash_t key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace weft::data
