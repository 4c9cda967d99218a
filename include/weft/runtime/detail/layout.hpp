// The sizes of a concrete tensor, and the position of its elements.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <weft/detail/exec/extent_values.hpp>

namespace weft::detail {

[[noreturn]] WEFT_DETAIL_COLD inline void refuse_size(const shape_value& shape, int axis, index_t size) {
  const extent& own = shape.axes[axis];
  message cause;
  cause << "axis " << axis << " of " << shape << " cannot have the size " << size;
  if (!is_static(own)) cause << "; its bound is " << bound_of(own);
  fail("tensor", cause);
}

[[noreturn]] WEFT_DETAIL_COLD inline void refuse_index(int axis, index_t index, index_t size) {
  fail("tensor", message() << "index " << index << " is outside [0, " << size << ") on axis " << axis);
}

template <class Shape> class layout {
  // For each axis, its place among the run-time ones, or `none`; then their number.
  static constexpr std::array<int, Shape::rank + 1> places = [] {
    std::array<int, Shape::rank + 1> result{};
    for (int axis = 0; axis < Shape::rank; ++axis)
      result[axis] = is_static(value_of<Shape>.axes[axis]) ? none : result.back()++;
    return result;
  }();

  static constexpr std::array<index_t, Shape::rank + 1> bounds = [] {
    std::array<index_t, Shape::rank + 1> result{};
    for (int axis = 0; axis < Shape::rank; ++axis) result[axis] = bound_of(value_of<Shape>.axes[axis]);
    result.back() = bound_of(value_of<Shape>.count());
    return result;
  }();

  // What each size is a multiple of.
  static constexpr std::array<index_t, Shape::rank + 1> factors = [] {
    std::array<index_t, Shape::rank + 1> result{};
    for (int axis = 0; axis < Shape::rank; ++axis) result[axis] = unnamed(value_of<Shape>.axes[axis]).factor;
    return result;
  }();

 public:
  static constexpr int rank = Shape::rank;
  static constexpr int run_time_axes = places.back();
  static constexpr index_t most_elements = bounds.back();

  // Every run-time extent is 0.
  layout() = default;

  // From a size for each run-time axis.
  explicit layout(const std::array<index_t, run_time_axes>& sizes) {
    for (int axis = 0; axis < rank; ++axis) {
      if (places[axis] != none) set(axis, sizes[places[axis]]);
    }
  }

  // From size_of_axis(axis) for every axis.
  template <class Sizes> static layout from_axes(const Sizes& size_of_axis) {
    layout result;
    for (int axis = 0; axis < rank; ++axis) result.set(axis, size_of_axis(axis));
    return result;
  }

  static bool is_run_time(int axis) { return places[axis] != none; }

  static bool admits(int axis, index_t size) {
    return places[axis] == none ? size == bounds[axis] : size >= 0 && size <= bounds[axis] && size % factors[axis] == 0;
  }

  [[nodiscard]] index_t operator[](int axis) const {
    if constexpr (run_time_axes > 0) {
      if (places[axis] != none) return sizes_[places[axis]];
    }
    return bounds[axis];
  }

  [[nodiscard]] index_t count() const {
    if constexpr (run_time_axes == 0) return most_elements;
    index_t product = 1;
    for (int axis = 0; axis < rank; ++axis) product *= (*this)[axis];
    return product;
  }

  [[nodiscard]] index_t checked_extent(int axis) const {
    const int own = normalize_axis(axis, rank);
    if (own == none) fail("tensor", message() << "there is no axis " << axis << " in " << value_of<Shape>);
    return (*this)[own];
  }

  [[nodiscard]] index_t offset(const std::array<index_t, rank>& index) const {
    index_t position = 0;
    for (int axis = 0; axis < rank; ++axis) {
      if (index[axis] < 0 || index[axis] >= (*this)[axis]) refuse_index(axis, index[axis], (*this)[axis]);
      position = position * (*this)[axis] + index[axis];
    }
    return position;
  }

  [[nodiscard]] bool same_as(const layout& other) const { return sizes_ == other.sizes_; }

 private:
  void set(int axis, index_t size) {
    if (!admits(axis, size)) refuse_size(value_of<Shape>, axis, size);
    if constexpr (run_time_axes > 0) {
      if (places[axis] != none) sizes_[places[axis]] = size;
    }
  }

  [[no_unique_address]] std::array<index_t, run_time_axes> sizes_{};
};

}  // namespace weft::detail
