// Shapes as sets of named dimensions.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <weft/ops/reduction/reduce.hpp>

namespace weft::detail::mesh_impl {

constexpr bool is_named(const extent& dimension) {
  return dimension.factor == 1 && dimension.degree == 1 && dimension.symbols[0]->kind == symbol_kind::fixed;
}

constexpr const char* name_of(const extent& dimension) {
  return dimension.degree == 0 ? "" : dimension.symbols[0]->name;
}
constexpr hash_t name_hash(const extent& dimension) { return hash_text(name_of(dimension)); }

constexpr int axis_of_dimension(const extent& dimension, const shape_value& among) {
  for (int axis = 0; axis < among.rank; ++axis) {
    if (among.axes[axis] == dimension) return axis;
  }
  return none;
}

constexpr bool has(const shape_value& among, const extent& dimension) {
  return axis_of_dimension(dimension, among) != none;
}

// The dimensions of `all` that `others` has, or lacks.
constexpr shape_value filtered(const shape_value& all, const shape_value& others, bool has_them) {
  shape_value result;
  for (int axis = 0; axis < all.rank; ++axis) {
    if (has(others, all.axes[axis]) == has_them) result.push(all.axes[axis]);
  }
  return result;
}

constexpr shape_value without(const shape_value& all, const shape_value& others) {
  return filtered(all, others, false);
}

// In the order of a shape that has them all, or else of their first appearance.
constexpr shape_value ordered_union(std::initializer_list<const shape_value*> shapes) {
  shape_value all;
  for (const shape_value* dimensions : shapes) {
    const shape_value more = without(*dimensions, all);
    for (int axis = 0; axis < more.rank; ++axis) all.push(more.axes[axis]);
  }
  for (const shape_value* dimensions : shapes) {
    if (dimensions->rank == all.rank) return *dimensions;
  }
  return all;
}

// A bit for each axis of `among` that is one of the dimensions.
constexpr int mask_of(const shape_value& dimensions, const shape_value& among) {
  int mask = 0;
  for (int axis = 0; axis < among.rank; ++axis) mask += has(dimensions, among.axes[axis]) ? 1 << axis : 0;
  return mask;
}

// What permutes `from` into the order of `to`, which may have more.
constexpr permutation order_for(const shape_value& from, const shape_value& to) {
  const shape_value sorted = filtered(to, from, true);
  permutation order = 0;
  for (int axis = 0; axis < sorted.rank; ++axis) order |= place_axis(axis, axis_of_dimension(sorted.axes[axis], from));
  return order;
}

template <class... Shapes> struct union_source {
  static constexpr shape_value value = ordered_union({&value_of<Shapes>...});
};
template <class... Shapes> using union_of = spelled_shape<union_source<Shapes...>>;

template <class All, class Others> struct difference_source {
  static constexpr shape_value value = without(value_of<All>, value_of<Others>);
};
template <class All, class Others> using difference_of = spelled_shape<difference_source<All, Others>>;

template <class Shape, auto Dimension> inline constexpr int axis_for =
    axis_of_dimension(extent_of(Dimension), value_of<Shape>);

template <auto Dimension> inline constexpr index_t size_of_dimension = bound_of(extent_of(Dimension));

template <class Shape, int Axis> struct axis_name {
  static constexpr const char* chars = name_of(value_of<Shape>.axes[Axis]);
};

// Whether the tensor has all the dimensions. If not, this diagnoses it.
template <class Shape, class Wanted> constexpr bool has_dimensions() {
  using missing = difference_of<Wanted, Shape>;
  if constexpr (missing::rank > 0) {
    WEFT_DETAIL_REPORT("mesh: the tensor has no such dimension", quoted<axis_name<missing, 0>>)
  }
  return missing::rank == 0;
}

template <bool IsOutput, auto... Dimensions> struct dimension_list {
  static constexpr bool is_output = IsOutput;
  using shape_type = shape<Dimensions...>;
  enum class is : std::uint8_t { list };
  friend constexpr dimension_list dimensions_in(is) { return {}; }
};

template <class T>
concept dimensions_argument = extent_argument<T> || requires(T list) { dimensions_in(list); };

struct listed_dimensions {
  shape_value listed, output;
  bool has_output = false;

  template <class Argument> constexpr void add(Argument argument) {
    if constexpr (extent_argument<Argument>) {
      listed.push(extent_of(argument));
    } else {
      using list = decltype(dimensions_in(argument));
      const shape_value& members = value_of<typename list::shape_type>;
      for (int axis = 0; axis < members.rank; ++axis) (list::is_output ? output : listed).push(members.axes[axis]);
      has_output = has_output || list::is_output;
    }
  }
};

// An operation's angle brackets: the dimensions in output<...>, and the others that are listed.
template <auto... Arguments> struct dimension_arguments {
  static constexpr listed_dimensions all = [] {
    listed_dimensions parsed;
    (parsed.add(Arguments), ...);
    return parsed;
  }();
  struct listed_source {
    static constexpr shape_value value = all.listed;
  };
  struct output_source {
    static constexpr shape_value value = all.output;
  };
  static constexpr bool has_output = all.has_output;
  using listed = spelled_shape<listed_source>;
  using output = spelled_shape<output_source>;
};

}  // namespace weft::detail::mesh_impl
