// A GPU has no instruction that divides integers, so the host turns each divisor into a multiplication and a shift
// (Granlund and Montgomery, 1994).
#pragma once

#include <cstdint>
#include <weft/detail/cuda/block.hpp>

namespace weft::detail::cuda_backend {

struct divisor {
  index_t value;
  std::uint64_t multiplier;
  unsigned shift;

  // 0 counts as 1: an empty loop has nothing to divide.
  static divisor of(index_t length) {
    __extension__ using wide = unsigned __int128;
    const auto own = static_cast<std::uint64_t>(max<index_t>(length, 1));
    const unsigned shift = own == 1 ? 0 : 64 - static_cast<unsigned>(__builtin_clzll(own - 1));
    const wide excess = (std::uint64_t{1} << shift) - own;
    return {static_cast<index_t>(own), static_cast<std::uint64_t>((excess << 64U) / own) + 1, shift};
  }

  // Leaves the quotient in `number`, which is not negative, and returns the remainder.
  WEFT_DETAIL_DEVICE index_t split(index_t& number) const {
    const auto whole = static_cast<std::uint64_t>(number);
    number = static_cast<index_t>((__umul64hi(whole, multiplier) + whole) >> shift);
    return static_cast<index_t>(whole) - number * value;
  }
};

}  // namespace weft::detail::cuda_backend
