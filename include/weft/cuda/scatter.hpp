// Each warp owns some rows and columns of the destination. It looks through all indices and applies its own updates in
// order, so repeated indices give the CPU's result, without atomics.
#pragma once

#include <type_traits>
#include <weft/cuda/nest.hpp>

namespace weft::detail::gpu {

struct scatter_arguments {
  static constexpr index_t stripe = 4 * warp_threads;  // columns

  watch guard;
  const void* indices;
  const void* rows;
  void* table;
  index_t updates, length, inner;
  index_t owners;  // of the rows: a power of two
  divisor stripes;
  index_t items;
};

// Combine is an element-wise operation, or void to replace.
template <class Combine, class T, class Index> WEFT_DETAIL_DEVICE void run_scatter(const scatter_arguments& given) {
  if (given.guard.is_stopped()) return;
  const auto* const indices = static_cast<const Index*>(given.indices);
  const int own = thread_number() % warp_threads;
  const index_t warps = block_count() * thread_count() / warp_threads;
  for (index_t item = (block_number() * thread_count() + thread_number()) / warp_threads; item < given.items;
       item += warps) {
    index_t group = item / given.owners;
    const index_t first_column = given.stripes.split(group) * given.stripe;
    const index_t end_column = smaller(given.inner, first_column + given.stripe);
    const index_t owner = item & (given.owners - 1);
    for (index_t first = 0; first < given.updates; first += warp_threads) {
      const index_t seen = first + own < given.updates ? index_t{indices[first + own]} : -1;
      unsigned found =
          __ballot_sync(whole_warp, seen >= 0 && seen < given.length && (seen & (given.owners - 1)) == owner);
      for (; found != 0; found &= found - 1) {
        const index_t update = first + __ffs(static_cast<int>(found)) - 1;
        T* const to = static_cast<T*>(given.table) + (group * given.length + indices[update]) * given.inner;
        const T* const from = static_cast<const T*>(given.rows) + (group * given.updates + update) * given.inner;
        for (index_t c = first_column + own; c < end_column; c += warp_threads) {
          if constexpr (std::is_void_v<Combine>) {
            to[c] = from[c];
          } else {
            to[c] = mapped<Combine, T>(true, lane<T>(to[c]), lane<T>(from[c])).value;
          }
        }
      }
    }
  }
}

template <class Combine, class T, class Index>
WEFT_DETAIL_KERNEL scatter_rows(WEFT_DETAIL_ARGUMENTS scatter_arguments given) {
  WEFT_DETAIL_ON_DEVICE(run_scatter<Combine, T, Index>(given);)
}

inline void start_scatter(void (*kernel)(scatter_arguments), const launch& l) {
  constexpr index_t busy_warps = 4096, least_updates = 4;  // of each owner
  const index_t outer = l.geometry()[0], updates = l.geometry()[1], length = l.geometry()[2], inner = l.geometry()[3];
  if (outer * updates * inner == 0 || length == 0) return;
  const index_t stripes = divide_up(inner, scatter_arguments::stripe);
  const index_t owners =
      power_of_two_above(smaller(smaller(length, updates / least_updates), busy_warps / (outer * stripes)), busy_warps);
  scatter_arguments arguments{
      l.device->next_watch(),  l.base(0), l.base(1), l.base(2), updates, length, inner, owners, divisor::of(stripes),
      outer * stripes * owners};
  l.device->start(kernel, grid::for_threads(arguments.items * warp_threads), arguments);
}

template <class Combine, class T, class Index> struct scatter_driver {
  static void run(const void*, const launch& l) { start_scatter(&scatter_rows<Combine, T, Index>, l); }
  static kernel::workspace need(const void*, const launch&) { return {}; }
};

}  // namespace weft::detail::gpu
