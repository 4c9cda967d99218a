// Loads and stores the first lanes of a register, when their count becomes a constant after inlining. Plain moves of
// halves and quarters let the processor forward a store to the next load, which it does not do for masked ones.
#pragma once

#include <utility>
#include <weft/detail/cpu/pack.hpp>

namespace weft::detail::cpu_backend {

// Arch is a parameter so that each instruction set has its own symbols.
template <class T, int Lanes, class Arch> class vector_prefix {
  using vector = typename compiler_vector<T, Lanes>::type;
  static constexpr bool is_narrowest = sizeof(vector) == 16;
  static constexpr int half_lanes = Lanes / 2;
  using half = vector_prefix<T, half_lanes, Arch>;
  using all_lanes = std::make_integer_sequence<int, Lanes>;

 public:
  // The other lanes are 0.
  WEFT_DETAIL_INLINE static vector load(const T* from, int count) {
    vector x{};
    if (count >= Lanes) {
      __builtin_memcpy(&x, from, sizeof x);
    } else if constexpr (is_narrowest) {
      x = from_scalars(from, count, all_lanes{});
    } else if (count > half_lanes) {
      x = joined(half::load(from, count), half::load(from + half_lanes, count - half_lanes), all_lanes{});
    } else if (count > 16 / int{sizeof(T)}) {
      x = zero_extended(half::load(from, count));
    } else if (count > 0) {
      x = zero_extended(vector_prefix<T, 16 / sizeof(T), Arch>::load(from, count));
    }
    return x;
  }

  WEFT_DETAIL_INLINE static void store(T* to, vector x, int count) {
    if (count >= Lanes) {
      __builtin_memcpy(to, &x, sizeof x);
    } else if constexpr (is_narrowest) {
      to_scalars(to, x, count, all_lanes{});
    } else if (count > 0) {
      using half_of_lanes = std::make_integer_sequence<int, half_lanes>;
      half::store(to, lanes_from<0>(x, half_of_lanes{}), count);
      half::store(to + min(count, half_lanes), lanes_from<half_lanes>(x, half_of_lanes{}), count - half_lanes);
    }
  }

 private:
  template <int... I>
  WEFT_DETAIL_INLINE static vector from_scalars(const T* from, int count, std::integer_sequence<int, I...>) {
    return vector{(I < count ? from[I] : T{})...};
  }

  template <int... I>
  WEFT_DETAIL_INLINE static void to_scalars(T* to, vector x, int count, std::integer_sequence<int, I...>) {
    ((I < count ? void(to[I] = x[I]) : void()), ...);
  }

  // GCC would clear the upper lanes once more for each doubling, though a load has done that already.
  template <class Narrow> WEFT_DETAIL_INLINE static vector zero_extended(Narrow narrow) {
#ifdef __AVX512F__
    if constexpr (sizeof(vector) == 4 * sizeof(Narrow))
      return bits_as<vector>(_mm512_zextsi128_si512(bits_as<__m128i>(narrow)));
    else
#endif
      return joined(narrow, Narrow{}, all_lanes{});
  }

  template <class Half, int... I>
  WEFT_DETAIL_INLINE static vector joined(Half low, Half high, std::integer_sequence<int, I...>) {
#ifdef __CUDACC__  // which drops the dots of a pack in this builtin
    return vector{(I < half_lanes ? low : high)[I % half_lanes]...};
#else
    return __builtin_shufflevector(low, high, I...);
#endif
  }

  template <int First, int... I> WEFT_DETAIL_INLINE static auto lanes_from(vector x, std::integer_sequence<int, I...>) {
#ifdef __CUDACC__
    return typename compiler_vector<T, half_lanes>::type{x[First + I]...};
#else
    return __builtin_shufflevector(x, x, (First + I)...);
#endif
  }
};

// T has four or eight bytes.
template <class Arch, class T> WEFT_DETAIL_INLINE pack<T, Arch> load_known_tail(const T* from, int count) {
  using P = pack<T, Arch>;
  using prefix = vector_prefix<T, P::part_lanes, Arch>;
  const int low = min(count, P::part_lanes);
  WEFT_DETAIL_EACH_PART(P, prefix::load(from + part_index * low, part_index == 0 ? low : count - low));
}

template <class T, class Arch> WEFT_DETAIL_INLINE void store_known_tail(T* to, pack<T, Arch> x, int count) {
  using P = pack<T, Arch>;
  using prefix = vector_prefix<T, P::part_lanes, Arch>;
  const int low = min(count, P::part_lanes);
  prefix::store(to, x.parts[0], low);
  if constexpr (P::part_count == 2) prefix::store(to + low, x.parts[1], count - low);
}

}  // namespace weft::detail::cpu_backend
