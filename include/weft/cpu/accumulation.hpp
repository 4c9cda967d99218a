#pragma once

#include <weft/cpu/machine.hpp>

namespace weft::detail::host {

// The functions of an accumulator_code.
template <class Reducer, class T, class Arch> struct accumulation {
  template <class Update> WEFT_DETAIL_INLINE static void update(std::byte* totals, index_t count, Update next) {
    for (index_t i = 0; i < count; i += lanes_of<Arch>) {
      const auto n = static_cast<int>(smaller<index_t>(count - i, lanes_of<Arch>));
      T* at = reinterpret_cast<T*>(totals) + i;
      n == lanes_of<Arch> ? store<true>(at, next(at, i, n), n) : store<false>(at, next(at, i, n), n);
    }
  }

  static void clear(std::byte* totals, index_t count) {
    update(totals, count, [](const T*, index_t, int) { return identity_of<Reducer, T, Arch>(); });
  }

  static void merge(std::byte* totals, const std::byte* others, index_t count) {
    update(totals, count, [&](const T* own, index_t i, int n) {
      return Reducer::combine(load<Arch, false>(own, n), load<Arch, false>(reinterpret_cast<const T*>(others) + i, n));
    });
  }

  static void finish(std::byte* totals, index_t count, index_t terms) {
    update(totals, count,
           [&](const T* own, index_t, int n) { return Reducer::finish(load<Arch, false>(own, n), terms); });
  }

  static constexpr accumulator_code code(int access) { return {access, sizeof(T), &clear, &merge, &finish}; }
};

}  // namespace weft::detail::host
