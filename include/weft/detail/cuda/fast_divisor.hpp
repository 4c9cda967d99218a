// A GPU has no instruction that divides integers, so the host turns each divisor into a multiplication and a shift
// (Granlund and Montgomery, 1994).
#pragma once

#include <cstdint>
#include <weft/detail/cuda/block.hpp>

namespace weft::detail::cuda_backend {

struct fast_divisor {
  index_t value;
  std::uint64_t multiplier;
  unsigned shift;

  // 0 counts as 1: an empty loop has nothing to divide.
  static fast_divisor of(index_t length) {
    __extension__ using wide = unsigned __int128;
    const auto denominator = static_cast<std::uint64_t>(max<index_t>(length, 1));
    const unsigned shift = denominator == 1 ? 0 : 64 - static_cast<unsigned>(__builtin_clzll(denominator - 1));
    const wide excess = (std::uint64_t{1} << shift) - denominator;
    return {.value = static_cast<index_t>(denominator),
            .multiplier = static_cast<std::uint64_t>((excess << 64U) / denominator) + 1,
            .shift = shift};
  }

  // Leaves the quotient in `number`, which is not negative, and returns the remainder.
  WEFT_DETAIL_DEVICE index_t divmod(index_t& number) const {
    const auto numerator = static_cast<std::uint64_t>(number);
    number = static_cast<index_t>((__umul64hi(numerator, multiplier) + numerator) >> shift);
    return static_cast<index_t>(numerator) - number * value;
  }
};

}  // namespace weft::detail::cuda_backend
