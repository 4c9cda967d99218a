// Finds the rows that a scatter's indices name more than once.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/constexpr_vector.hpp>

namespace weft::detail::cpu_backend {

// Numbers those rows from 0, in scratch memory. It has a bit for each row, or a hash table if the indices are few, so
// its cost follows them and not the destination. Target is a parameter so that each instruction set has its own
// symbols.
template <class Target> class repeated_rows {
 public:
  static constexpr index_t not_repeated = -1;  // the number of a row that is named once

  static constexpr index_t max_count(index_t updates, index_t length) { return min(length, updates / 2); }
  static constexpr index_t bytes(index_t updates, index_t length) {
    const index_t slots = min(length / 64, 4 * updates) + 4;  // enough for the words or for the entries
    return round_up<index_t>(max_count(updates, length) * 8 + slots * 16, 64);
  }

  template <class Index> repeated_rows(std::byte* memory, const Index* indices, index_t updates, index_t length)
      : rows_(reinterpret_cast<index_t*>(memory)) {
    void* const table = rows_ + max_count(updates, length);
    if (length / 64 < 4 * updates) {
      words_ = static_cast<word*>(table);
      count_ = mark_bits(indices, updates, length);
    } else {
      entries_ = static_cast<entry*>(table);
      count_ = fill_table(indices, updates, length);
    }
  }

  [[nodiscard]] index_t count() const { return count_; }
  [[nodiscard]] index_t row(index_t number) const { return rows_[number]; }
  [[nodiscard]] index_t number_of(index_t row) const {
    if (words_ == nullptr) return entry_of(row).number;
    const word& bits = words_[row >> 6];
    if ((bits.repeated & bit_of(row)) == 0) return not_repeated;
    return static_cast<index_t>(bits.before) + std::popcount(bits.repeated & (bit_of(row) - 1));
  }

 private:
  // Of 64 rows.
  struct word {
    std::uint64_t repeated;
    std::uint64_t before;  // how many earlier rows are repeated. Until that is known, a bit for each that is named.
  };

  struct entry {
    index_t row, number;
  };
  static constexpr index_t vacant = -1;

  static std::uint64_t bit_of(index_t row) { return std::uint64_t{1} << (row & 63); }

  // These two return the count.
  template <class Index> index_t mark_bits(const Index* indices, index_t updates, index_t length) {
    for (index_t at = 0; at <= length / 64; ++at) words_[at] = {0, 0};
    for (index_t i = 0; i < updates; ++i) {
      const index_t row = indices[i];
      if (row < 0 || row >= length) continue;
      word& bits = words_[row >> 6];
      const std::uint64_t named = bits.before;
      bits.repeated |= named & bit_of(row);
      bits.before = named | bit_of(row);
    }
    index_t count = 0;
    for (index_t at = 0; at <= length / 64; ++at) {
      words_[at].before = static_cast<std::uint64_t>(count);
      for (std::uint64_t rest = words_[at].repeated; rest != 0; rest &= rest - 1)
        rows_[count++] = 64 * at + std::countr_zero(rest);
    }
    return count;
  }

  template <class Index> index_t fill_table(const Index* indices, index_t updates, index_t length) {
    mask_ = std::bit_ceil(static_cast<std::uint64_t>(2 * updates + 2)) - 1;
    shift_ = std::countl_zero(mask_);
    for (std::uint64_t at = 0; at <= mask_; ++at) entries_[at] = {vacant, not_repeated};
    index_t count = 0;
    for (index_t i = 0; i < updates; ++i) {
      const index_t row = indices[i];
      if (row < 0 || row >= length) continue;
      entry& slot = entry_of(row);
      if (slot.row == vacant) {
        slot.row = row;
      } else if (slot.number == not_repeated) {
        rows_[slot.number = count++] = row;
      }
    }
    return count;
  }

  // Fibonacci hashing.
  [[nodiscard]] entry& entry_of(index_t row) const {
    std::uint64_t at = static_cast<std::uint64_t>(row) * 0x9E3779B97F4A7C15U >> shift_;
    while (entries_[at].row != row && entries_[at].row != vacant) at = (at + 1) & mask_;
    return entries_[at];
  }

  index_t* rows_;
  word* words_ = nullptr;
  entry* entries_ = nullptr;
  std::uint64_t mask_ = 0;
  int shift_ = 0;
  index_t count_ = 0;
};

}  // namespace weft::detail::cpu_backend
