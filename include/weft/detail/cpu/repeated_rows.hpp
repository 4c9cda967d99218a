// Finds the rows that a scatter's indices name more than once.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/constexpr_vector.hpp>

namespace weft::detail::cpu_backend {

// Numbers those rows from 0. It is a hash table in scratch memory, so its cost follows the indices and not the
// destination. Target is a parameter so that each instruction set has its own symbols.
template <class Target> class repeated_rows {
 public:
  static constexpr index_t not_repeated = -1;  // the number of a row that is named once

  static index_t max_count(index_t updates, index_t length) { return min(length, updates / 2); }
  static index_t bytes(index_t updates, index_t length) {
    return round_up<index_t>(capacity(updates, length) * index_t{sizeof(entry)} + max_count(updates, length) * 8, 64);
  }

  template <class Index> repeated_rows(std::byte* memory, const Index* indices, index_t updates, index_t length)
      : entries_(reinterpret_cast<entry*>(memory)),
        mask_(capacity(updates, length) - 1),
        rows_(reinterpret_cast<index_t*>(entries_ + mask_ + 1)),
        shift_(length <= mask_ + 1 ? 0 : std::countl_zero(static_cast<std::uint64_t>(mask_))) {
    for (index_t at = 0; at <= mask_; ++at) entries_[at] = {vacant, not_repeated};
    for (index_t i = 0; i < updates; ++i) {
      const index_t row = indices[i];
      if (row < 0 || row >= length) continue;
      entry& slot = entry_of(row);
      if (slot.row == vacant) {
        slot.row = row;
      } else if (slot.number == not_repeated) {
        rows_[slot.number = count_++] = row;
      }
    }
  }

  [[nodiscard]] index_t count() const { return count_; }
  [[nodiscard]] index_t row(index_t number) const { return rows_[number]; }
  [[nodiscard]] index_t number_of(index_t row) const { return entry_of(row).number; }

 private:
  struct entry {
    index_t row, number;
  };
  static constexpr index_t vacant = -1;

  static index_t capacity(index_t updates, index_t length) {
    return static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(min(2 * updates + 2, length))));
  }

  // Fibonacci hashing, unless there is room for every row.
  [[nodiscard]] entry& entry_of(index_t row) const {
    if (shift_ == 0) return entries_[row];
    auto at = static_cast<index_t>(static_cast<std::uint64_t>(row) * 0x9E3779B97F4A7C15U >> shift_);
    while (entries_[at].row != row && entries_[at].row != vacant) at = (at + 1) & mask_;
    return entries_[at];
  }

  entry* entries_;
  index_t mask_;
  index_t* rows_;
  int shift_;
  index_t count_ = 0;
};

}  // namespace weft::detail::cpu_backend
