// Memory that a gemm will need next. The microkernel fetches it into the L2 cache a little at a time, between its
// multiply-adds, where that costs nothing; all at once, the prefetches would wait for each other.
#pragma once

#include <cstdint>
#include <weft/detail/cpu/interval.hpp>
#include <weft/detail/kernel/launch.hpp>

namespace weft::detail::cpu_backend {

// Each entry is the address of two cache lines, and may lie outside every object.
struct prefetch_queue {
  static constexpr index_t entry_bytes = 128;
  const std::uintptr_t *next = nullptr, *end = nullptr;

  WEFT_DETAIL_INLINE void advance() {
    if (next == end) return;
    const std::uintptr_t address = *next++;
    __builtin_prefetch(reinterpret_cast<const char*>(address), 0, 2);       // NOLINT(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const char*>(address + 64), 0, 2);  // NOLINT(performance-no-int-to-ptr)
  }
};

template <class T> class prefetch_list {
 public:
  // A smaller array is likely to be in the cache, and costs little if it is not.
  static bool pays_for(index_t elements, const kernel::launch& launch) {
    return elements * element_size >= launch.caches.level_2 / 16;
  }

  // What comes after so many entries is left out.
  void restart(index_t max_entries) { size_ = 0, room_ = min(max_entries, capacity); }

  // `count` runs of `length` elements, from `base[first]` on.
  WEFT_DETAIL_NOINLINE void add(const void* base, index_t first, index_t length, index_t count, index_t stride) {
    if (stride == length) length *= count, count = 1;
    const auto start = reinterpret_cast<std::uintptr_t>(base);
    for (index_t run = 0; run < count && size_ < room_; ++run) {
      const index_t entries = min(divide_up(length * element_size, prefetch_queue::entry_bytes), room_ - size_);
      auto address = start + static_cast<std::uintptr_t>((first + run * stride) * element_size);
      std::uintptr_t* const to = entries_ + size_;
      for (index_t i = 0; i < entries; ++i, address += prefetch_queue::entry_bytes) to[i] = address;
      size_ += entries;
    }
  }

  // The matrices that the epilogue reads or writes in a tile of C. Nearly always they have elements as large as C's.
  WEFT_DETAIL_NOINLINE void add_epilogue(const kernel::launch& launch, interval rows, interval columns) {
    if (launch.step->loops != 2 || launch.step->row_loops != 1) return;
    for (int access = 0; access < launch.step->loop_accesses; ++access) {
      const index_t* const strides = launch.strides(access);
      bool is_new = strides[0] == 1 && strides[1] != 0;
      for (int other = 0; other < access; ++other)
        is_new =
            is_new && (launch.base(other) != launch.base(access) || launch.origins[other] != launch.origins[access]);
      if (!is_new) continue;
      add(launch.base(access), launch.origins[access] + rows.first * strides[1] + columns.first,
          columns.end - columns.first, rows.end - rows.first, strides[1]);
    }
  }

  [[nodiscard]] prefetch_queue queue() const { return {entries_, entries_ + size_}; }

 private:
  static constexpr index_t capacity = 2048, element_size = sizeof(T);
  index_t size_ = 0, room_ = 0;
  std::uintptr_t entries_[capacity];
};

}  // namespace weft::detail::cpu_backend
