// The sizes of a concrete tensor, and the position of its elements.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <weft/detail/exec/extent_values.hpp>

namespace weft::detail {

[[noreturn]] WEFT_DETAIL_COLD inline void fail_on_size(const shape_value& shape, int axis, index_t size) {
  const extent& declared = shape.axes[axis];
  message cause;
  cause << "axis " << axis << " of " << shape << " cannot have the size " << size;
  if (!is_static(declared) && bound_of(declared) != no_bound) cause << "; its bound is " << bound_of(declared);
  fail("tensor", cause);
}

[[noreturn]] WEFT_DETAIL_COLD inline void fail_on_index(int axis, index_t index, index_t size) {
  fail("tensor", message() << "index " << index << " is outside [0, " << size << ") on axis " << axis);
}

[[noreturn]] WEFT_DETAIL_COLD inline void fail_on_count(const shape_value& shape) {
  fail("tensor", message() << "the sizes of " << shape << " make 2^59 elements or more");
}

// A row-major layout of the given Shape. It stores only the sizes of the run-time axes.
template <class Shape> class layout {
  struct axis_info {
    int slot = none;       // in sizes_, if the extent is known only at run time
    index_t bound = 0;     // the size itself, if it is static
    index_t multiple = 1;  // every size is a multiple of this
  };

  WEFT_DETAIL_LOCAL static constexpr std::array<axis_info, max(Shape::rank, 1)> axis_table = [] {
    std::array<axis_info, max(Shape::rank, 1)> table{};
    for (int axis = 0, slots = 0; axis < Shape::rank; ++axis) {
      const extent declared = value_of<Shape>.axes[axis];
      table[axis].slot = is_static(declared) ? none : slots++;
      table[axis].bound = bound_of(declared);
      table[axis].multiple = unnamed(declared).factor;
    }
    return table;
  }();

 public:
  static constexpr int rank = Shape::rank;
  static constexpr int run_time_axes = [] {
    int count = 0;
    for (int axis = 0; axis < Shape::rank; ++axis) count += is_static(value_of<Shape>.axes[axis]) ? 0 : 1;
    return count;
  }();
  static constexpr index_t max_elements = bound_of(value_of<Shape>.count());

  // Every run-time extent is 0.
  layout() = default;

  // From a size for each run-time axis.
  explicit layout(const std::array<index_t, run_time_axes>& sizes) {
    for (int axis = 0; axis < rank; ++axis) {
      if (axis_table[axis].slot != none) set(axis, sizes[axis_table[axis].slot]);
    }
    require_addressable();
  }

  // From size_of_axis(axis) for every axis.
  template <class Sizes> static layout from_axes(const Sizes& size_of_axis) {
    layout result;
    for (int axis = 0; axis < rank; ++axis) result.set(axis, size_of_axis(axis));
    result.require_addressable();
    return result;
  }

  static bool is_run_time(int axis) { return axis_table[axis].slot != none; }

  static bool admits(int axis, index_t size) {
    const axis_info& info = axis_table[axis];
    return info.slot == none ? size == info.bound : size >= 0 && size <= info.bound && size % info.multiple == 0;
  }

  [[nodiscard]] index_t operator[](int axis) const {
    if constexpr (run_time_axes > 0) {
      if (axis_table[axis].slot != none) return sizes_[axis_table[axis].slot];
    }
    return axis_table[axis].bound;
  }

  [[nodiscard]] index_t count() const {
    if constexpr (run_time_axes == 0) return max_elements;
    index_t element_count = 1;
    for (int axis = 0; axis < rank; ++axis) element_count *= (*this)[axis];
    return element_count;
  }

  [[nodiscard]] index_t checked_extent(int axis) const {
    const int from_front = normalize_axis(axis, rank);
    if (from_front == none) fail("tensor", message() << "there is no axis " << axis << " in " << value_of<Shape>);
    return (*this)[from_front];
  }

  [[nodiscard]] index_t offset(const std::array<index_t, rank>& index) const {
    index_t position = 0;
    for (int axis = 0; axis < rank; ++axis) {
      if (index[axis] < 0 || index[axis] >= (*this)[axis]) fail_on_index(axis, index[axis], (*this)[axis]);
      position = position * (*this)[axis] + index[axis];
    }
    return position;
  }

  [[nodiscard]] bool same_as(const layout& other) const { return sizes_ == other.sizes_; }

 private:
  void require_addressable() const {
    if constexpr (run_time_axes > 0 && max_elements == no_bound) {
      index_t element_count = 1;
      for (int axis = 0; axis < rank; ++axis)
        element_count = capped_product(element_count, max<index_t>((*this)[axis], 1));
      if (element_count == no_bound) fail_on_count(value_of<Shape>);
    }
  }

  void set(int axis, index_t size) {
    if (!admits(axis, size)) fail_on_size(value_of<Shape>, axis, size);
    if constexpr (run_time_axes > 0) {
      if (axis_table[axis].slot != none) sizes_[axis_table[axis].slot] = size;
    }
  }

  struct no_sizes {  // libc++'s std::array of no items is not empty
    bool operator==(const no_sizes&) const = default;
  };
  [[no_unique_address]] std::conditional_t<run_time_axes == 0, no_sizes, std::array<index_t, run_time_axes>> sizes_{};
};

}  // namespace weft::detail
