// How shapes combine: by broadcasting, or by being equal.
#pragma once

#include <initializer_list>
#include <weft/core/shape.hpp>

namespace weft::detail {

struct combined_shape {
  bool possible = true;
  shape_value shape;
};

// Only a static 1 broadcasts. Run-time extents that meet must be equal.
constexpr combined_shape combine(std::initializer_list<const shape_value*> shapes, bool broadcasting) {
  combined_shape result{true, **shapes.begin()};
  for (const shape_value* other : shapes) {
    if (!broadcasting && other->rank != result.shape.rank) return {false, {}};
    const shape_value so_far = result.shape;
    const int rank = max(so_far.rank, other->rank);
    result.shape.rank = rank;
    for (int from_end = 1; from_end <= rank; ++from_end) {
      const extent a = from_end <= so_far.rank ? so_far.axes[so_far.rank - from_end] : extent{};
      const extent b = from_end <= other->rank ? other->axes[other->rank - from_end] : extent{};
      extent& axis = result.shape.axes[rank - from_end];
      if (broadcasting && is_exactly(a, 1) != is_exactly(b, 1)) {
        axis = is_exactly(a, 1) ? b : a;
      } else if (compare_axes(a, b) == equality::impossible) {
        return {false, {}};
      } else {
        axis = more_exact(a, b);
      }
    }
  }
  return result;
}

template <bool Broadcasting, class... Shapes> struct combination {
  static constexpr combined_shape result = combine({&value_of<Shapes>...}, Broadcasting);
  static constexpr bool possible = result.possible;
  static constexpr shape_value value = result.shape;
};

// The shape that all broadcast to, and the shape that all are equal to. Each has `possible` and `value`.
template <class... Shapes> using broadcast_of = combination<true, Shapes...>;
template <class... Shapes> using common_of = combination<false, Shapes...>;

// From, with each axis that only a run-time check can show to equal To's replaced by To's.
template <class From, class To, bool Broadcasting> struct conformed_source {
  static constexpr shape_value value = [] {
    shape_value result = value_of<From>;
    for (int from_end = 1; from_end <= result.rank; ++from_end) {
      extent& axis = result.axes[result.rank - from_end];
      const extent& target = value_of<To>.axes[To::rank - from_end];
      const bool broadcasts = Broadcasting && is_exactly(axis, 1);
      if (!broadcasts && compare_sizes(axis, target) != equality::is_static) axis = target;
    }
    return result;
  }();
  static constexpr bool differs = id_of(value) != shape_info<From>::id;
};

// Whether `from` can be broadcast to exactly `to`.
constexpr bool broadcasts_to(const shape_value& from, const shape_value& to) {
  if (from.rank > to.rank) return false;
  for (int from_end = 1; from_end <= from.rank; ++from_end) {
    const extent& axis = from.axes[from.rank - from_end];
    if (!is_exactly(axis, 1) && compare_axes(axis, to.axes[to.rank - from_end]) == equality::impossible) return false;
  }
  return true;
}

}  // namespace weft::detail
