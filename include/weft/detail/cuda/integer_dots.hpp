// Dot products of the small integers that share a 32-bit word. See detail/cpu/integer_dots.hpp.
#pragma once

#include <cstdint>
#include <weft/detail/cuda/scalar_pack.hpp>

namespace weft::detail::cuda_backend {

struct integer_dots {
  using words = scalar_pack<std::int32_t>;

  WEFT_DETAIL_DEVICE static words add_pairs(words sum, words a, words b) {
    return sum + field<16, 0>(a) * field<16, 0>(b) + field<16, 1>(a) * field<16, 1>(b);
  }

  WEFT_DETAIL_DEVICE static words add_quads(words partial, words a, words b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
    return __dp4a(a.value, b.value, partial.value);
#else
    return partial + field<8, 0>(a) * field<8, 0>(b) + field<8, 1>(a) * field<8, 1>(b) +
           field<8, 2>(a) * field<8, 2>(b) + field<8, 3>(a) * field<8, 3>(b);
#endif
  }

  WEFT_DETAIL_DEVICE static words add_partial(words sum, words partial) { return sum + partial; }

  static constexpr int bytes_in_word = 4, lowest_left_byte = -128;
  WEFT_DETAIL_DEVICE static words add_bytes(words sum, words left, words right) { return add_quads(sum, left, right); }

 private:
  // The Nth signed integer of so many bits.
  template <int Bits, int N> WEFT_DETAIL_DEVICE static words field(words x) {
    return right_shifted(x.shifted_left(32 - Bits * (N + 1)), words(32 - Bits));
  }
};

}  // namespace weft::detail::cuda_backend
