// Counter-based random bits: each element is a pure function of a key and its position.
#pragma once

#include <cstdint>
#include <type_traits>
#include <weft/graph/detail/effect_token.hpp>
#include <weft/ops/elementwise/detail/map.hpp>
#include <weft/ops/shape/fill.hpp>

namespace weft::detail {

// The key of a named draw. The session derives it from the seed, the name, and how often that name was drawn from.
template <class Name> struct random_key_op {
  static constexpr operation describe() {
    operation info{.kind = op_kind::random_key,
                   .name = "random_key",
                   .tag = mix(hash_text("random_key"), Name::id),
                   .traits = trait::draws,
                   .label = Name::chars};
    if constexpr (requires { Name::subject; }) info.subject = &definition_of<Name::subject>::value;
    // Its name is then that of another subject too: see plain_id.hpp.
    if (info.subject != nullptr && (info.subject->traits & trait::recomputes) != 0) {
      info.key = info.tag;
      info.tag = mix(info.tag, info.subject->id);
      info.traits |= trait::recomputes;
    }
    return info;
  }
};

// Threefry-2x32 with 20 rounds (Salmon et al., 2011), which needs only 32-bit adds, rotations and xors.
struct random_bits_op : elementwise<random_bits_op> {
  WEFT_DETAIL_NAMED_MAP("random_bits")
  static constexpr bool cheap = false;

  template <int Bits> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void round(auto& x, auto& y) {
    x = x + y;
    y = (y.shifted_left(Bits) | y.shifted_right(32 - Bits)) ^ x;
  }

  // Four rounds and an injection of the key, and then the later groups of those.
  template <int Group, class Word>
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static void rounds_from(Word& x, Word& y, const Word* keys) {
    if constexpr (Group % 2 == 1) {
      round<13>(x, y), round<15>(x, y), round<26>(x, y), round<6>(x, y);
    } else {
      round<17>(x, y), round<29>(x, y), round<16>(x, y), round<24>(x, y);
    }
    x = x + keys[Group % 3];
    y = y + (keys[(Group + 1) % 3] + Word(Group));
    if constexpr (Group < 5) rounds_from<Group + 1>(x, y, keys);
  }

  // Takes 32-bit halves, because a call passes those packs in registers, and wider ones through memory.
  template <class Word> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_NOINLINE static Word encrypt(Word key_low, Word key_high,
                                                                                        Word x, Word y, Word& high) {
    const Word keys[] = {key_low, key_high, key_low ^ key_high ^ Word(0x1BD11BDA)};
    x = x + key_low;
    y = y + key_high;
    rounds_from<1>(x, y, keys);
    high = y;
    return x;
  }

  template <class P> WEFT_DETAIL_APPLY(P key, P counter) {
    decltype(key.template to<std::int32_t>()) high;
    const auto low =
        encrypt(key.template to<std::int32_t>(), key.shifted_right(32).template to<std::int32_t>(),
                counter.template to<std::int32_t>(), counter.shifted_right(32).template to<std::int32_t>(), high);
    return (low.template to<std::int64_t>() & P(0xFFFFFFFF)) | high.template to<std::int64_t>().shifted_left(32);
  }
};

// `Count` bits from bit `First` on, as a fraction in [0, 1).
template <class T, int First, int Count> struct fraction_op : elementwise<fraction_op<T, First, Count>> {
  WEFT_DETAIL_NAMED_MAP("fraction")
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), First, Count});
  template <class> using result = T;

  template <class P> WEFT_DETAIL_APPLY(P bits) {
    using field_type = std::conditional_t<(Count < 32), std::int32_t, std::int64_t>;
    const P field = bits.shifted_right(First) & P((std::int64_t{1} << Count) - 1);
    return field.template to<field_type>().template to<T>() *
           static_cast<T>(1.0 / static_cast<double>(std::int64_t{1} << Count));
  }
};

// 64 random bits for each element.
template <class Name, class Shape> constexpr auto random_bits(auto token) {
  const auto key = make<random_key_op<Name>, std::int64_t, shape<>>(token);
  return make<random_bits_op, std::int64_t, Shape>(key, make<iota_op, std::int64_t, Shape>());
}

template <class T> constexpr auto unit_fraction(auto bits) {
  constexpr int digits = std::is_same_v<T, float> ? 24 : 53;
  return fraction_op<T, 0, digits>::build(bits);
}

}  // namespace weft::detail
