// A register of bytes, for kernels that have no wider element. It has what cheap operations on `bool` and `uint8` ask
// of a pack. True is all ones.
#pragma once

#include <concepts>
#include <cstdint>
#include <weft/detail/cpu/registers.hpp>

namespace weft::detail::cpu_backend {

template <class T, class Arch> struct byte_pack {
  using value_type = T;
  static constexpr int lanes = lanes_of<Arch> < 8 ? 16 : 32;  // AVX-512 need not have instructions for bytes
  using vector = typename compiler_vector<std::uint8_t, lanes>::type;
  using mask = byte_pack<bool, Arch>;

  vector bytes;

  byte_pack() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): lets operations mix in constants
  WEFT_DETAIL_INLINE byte_pack(T value)
      : bytes(vector{} + static_cast<std::uint8_t>(std::same_as<T, bool> ? 255 * value : value)) {}

  // From a vector of bytes of either sign.
  template <class Vector> WEFT_DETAIL_INLINE static byte_pack of(Vector x) { return bits_as<byte_pack>(x); }

  template <class To> [[nodiscard]] WEFT_DETAIL_INLINE byte_pack<To, Arch> to() const {
    if constexpr (std::same_as<To, T>) {
      return *this;
    } else if constexpr (std::same_as<To, bool>) {
      return mask::of(bytes != 0);
    } else {
      return byte_pack<To, Arch>::of(bytes & 1);
    }
  }

  WEFT_DETAIL_INLINE byte_pack operator!() const { return of(~bytes); }
  WEFT_DETAIL_INLINE byte_pack operator-() const { return of(-bytes); }

#define WEFT_DETAIL_ON_BYTES(Result, function, expression) \
  WEFT_DETAIL_INLINE friend Result function(byte_pack a, byte_pack b) { return Result::of(expression); }
  WEFT_DETAIL_ON_BYTES(byte_pack, operator+, a.bytes + b.bytes)
  WEFT_DETAIL_ON_BYTES(byte_pack, operator-, a.bytes - b.bytes)
  WEFT_DETAIL_ON_BYTES(byte_pack, operator*, (a.bytes * b.bytes))
  WEFT_DETAIL_ON_BYTES(byte_pack, operator&, (a.bytes & b.bytes))
  WEFT_DETAIL_ON_BYTES(byte_pack, operator|, a.bytes | b.bytes)
  WEFT_DETAIL_ON_BYTES(byte_pack, operator^, a.bytes ^ b.bytes)
  WEFT_DETAIL_ON_BYTES(byte_pack, left_shifted, a.bytes << b.bytes)
  WEFT_DETAIL_ON_BYTES(byte_pack, right_shifted, a.bytes >> b.bytes)
  WEFT_DETAIL_ON_BYTES(byte_pack, greatest, a.bytes > b.bytes ? a.bytes : b.bytes)
  WEFT_DETAIL_ON_BYTES(byte_pack, least, a.bytes < b.bytes ? a.bytes : b.bytes)
  WEFT_DETAIL_ON_BYTES(mask, operator==, a.bytes == b.bytes)
  WEFT_DETAIL_ON_BYTES(mask, operator!=, a.bytes != b.bytes)
  WEFT_DETAIL_ON_BYTES(mask, operator<, a.bytes < b.bytes)
  WEFT_DETAIL_ON_BYTES(mask, operator<=, a.bytes <= b.bytes)
  WEFT_DETAIL_ON_BYTES(byte_pack, unless_zero, a.bytes != 0 ? b.bytes : vector{})
#undef WEFT_DETAIL_ON_BYTES

  WEFT_DETAIL_INLINE friend byte_pack select(mask chosen, byte_pack a, byte_pack b) {
    return of((chosen.bytes & a.bytes) | (~chosen.bytes & b.bytes));
  }
};

}  // namespace weft::detail::cpu_backend
