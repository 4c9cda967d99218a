// Clears, merges and finishes the arrays of accumulators of a reduction that is split into blocks.
#pragma once

#include <weft/detail/cpu/instructions.hpp>

namespace weft::detail::cpu_backend {

// The functions of an accumulator_code.
template <class Reducer, class T, class Arch> struct accumulator_functions {
  static constexpr int lanes = lanes_of<Arch>;

  // next(total, other) gives the new value of each accumulator.
  template <class Next>
  WEFT_DETAIL_INLINE static void update(std::byte* accumulators, const std::byte* others, index_t count, Next next) {
    T* total = reinterpret_cast<T*>(accumulators);
    const T* other = reinterpret_cast<const T*>(others);
    for (; count >= lanes; count -= lanes, total += lanes, other += lanes) {
      store<true>(total, next(load<Arch, true>(total, lanes), load<Arch, true>(other, lanes)), lanes);
    }
    const auto rest = static_cast<int>(count);
    if (rest > 0) store<false>(total, next(load<Arch, false>(total, rest), load<Arch, false>(other, rest)), rest);
  }

  static void clear(std::byte* accumulators, index_t count) {
    T* total = reinterpret_cast<T*>(accumulators);
    const auto identity = identity_of<Reducer, T, Arch>();
    for (; count >= lanes; count -= lanes, total += lanes) store<true>(total, identity, lanes);
    if (count > 0) store<false>(total, identity, static_cast<int>(count));
  }
  static void merge(std::byte* accumulators, const std::byte* others, index_t count) {
    update(accumulators, others, count, [](auto total, auto other) { return Reducer::combine(total, other); });
  }
  static void finish(std::byte* accumulators, index_t count, index_t terms) {
    update(accumulators, accumulators, count, [terms](auto total, auto) { return Reducer::finish(total, terms); });
  }
  static constexpr accumulator_code code(int access) {
    return {.access = access, .element_size = sizeof(T), .clear = &clear, .merge = &merge, .finish = &finish};
  }
};

}  // namespace weft::detail::cpu_backend
