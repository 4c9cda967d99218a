// The routine behind sorting and top_k.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <weft/graph/detail/routine.hpp>

namespace weft::detail {

template <class T> using sort_key = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

// An unsigned integer with the order of x, in which NaN is the largest and the two zeros are equal.
template <class T> WEFT_DETAIL_IN_KERNELS sort_key<T> sort_key_of(T x) {
  using key = sort_key<T>;
  constexpr int last_bit = 8 * sizeof(key) - 1;
  constexpr key sign = key{1} << last_bit;
  if constexpr (std::integral<T>) {
    return static_cast<key>(x) ^ sign;
  } else {
    key bits = 0;
    std::memcpy(&bits, &x, sizeof x);
    const key if_negative = key{0} - (bits >> last_bit);
    return x != x ? ~key{0} : sign + (((bits & ~sign) ^ if_negative) - if_negative);
  }
}

// A partial, stable argsort. An item is one row of `item.rows` elements, and its result is the positions of the first
// `item.columns` in sorted order.
template <class T, bool Descending> struct argsort_routine : routine<argsort_routine<T, Descending>> {
  static constexpr const char* name = "sort";
  static constexpr hash_t attribute = hash({static_cast<hash_t>(dtype_code<T>), Descending});
  using key = sort_key<T>;
  using entry = keyed<key>;

  // A count for each thread, the entries, and as many spare ones.
  static constexpr index_t scratch_bytes(const routine_item& item) {
    return index_t{sizeof(index_t)} * max_routine_threads + 2 * index_t{sizeof(entry)} * item.rows;
  }

  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static void run(const routine_item& item, std::int32_t* positions, const T* elements) {
    const index_t length = item.rows, kept = min(item.columns, length);
    if (kept == 0) return;
    const T* const row = elements + item.number * length;
    auto* const entries = reinterpret_cast<entry*>(item.scratch_as<index_t>() + max_routine_threads);
    index_t count = none;
    if constexpr (Descending) count = select_candidates<ThreadGroup>(item, row, entries);
    if (count == none) {
      count = length;
      for_each_in_group<ThreadGroup>(0, length, [=](index_t i) { entries[i] = entry_for(row, i); });
    }
    const entry* const sorted = ThreadGroup::sort(entries, entries + length, count);
    for_each_in_group<ThreadGroup>(0, kept, [sorted, result = positions + item.number * item.columns](index_t i) {
      result[i] = static_cast<std::int32_t>(sorted[i].position);
    });
  }

 private:
  WEFT_DETAIL_IN_KERNELS static entry entry_for(const T* row, index_t i) {
    return {Descending ? ~sort_key_of(row[i]) : sort_key_of(row[i]), static_cast<key>(i)};
  }

  // A value that at least k elements reach: the row is dealt out to groups, and this is the k-th of their maxima.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static T threshold(const T* row, index_t length, index_t k, index_t groups, entry* entries) {
    constexpr int lanes = ThreadGroup::lanes;
    auto* const maxima = reinterpret_cast<T*>(entries + groups);
    for (index_t first = 0; first + groups <= length; first += groups) {
      for (index_t i = ThreadGroup::thread_index() * lanes; i < groups; i += ThreadGroup::thread_count() * lanes) {
        const auto x = ThreadGroup::template load<true>(row + first + i, lanes);
        const auto so_far = ThreadGroup::template load<true>(first == 0 ? row + i : maxima + i, lanes);
        ThreadGroup::template store<true>(maxima + i, greatest(so_far, x), lanes);
      }
    }
    ThreadGroup::barrier();
    for_each_in_group<ThreadGroup>(0, groups, [=](index_t i) { entries[i] = entry_for(maxima, i); });
    const T value = maxima[ThreadGroup::sort(entries, entries + length, groups)[k - 1].position];
    ThreadGroup::barrier();  // before the entries are used again
    return value;
  }

  // Lists the elements that can be among the largest, which are usually few more than are kept. Returns their number,
  // or none if too many are kept for that to pay.
  template <class ThreadGroup>
  WEFT_DETAIL_IN_KERNELS static index_t select_candidates(const routine_item& item, const T* row, entry* entries) {
    constexpr int lanes = ThreadGroup::lanes;
    const index_t length = item.rows, k = item.columns;
    const index_t groups =
        round_up(max(2 * k, min<index_t>(length / 256, 128)), ThreadGroup::thread_count() * index_t{lanes});
    if (2 * groups > length) return none;
    const T bound = threshold<ThreadGroup>(row, length, k, groups, entries);

    // After k candidates, one that only ties with the bound comes too late. The comparisons let NaN pass.
    const auto search = [=](index_t first, index_t end, auto offer) {
      for (index_t found = 0; first < end; first += lanes) {
        const bool takes_ties = found < k;
        if constexpr (lanes > 1) {
          if (first + lanes <= end) {
            const auto x = ThreadGroup::template load<true>(row + first, lanes);
            if (!any(!(takes_ties ? x < bound : x <= bound))) continue;
          }
        }
        for (index_t i = first; i < min<index_t>(first + lanes, end); ++i) {
          const bool is_candidate = !(takes_ties ? row[i] < bound : row[i] <= bound);
          found += is_candidate ? 1 : 0;
          offer(i, is_candidate);
        }
      }
    };
    const index_t count =
        compact_in_group<ThreadGroup>(length, item.scratch_as<index_t>(), search,
                                      [=](index_t place, index_t i) { entries[place].position = static_cast<key>(i); });
    for_each_in_group<ThreadGroup>(
        0, count, [=](index_t i) { entries[i] = entry_for(row, static_cast<index_t>(entries[i].position)); });
    return count;
  }
};

}  // namespace weft::detail
