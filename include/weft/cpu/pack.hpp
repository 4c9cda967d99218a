// A pack has as many lanes as a register has floats, whatever its element type, so one loop can mix types. Eight-byte
// elements take two registers. Narrow elements are widened to 32 bits: true is all ones, and a 16-bit real is its bits.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <weft/cpu/registers.hpp>
#include <weft/shape/short_real.hpp>

namespace weft::detail::host {

template <class Arch> inline constexpr int lanes_of = static_cast<int>(xsimd::batch<float, Arch>::size);

// An expression over the registers `at` of some packs, as a pack.
#define WEFT_DETAIL_EACH_PART(Result, expression) \
  Result result;                                  \
  {                                               \
    constexpr int at = 0;                         \
    result.parts[at] = (expression);              \
  }                                               \
  if constexpr (Result::part_count == 2) {        \
    constexpr int at = Result::part_count - 1;    \
    result.parts[at] = (expression);              \
  }                                               \
  return result

template <class T, class Arch> struct pack {
  using value_type = T;
  using lane = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;
  using part = xsimd::batch<lane, Arch>;
  static constexpr int lanes = lanes_of<Arch>;
  static constexpr int part_count = sizeof(lane) / 4;
  static constexpr int part_lanes = lanes / part_count;

  part parts[part_count];

  pack() = default;
  WEFT_DETAIL_INLINE pack(T value) {  // NOLINT(google-explicit-constructor): lets operations mix in constants
    parts[0] = part(to_lane(value));
    if constexpr (part_count == 2) parts[1] = parts[0];
  }

  [[nodiscard]] WEFT_DETAIL_INLINE T operator[](int i) const {
    lane all[lanes];
    copy_bits(all, parts);
    return from_lane(all[i]);
  }

  WEFT_DETAIL_INLINE static lane to_lane(T value) {
    if constexpr (half_precision<T>) {
      return value.bits;
    } else {
      return std::same_as<T, bool> ? -static_cast<lane>(value) : static_cast<lane>(value);
    }
  }

  WEFT_DETAIL_INLINE static T from_lane(lane value) {
    if constexpr (half_precision<T>) {
      return T::from_bits(static_cast<std::uint16_t>(value));
    } else {
      return static_cast<T>(value);
    }
  }

  // Lane i is make(i) for i < count, and 0 beyond.
  template <class Make> WEFT_DETAIL_INLINE static pack from_lanes(int count, Make make) {
    lane all[lanes]{};
    for (int i = 0; i < count; ++i) all[i] = to_lane(static_cast<T>(make(i)));
    return bits_as<pack>(all);
  }

  template <class To> [[nodiscard]] WEFT_DETAIL_INLINE pack<To, Arch> to() const;

  [[nodiscard]] WEFT_DETAIL_INLINE pack shifted_left(int bits) const {
    WEFT_DETAIL_EACH_PART(pack, wrapped(unsigned_part(at) << bits));
  }
  [[nodiscard]] WEFT_DETAIL_INLINE pack shifted_right(int bits) const {
    WEFT_DETAIL_EACH_PART(pack, wrapped(unsigned_part(at) >> bits));
  }

  WEFT_DETAIL_INLINE friend pack operator+(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, wrapped(a.unsigned_part(at) + b.unsigned_part(at)));
  }
  WEFT_DETAIL_INLINE friend pack operator-(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, wrapped(a.unsigned_part(at) - b.unsigned_part(at)));
  }
  WEFT_DETAIL_INLINE friend pack operator*(pack a, pack b) {
    WEFT_DETAIL_EACH_PART(pack, wrapped(rounded(a.unsigned_part(at) * b.unsigned_part(at))));
  }
  WEFT_DETAIL_INLINE friend pack operator&(pack a, pack b) { WEFT_DETAIL_EACH_PART(pack, a.parts[at] & b.parts[at]); }
  WEFT_DETAIL_INLINE friend pack operator|(pack a, pack b) { WEFT_DETAIL_EACH_PART(pack, a.parts[at] | b.parts[at]); }
  WEFT_DETAIL_INLINE friend pack operator^(pack a, pack b) { WEFT_DETAIL_EACH_PART(pack, a.parts[at] ^ b.parts[at]); }

  WEFT_DETAIL_INLINE friend pack operator/(pack a, pack b) {
    if constexpr (std::integral<T>) {
      return from_lanes(lanes, [&](int i) { return a[i] / b[i]; });
    } else {
      WEFT_DETAIL_EACH_PART(pack, rounded(a.parts[at] / b.parts[at]));
    }
  }

  WEFT_DETAIL_INLINE pack operator-() const {
    return std::integral<T> ? pack(0) - *this : *this ^ pack(static_cast<T>(-0.0));
  }
  WEFT_DETAIL_INLINE pack operator!() const { return *this ^ pack(true); }

  WEFT_DETAIL_INLINE friend pack<bool, Arch> operator==(pack a, pack b) {
    return truth(a.parts[0] == b.parts[0], a.last() == b.last());
  }
  WEFT_DETAIL_INLINE friend pack<bool, Arch> operator!=(pack a, pack b) { return !(a == b); }
  WEFT_DETAIL_INLINE friend pack<bool, Arch> operator<(pack a, pack b) { return ordered_below(a, b); }
  WEFT_DETAIL_INLINE friend pack<bool, Arch> operator<=(pack a, pack b) {
    if constexpr (std::integral<T>) {
      return !(b < a);
    } else {
      return truth(a.parts[0] <= b.parts[0], a.last() <= b.last());
    }
  }

 private:
  [[nodiscard]] WEFT_DETAIL_INLINE part last() const { return parts[part_count - 1]; }

  // Integers wrap around, which only unsigned arithmetic may do.
  [[nodiscard]] WEFT_DETAIL_INLINE auto unsigned_part(int at) const {
    if constexpr (std::integral<T>) {
      return bits_as<xsimd::batch<std::make_unsigned_t<lane>, Arch>>(parts[at]);
    } else {
      return parts[at];
    }
  }

  template <class Batch> WEFT_DETAIL_INLINE static part wrapped(Batch x) {
    if constexpr (std::same_as<Batch, part>) {
      return x;
    } else if constexpr (std::same_as<T, std::uint8_t>) {
      return bits_as<part>(x) & part(255);
    } else {
      return bits_as<part>(x);
    }
  }

  WEFT_DETAIL_INLINE static pack<bool, Arch> ordered_below(pack a, pack b) {
    if constexpr (std::same_as<T, std::int64_t> && lanes == 4) {
      // xsimd's emulation of this comparison for SSE is wrong when the difference overflows.
      return pack<bool, Arch>::from_lanes(lanes, [&](int i) { return a[i] < b[i]; });
    } else {
      return truth(a.parts[0] < b.parts[0], a.last() < b.last());
    }
  }

  template <class Mask> WEFT_DETAIL_INLINE static pack<bool, Arch> truth(Mask low, [[maybe_unused]] Mask high);
};

// Lane by lane, as static_cast would.
template <class To, class From, class Arch> WEFT_DETAIL_INLINE pack<To, Arch> converted(pack<From, Arch> x) {
  using wanted = typename compiler_vector<typename pack<To, Arch>::lane, lanes_of<Arch>>::type;
  typename compiler_vector<typename pack<From, Arch>::lane, lanes_of<Arch>>::type from;
  copy_bits(from, x);
  const wanted result = __builtin_convertvector(from, wanted);
  return bits_as<pack<To, Arch>>(result);
}

template <class T, class Arch> template <class Mask>
WEFT_DETAIL_INLINE pack<bool, Arch> pack<T, Arch>::truth(Mask low, [[maybe_unused]] Mask high) {
  using integer = same_size_integer<lane>;
  const auto ones = bits_as<part>(xsimd::batch<integer, Arch>(-1));
  pack wide;
  wide.parts[0] = xsimd::select(low, ones, part(lane{}));
  if constexpr (part_count == 1) {
    return bits_as<pack<bool, Arch>>(wide);
  } else {
    wide.parts[1] = xsimd::select(high, ones, part(lane{}));
    return converted<bool>(bits_as<pack<integer, Arch>>(wide));
  }
}

template <class T, class Arch>
WEFT_DETAIL_INLINE pack<T, Arch> select(pack<bool, Arch> mask, pack<T, Arch> a, pack<T, Arch> b) {
  if constexpr (pack<T, Arch>::part_count == 1) {
    return b ^ ((a ^ b) & bits_as<pack<T, Arch>>(mask));
  } else {
    return b ^ ((a ^ b) & bits_as<pack<T, Arch>>(converted<std::int64_t>(mask)));
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> abs(pack<T, Arch> x) {
  if constexpr (std::integral<T>) {
    return select(x < T{}, -x, x);
  } else {
    return x ^ (x & pack<T, Arch>(static_cast<T>(-0.0)));
  }
}

template <class T, class Arch> template <class To> WEFT_DETAIL_INLINE pack<To, Arch> pack<T, Arch>::to() const {
  using result = pack<To, Arch>;
  if constexpr (std::same_as<To, T>) {
    return *this;
  } else if constexpr (half_precision<T>) {
    return to_float(*this).template to<To>();
  } else if constexpr (half_precision<To>) {
    return from_float(to<float>(), To{});
  } else if constexpr (std::same_as<To, bool>) {
    return *this != pack(T{});
  } else if constexpr (std::same_as<T, bool>) {
    return select(*this, result(1), result(0));
  } else if constexpr (std::same_as<To, std::uint8_t>) {
    return bits_as<result>(to<std::int32_t>()) & result(255);
  } else if constexpr (std::floating_point<T> && std::integral<To>) {
    // Processors disagree about values that do not fit.
    constexpr auto lowest = static_cast<T>(std::numeric_limits<To>::lowest());
    return converted<To>(select(abs(*this) < -lowest, *this, pack(lowest)));
  } else {
    return converted<To>(*this);
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> unless_zero(pack<T, Arch> test, pack<T, Arch> x) {
  using P = pack<T, Arch>;
  const typename P::part zero(T{});
  WEFT_DETAIL_EACH_PART(P, xsimd::select(test.parts[at] == zero, zero, x.parts[at]));
}

// Both pass NaN on from either operand.
template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> greatest(pack<T, Arch> a, pack<T, Arch> b) {
  using P = pack<T, Arch>;
  if constexpr (std::integral<T>) {
    return select(a < b, b, a);
  } else {
    WEFT_DETAIL_EACH_PART(
        P, xsimd::select(a.parts[at] == a.parts[at], xsimd::select(b.parts[at] < a.parts[at], a.parts[at], b.parts[at]),
                         a.parts[at]));
  }
}

template <class T, class Arch> WEFT_DETAIL_INLINE pack<T, Arch> least(pack<T, Arch> a, pack<T, Arch> b) {
  using P = pack<T, Arch>;
  if constexpr (std::integral<T>) {
    return select(b < a, b, a);
  } else {
    WEFT_DETAIL_EACH_PART(
        P, xsimd::select(a.parts[at] == a.parts[at], xsimd::select(a.parts[at] < b.parts[at], a.parts[at], b.parts[at]),
                         a.parts[at]));
  }
}

template <class Arch> WEFT_DETAIL_INLINE pack<bool, Arch> first_lanes(int count) {
  using numbers = pack<std::int32_t, Arch>;
  return bits_as<numbers>(lane_numbers<typename numbers::part>()) < numbers(count);
}

template <class Arch> WEFT_DETAIL_INLINE bool any(pack<bool, Arch> mask) {
  return xsimd::any(mask.parts[0] != typename pack<bool, Arch>::part(0));
}

template <int Distance> struct exchange {
  template <int I> static constexpr int lane = I ^ Distance;
};

// Combines all lanes pairwise, and leaves the result in each of them.
template <class Reducer, int Distance = 1, class T, class Arch>
WEFT_DETAIL_INLINE pack<T, Arch> across_lanes(pack<T, Arch> x) {
  using P = pack<T, Arch>;
  if constexpr (Distance == P::lanes) {
    return x;
  } else {
    P other;
    if constexpr (Distance == P::part_lanes) {
      other.parts[0] = x.parts[1];
      other.parts[1] = x.parts[0];
    } else {
      other.parts[0] = shuffled<exchange<Distance>>(x.parts[0], x.parts[0]);
      if constexpr (P::part_count == 2) other.parts[1] = shuffled<exchange<Distance>>(x.parts[1], x.parts[1]);
    }
    return across_lanes<Reducer, 2 * Distance>(Reducer::combine(x, other));
  }
}

}  // namespace weft::detail::host
