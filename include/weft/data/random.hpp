/// @file
/// The random numbers that a function in a pipeline draws.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <weft/core/error.hpp>
#include <weft/detail/support/hash.hpp>

namespace weft::data {

/// A random bit generator whose draws depend only on the seed. Those of the standard distributions differ between
/// libraries.
class random {
 public:
  /// The type of one draw of bits.
  using result_type = std::uint64_t;

  /// Starts the sequence of this seed.
  explicit random(std::uint64_t seed) : key_(detail::hash({seed})) {}

  /// The lowest result of a call: 0.
  static constexpr result_type min() { return 0; }
  /// The highest result of a call: 2^64 - 1.
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  /// Draws 64 bits.
  result_type operator()() { return detail::mix(key_, drawn_++); }

  /// Draws uniformly from [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>((*this)() >> 11U) * 0x1p-53);
  }

  /// Draws an integer uniformly.
  /// @param low,high the range [low, high)
  /// @throws weft::error if the range is empty
  std::int64_t integer(std::int64_t low, std::int64_t high) {
    if (high <= low) detail::fail("random", "the range of integers is empty");
    const auto first = static_cast<std::uint64_t>(low), count = static_cast<std::uint64_t>(high) - first;
    const std::uint64_t surplus = (max() - count + 1) % count;  // these would favour the small results
    std::uint64_t bits = (*this)();
    while (bits < surplus) bits = (*this)();
    return static_cast<std::int64_t>(first + bits % count);
  }

  /// Draws from the normal distribution of this mean and standard deviation.
  double normal(double mean = 0, double deviation = 1) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return mean + deviation * radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }

 private:
  detail::hash_t key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace weft::data
