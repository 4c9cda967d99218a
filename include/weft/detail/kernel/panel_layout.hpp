// Where the elements of a gemm's right operand lie once all of it is packed.
#pragma once

#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/arithmetic.hpp>

namespace weft::detail::kernel {

// No panel is wider, or rounds its columns up further.
inline constexpr index_t max_panel_columns = 64;

// The packed filter of a gemm over windows follows a header, and may have 16 rows for each 9: see winograd_driver.hpp.
inline constexpr index_t window_header_bytes = 64;

// A right operand of more elements comes from memory, and is not worth a second copy.
inline constexpr index_t min_streamed_weights = index_t{1} << 21U;

// A matrix [k, n], as one block of `kc` rows after another. A block is one panel of columns after another, each
// row-major. The last panel's columns are rounded up to a multiple of `ragged_unit`, and a block's to `columns`.
struct panel_layout {
  index_t k, n, kc, panel, ragged_unit, columns;

  // The offset of row `row` in the panel that begins at the column `first`.
  [[nodiscard]] index_t row_of_panel(index_t row, index_t first) const {
    const index_t top = row / kc * kc;
    return top * columns + first * min(kc, k - top) + (row - top) * min(panel, round_up(n - first, ragged_unit));
  }
};

}  // namespace weft::detail::kernel
