// The stable sort that routines get on the CPU. It has almost no branches that depend on the keys.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail::cpu_backend {

// Target is a parameter so that each instruction set has its own symbols.
template <class Target, class Key> class radix_sort {
  using item = keyed<Key>;

 public:
  // Returns whichever array holds the sorted items.
  static item* run(item* items, item* spare, index_t count) {
    if (count <= most_counted) return by_counting(items, spare, count);
    Key least = items[0].key, greatest = least;
    for (index_t i = 1; i < count; ++i) least = min(least, items[i].key), greatest = max(greatest, items[i].key);

    // The leading digits part nearly all items, even if a real's sign and exponent tell little.
    const int bits = width_of(greatest - least);
    const int ignored = max(bits - round_up(width_of(static_cast<Key>(count)) + 17, 8), 0);
    const int passes = divide_up(bits - ignored, count < index_t{1} << 16U ? 8 : most_digit_bits);
    for (int pass = 0; pass < passes; ++pass) {
      const int digit_bits = divide_up(bits - ignored, passes);
      by_digit(items, spare, count, least, ignored + pass * digit_bits, Key{1} << digit_bits);
      std::swap(items, spare);
    }
    for (index_t first = 0, end = 0; ignored > 0 && first < count; first = end) {
      const Key leading = (items[first].key - least) >> ignored;
      for (end = first + 1; end < count && (items[end].key - least) >> ignored == leading;) ++end;
      if (end - first > 1 && run(items + first, spare + first, end - first) != items + first)
        std::memcpy(items + first, spare + first, static_cast<std::size_t>(end - first) * sizeof(item));
    }
    return items;
  }

 private:
  static constexpr int most_digit_bits = 11;
  static constexpr index_t most_counted = 36;

  static int width_of(std::uint64_t x) { return x == 0 ? 0 : 64 - __builtin_clzll(x); }

  // An item's place is the number of smaller keys, and of equal ones before it.
  static item* by_counting(const item* from, item* to, index_t count) {
    std::uint8_t equal_before[most_counted]{};
    for (index_t i = 0; i < count; ++i) {
      index_t smaller = 0;
      for (index_t j = 0; j < count; ++j) smaller += from[j].key < from[i].key ? 1 : 0;
      to[smaller + equal_before[smaller]++] = from[i];
    }
    return to;
  }

  WEFT_DETAIL_NOINLINE static void by_digit(const item* from, item* to, index_t count, Key least, int shift,
                                            Key digits) {
    const auto digit_of = [=](item x) { return ((x.key - least) >> shift) & (digits - 1); };
    Key places[1 << most_digit_bits];
    std::memset(places, 0, digits * sizeof(Key));
    for (index_t i = 0; i < count; ++i) ++places[digit_of(from[i])];
    for (Key digit = 0, before = 0; digit < digits; ++digit)
      places[digit] = std::exchange(before, before + places[digit]);
    for (index_t i = 0; i < count; ++i) {
      const item x = from[i];
      to[places[digit_of(x)]++] = x;
    }
  }
};

}  // namespace weft::detail::cpu_backend
