// An enumeration's traits are a table with a row for each enumerator, so no code depends on their order.
#pragma once

namespace weft::detail {

// Whether the rows, which name their enumerator as `kind`, can be indexed by it.
template <class Row, int Size, class Enum> constexpr bool has_a_row_for_each(const Row (&rows)[Size], Enum last) {
  for (int i = 0; i != Size; ++i) {
    if (static_cast<int>(rows[i].kind) != i) return false;
  }
  return static_cast<int>(last) == Size - 1;
}

}  // namespace weft::detail
