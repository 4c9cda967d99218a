// Each warp owns some rows and columns of the destination. It looks through all indices and applies its own updates in
// order, so repeated indices give the CPU's result, without atomics. Reals are summed in scratch memory, with more
// digits, between a launch that clears the sums and one that rounds them into the destination.
#pragma once

#include <type_traits>
#include <weft/detail/cuda/nest.hpp>
#include <weft/ops/reduction/detail/wide_numbers.hpp>

namespace weft::detail::cuda_backend {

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

  // Each group has `slots` rows of sums: one for each row of the destination, or if that is longer for each update.
  // `marks` then has, for each row that is named, one of the updates that name it. The rest of it is never touched.
  void* sums;
  index_t* marks;
  index_t slots, sum_count;

  [[nodiscard]] WEFT_DETAIL_DEVICE index_t slot_of(index_t row) const { return marks == nullptr ? row : marks[row]; }
};

template <class Combine, class T> inline constexpr bool scatter_rounds = !std::is_void_v<Combine> && real_element<T>;

template <class T, class Index> WEFT_DETAIL_DEVICE void run_clear_sums(const scatter_arguments& given) {
  if (given.guard.is_stopped()) return;
  const index_t first = block_number() * thread_count() + thread_number(), step = block_count() * thread_count();
  for (index_t i = first; i < given.sum_count; i += step) static_cast<wide_sum<T>*>(given.sums)[i] = wide_sum<T>();
  for (index_t i = first; given.marks != nullptr && i < given.updates; i += step) {
    const index_t row = static_cast<const Index*>(given.indices)[i];
    if (row >= 0 && row < given.length) given.marks[row] = i;  // whichever write stays will do
  }
}

template <class Combine, class T, class Index> WEFT_DETAIL_DEVICE void run_round_sums(const scatter_arguments& given) {
  if (given.guard.is_stopped()) return;
  const index_t first = block_number() * thread_count() + thread_number(), step = block_count() * thread_count();
  for (index_t i = first; i < given.sum_count; i += step) {
    const index_t line = i / given.inner, slot = line % given.slots;
    const index_t row = given.marks == nullptr ? slot : index_t{static_cast<const Index*>(given.indices)[slot]};
    if (row < 0 || row >= given.length || given.slot_of(row) != slot) continue;
    T& to = static_cast<T*>(given.table)[(line / given.slots * given.length + row) * given.inner + i % given.inner];
    to =
        static_cast<T>(Combine::apply(static_cast<double>(to), static_cast<const wide_sum<T>*>(given.sums)[i].value()));
  }
}

// Combine is addition, subtraction, or void to replace.
template <class Combine, class T, class Index> WEFT_DETAIL_DEVICE void run_scatter(const scatter_arguments& given) {
  if (given.guard.is_stopped()) return;
  const auto* const indices = static_cast<const Index*>(given.indices);
  const int own = thread_number() % warp_threads;
  const index_t warps = block_count() * thread_count() / warp_threads;
  for (index_t item = (block_number() * thread_count() + thread_number()) / warp_threads; item < given.items;
       item += warps) {
    index_t group = item / given.owners;
    const index_t first_column = given.stripes.split(group) * given.stripe;
    const index_t end_column = min(given.inner, first_column + given.stripe);
    const index_t owner = item & (given.owners - 1);
    for (index_t first = 0; first < given.updates; first += warp_threads) {
      const index_t seen = first + own < given.updates ? index_t{indices[first + own]} : -1;
      unsigned found =
          __ballot_sync(whole_warp, seen >= 0 && seen < given.length && (seen & (given.owners - 1)) == owner);
      for (; found != 0; found &= found - 1) {
        const index_t update = first + __ffs(static_cast<int>(found)) - 1;
        const T* const from = static_cast<const T*>(given.rows) + (group * given.updates + update) * given.inner;
        if constexpr (scatter_rounds<Combine, T>) {
          auto* const to = static_cast<wide_sum<T>*>(given.sums) +
                           (group * given.slots + given.slot_of(indices[update])) * given.inner;
          for (index_t c = first_column + own; c < end_column; c += warp_threads) to[c].add(from[c]);
        } else {
          T* const to = static_cast<T*>(given.table) + (group * given.length + indices[update]) * given.inner;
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
}

template <class Combine, class T, class Index>
WEFT_DETAIL_KERNEL scatter_rows(WEFT_DETAIL_ARGUMENTS scatter_arguments given) {
  WEFT_DETAIL_ON_DEVICE(run_scatter<Combine, T, Index>(given);)
}

template <class T, class Index> WEFT_DETAIL_KERNEL clear_scattered_sums(WEFT_DETAIL_ARGUMENTS scatter_arguments given) {
  WEFT_DETAIL_ON_DEVICE(run_clear_sums<T, Index>(given);)
}

template <class Combine, class T, class Index>
WEFT_DETAIL_KERNEL round_scattered_sums(WEFT_DETAIL_ARGUMENTS scatter_arguments given) {
  WEFT_DETAIL_ON_DEVICE(run_round_sums<Combine, T, Index>(given);)
}

inline index_t scattered_sums(const launch& l) {
  return l.geometry()[0] * min(l.geometry()[1], l.geometry()[2]) * l.geometry()[3];
}

inline index_t scatter_mark_bytes(const launch& l) { return round_up<index_t>(8 * l.geometry()[2], 16); }

inline scatter_arguments scatter_arguments_of(const launch& l) {
  constexpr index_t busy_warps = 4096, least_updates = 4;  // of each owner
  const index_t outer = l.geometry()[0], updates = l.geometry()[1], length = l.geometry()[2], inner = l.geometry()[3];
  const index_t stripes = divide_up(inner, scatter_arguments::stripe);
  const index_t owners =
      power_of_two_above(min(min(length, updates / least_updates), busy_warps / (outer * stripes)), busy_warps);
  return {l.device->next_watch(),
          l.base(0),
          l.base(1),
          l.base(2),
          updates,
          length,
          inner,
          owners,
          divisor::of(stripes),
          outer * stripes * owners,
          nullptr,
          nullptr,
          min(updates, length),
          scattered_sums(l)};
}

template <class Combine, class T, class Index> struct scatter_driver {
  static constexpr bool rounds = scatter_rounds<Combine, T>;

  static void run(const void*, const launch& l) {
    if (scattered_sums(l) == 0) return;
    scatter_arguments arguments = scatter_arguments_of(l);
    const grid for_sums = grid::for_threads(arguments.sum_count);
    if constexpr (rounds) {
      if (arguments.length > arguments.updates) arguments.marks = reinterpret_cast<index_t*>(l.shared_scratch);
      arguments.sums = l.shared_scratch + scatter_mark_bytes(l);
      l.device->start(&clear_scattered_sums<T, Index>, for_sums, arguments);
    }
    l.device->start(&scatter_rows<Combine, T, Index>, grid::for_threads(arguments.items * warp_threads), arguments);
    if constexpr (rounds) l.device->start(&round_scattered_sums<Combine, T, Index>, for_sums, arguments);
  }

  static kernel::workspace need(const void*, const launch& l) {
    return {rounds ? scatter_mark_bytes(l) + scattered_sums(l) * index_t{sizeof(wide_sum<T>)} : 0};
  }
};

}  // namespace weft::detail::cuda_backend
