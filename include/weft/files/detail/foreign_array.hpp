// An array as a file or another library holds it: of any element type, byte order, alignment and order of axes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include <weft/core/shape.hpp>
#include <weft/files/detail/bytes.hpp>
#include <weft/files/detail/foreign_type.hpp>

namespace weft::detail {

using size_list = std::vector<index_t>;

inline std::string to_text(const size_list& sizes) {
  std::string text;
  for (const index_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return '[' + text + ']';
}

// A run-time extent counts as its bound.
inline size_list sizes_of(const shape_value& shape) {
  size_list sizes;
  for (int axis = 0; axis < shape.rank; ++axis) sizes.push_back(bound_of(shape.axes[axis]));
  return sizes;
}

// The sizes of the whole tensor, given the shape of one rank's slice.
inline size_list whole_sizes_of(const shape_value& slice) {
  size_list sizes = sizes_of(slice);
  for (int axis = 0; axis < slice.rank; ++axis) sizes[axis] *= parts_of(slice.axes[axis]);
  return sizes;
}

// Where a rank's slice begins, in elements of a whole tensor that has these strides.
inline index_t slice_start(const shape_value& slice, int rank, const size_list& strides) {
  index_t start = 0;
  for (int axis = 0; axis < slice.rank; ++axis) {
    const extent& part = slice.axes[axis];
    if (parts_of(part) > 1) start += rank / part.symbols[0]->stride % parts_of(part) * bound_of(part) * strides[axis];
  }
  return start;
}

inline constexpr std::size_t max_foreign_axes = 64;

// A header may state sizes whose product overflows.
inline void require_addressable(const size_list& sizes, const origin& from) {
  index_t room = index_t{1} << 59U;
  for (const index_t size : sizes) room = size < 0 ? 0 : room / max<index_t>(size, 1);
  if (room == 0) from.fail("the shape " + to_text(sizes) + " is negative, or past the limit of 2^59 elements");
}

struct foreign_array {
  foreign_type type{};
  size_list sizes{};
  const char* data = nullptr;  // null until the elements have been read
  size_list strides{};         // in elements; empty for row-major order

  [[nodiscard]] int rank() const { return length_of(sizes); }

  [[nodiscard]] index_t count() const {
    index_t product = 1;
    for (const index_t size : sizes) product *= size;
    return product;
  }

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(count() * type.bytes); }
  [[nodiscard]] std::string description() const { return type.name() + to_text(sizes); }

  [[nodiscard]] size_list row_major_strides() const {
    size_list steps(sizes.size(), 1);
    for (int axis = rank() - 1; axis > 0; --axis) steps[axis - 1] = steps[axis] * sizes[axis];
    return steps;
  }

  [[nodiscard]] bool is_row_major() const {
    if (strides.empty() || count() == 0) return true;
    const size_list steps = row_major_strides();
    for (int axis = 0; axis < rank(); ++axis) {
      if (sizes[axis] > 1 && strides[axis] != steps[axis]) return false;
    }
    return true;
  }

  // Axis i of the result is axis order[i] of this one.
  [[nodiscard]] foreign_array permuted(const std::vector<int>& order) const {
    const size_list steps = strides.empty() ? row_major_strides() : strides;
    foreign_array result{.type = type, .data = data};
    for (const int axis : order) {
      result.sizes.push_back(sizes[axis]);
      result.strides.push_back(steps[axis]);
    }
    return result;
  }
};

}  // namespace weft::detail
