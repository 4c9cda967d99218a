#pragma once

#include <weft/detail/cpu/machine.hpp>

namespace weft::detail::cpu_backend {

// The functions of an accumulator_code.
template <class Reducer, class T, class Arch> struct accumulation {
  static constexpr int lanes = lanes_of<Arch>;

  // next(own, other) gives the new totals.
  template <class Next>
  WEFT_DETAIL_INLINE static void update(std::byte* totals, const std::byte* others, index_t count, Next next) {
    T* own = reinterpret_cast<T*>(totals);
    const T* other = reinterpret_cast<const T*>(others);
    for (; count >= lanes; count -= lanes, own += lanes, other += lanes) {
      store<true>(own, next(load<Arch, true>(own, lanes), load<Arch, true>(other, lanes)), lanes);
    }
    const auto rest = static_cast<int>(count);
    if (rest > 0) store<false>(own, next(load<Arch, false>(own, rest), load<Arch, false>(other, rest)), rest);
  }

  static void clear(std::byte* totals, index_t count) {
    T* own = reinterpret_cast<T*>(totals);
    const auto identity = identity_of<Reducer, T, Arch>();
    for (; count >= lanes; count -= lanes, own += lanes) store<true>(own, identity, lanes);
    if (count > 0) store<false>(own, identity, static_cast<int>(count));
  }
  static void merge(std::byte* totals, const std::byte* others, index_t count) {
    update(totals, others, count, [](auto own, auto other) { return Reducer::combine(own, other); });
  }
  static void finish(std::byte* totals, index_t count, index_t terms) {
    update(totals, totals, count, [terms](auto own, auto) { return Reducer::finish(own, terms); });
  }
  static constexpr accumulator_code code(int access) { return {access, sizeof(T), &clear, &merge, &finish}; }
};

}  // namespace weft::detail::cpu_backend
