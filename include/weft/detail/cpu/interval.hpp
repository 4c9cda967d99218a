// Half-open ranges of indices, and how they are divided among tasks.
#pragma once

#include <weft/core/detail/extent.hpp>
#include <weft/detail/support/constexpr_vector.hpp>

namespace weft::detail::cpu_backend {

struct interval {
  index_t first;
  index_t end;
};

// Piece `index` of [0, count), which is cut into nearly equal `pieces` at multiples of `grain`.
inline interval split_evenly(index_t count, index_t index, index_t pieces, index_t grain = 1) {
  const index_t grains = divide_up(count, grain);
  const auto boundary = [&](index_t piece) {
    return min(count, (grains / pieces * piece + min(piece, grains % pieces)) * grain);
  };
  return {boundary(index), boundary(index + 1)};
}

}  // namespace weft::detail::cpu_backend
