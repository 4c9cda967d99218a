/// @file
/// Shapes, as types and as the values that shape rules compute with.
#pragma once

#include <initializer_list>
#include <type_traits>
#include <weft/core/dim.hpp>

namespace weft {
namespace detail {

inline constexpr int max_rank = 12;

// A shape as a value.
struct shape_value {
  int rank = 0;
  extent axes[max_rank]{};

  constexpr void push(const extent& axis) { axes[rank++] = axis; }

  // The product of the axes [first, last).
  [[nodiscard]] constexpr extent count(int first = 0, int last = max_rank) const {
    extent product;
    for (int axis = first; axis < last && axis < rank; ++axis) product = product * axes[axis];
    return product;
  }
};

constexpr hash_t id_of(const shape_value& dims) {
  hash_t id = 3;
  for (int axis = 0; axis < dims.rank; ++axis) id = mix(id, id_of(dims.axes[axis]));
  return id;
}

constexpr shape_value make_shape_value(std::initializer_list<extent> axes) {
  shape_value result;
  for (const extent& axis : axes) {
    if (result.rank < max_rank) result.push(axis);
  }
  return result;
}

constexpr bool is_static(const shape_value& dims) {
  for (int axis = 0; axis < dims.rank; ++axis) {
    if (!is_static(dims.axes[axis])) return false;
  }
  return true;
}

// Whether one of the axes in the mask is split among the ranks of a mesh.
constexpr bool is_split(const shape_value& dims, unsigned mask = ~0U) {
  for (int axis = 0; axis < dims.rank; ++axis, mask >>= 1U) {
    if ((mask & 1U) != 0 && dims.axes[axis].degree > 0 && parts_of(dims.axes[axis]) > 1) return true;
  }
  return false;
}

constexpr bool has_negative_axis(const shape_value& dims) {
  for (int axis = 0; axis < dims.rank; ++axis) {
    if (dims.axes[axis].factor < 0) return true;
  }
  return false;
}

// Whether it could be addressed with each run-time extent at 1, with room for eight-byte elements. Runs check the rest.
constexpr bool is_addressable(const shape_value& dims) {
  index_t headroom = no_bound;
  for (int axis = 0; axis < dims.rank; ++axis) headroom /= max<index_t>(unnamed(dims.axes[axis]).factor, 1);
  return headroom > 0;
}

// A negative axis counts from the end. Returns `none` if there is no such axis.
constexpr int normalize_axis(index_t axis, int rank) {
  if (axis < -rank || axis >= rank) return none;
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

// A permutation of axes. Bits [4i, 4i + 4) say which axis of the operand becomes axis i of the result.
using permutation = std::uint64_t;

constexpr int source_axis(permutation order, int axis) {
  return static_cast<int>((order >> (4U * static_cast<unsigned>(axis))) & 15U);
}

constexpr permutation place_axis(int axis, int source) {
  return static_cast<permutation>(source) << (4U * static_cast<unsigned>(axis));
}

}  // namespace detail

/// A shape, as a type.
/// @tparam Extents at most 12, from the outermost axis to the innermost: integers, dims, or extents computed from them
template <auto... Extents> struct shape {
  /// The number of axes.
  static constexpr int rank = sizeof...(Extents);
};

namespace detail {

// What is computed once for each shape type.
template <class Shape> struct shape_info;
template <auto... E> struct shape_info<shape<E...>> {
  static_assert(sizeof...(E) <= max_rank, "weft: shape: the highest rank is 12");
  WEFT_DETAIL_LOCAL static constexpr shape_value value = make_shape_value({extent_of(E)...});
  static constexpr hash_t id = id_of(value);
  static constexpr bool empty = ((bound_of(extent_of(E)) == 0) || ...);
  static constexpr extent at(int axis) { return value.axes[axis]; }
};

template <class Shape> inline constexpr const shape_value& value_of = shape_info<Shape>::value;

template <class Source> struct axes_source {
  static constexpr extent at(int axis) { return Source::value.axes[axis]; }
};

// The shape Source::value as a type, in canonical form.
template <class Source, auto... Done> constexpr auto spell_shape() {
  if constexpr (sizeof...(Done) == Source::value.rank) {
    return shape<Done...>{};
  } else {
    constexpr int axis = sizeof...(Done);
    constexpr auto next = spell_extent<axes_source<Source>, axis>();
    return spell_shape<Source, Done..., next>();
  }
}

template <class Source> using spelled_shape = decltype(spell_shape<Source>());

// The shape that a user wrote, with its integers respelled as `int`.
template <auto... E> constexpr auto declared_shape() {
  static_assert(!has_negative_axis(value_of<shape<E...>>), "weft: shape: an extent must not be negative");
  static_assert(is_addressable(value_of<shape<E...>>), "weft: shape: a tensor holds at most 2^59 elements");
  return spell_shape<shape_info<shape<E...>>>();
}

// The shape whose axis A is Source::axis<A>(). Each goes through a local, or nvcc would keep how it was computed.
template <class Source, int Rank, auto... Done> constexpr auto shape_by_axis() {
  if constexpr (sizeof...(Done) == Rank) {
    return spell_shape<shape_info<shape<Done...>>>();
  } else {
    constexpr auto next = Source::template axis<sizeof...(Done)>();
    return shape_by_axis<Source, Rank, Done..., next>();
  }
}

// One extent of a shape, as a template argument.
template <class Shape, int Axis> constexpr auto axis_of() { return spell_extent<shape_info<Shape>, Axis>(); }

template <class Shape, int First, int Last> struct count_source {
  static constexpr extent at(int) { return value_of<Shape>.count(First, Last); }
};

// The product of the axes [First, Last).
template <class Shape, int First = 0, int Last = max_rank> constexpr auto count_of() {
  return spell_extent<count_source<Shape, First, Last>, 0>();
}

// Shape with the axes [First, Last) replaced by those of Middle.
template <class Shape, int First, int Last, class Middle> struct splice_source {
  static constexpr shape_value value = [] {
    static_assert(Shape::rank - (Last - First) + Middle::rank <= max_rank, "weft: shape: the highest rank is 12");
    shape_value result;
    for (int axis = 0; axis < First; ++axis) result.push(value_of<Shape>.axes[axis]);
    for (int axis = 0; axis < Middle::rank; ++axis) result.push(value_of<Middle>.axes[axis]);
    for (int axis = Last; axis < Shape::rank; ++axis) result.push(value_of<Shape>.axes[axis]);
    return result;
  }();
};

template <class Shape, int First, int Last, class Middle = shape<>> using spliced =
    spelled_shape<splice_source<Shape, First, Last, Middle>>;

// The axes [First, Last).
template <class Shape, int First, int Last> using subshape = spliced<spliced<Shape, Last, Shape::rank>, 0, First>;

}  // namespace detail

/// The `shape` of a tensor or an expression.
/// @tparam E its type, which may be `const` or a reference
template <class E> using shape_of = typename std::remove_cvref_t<E>::shape_type;

/// The element type of a tensor or an expression.
/// @tparam E its type, which may be `const` or a reference
template <class E> using dtype_of = typename std::remove_cvref_t<E>::value_type;

namespace detail {

template <class Shape, index_t Axis> constexpr auto checked_axis_of() {
  constexpr int axis = normalize_axis(Axis, Shape::rank);
  static_assert(axis != none, "weft: dim_of: the shape has no such axis");
  if constexpr (axis == none) {
    return 1;
  } else {
    return axis_of<Shape, axis>();
  }
}

// Apart from dim_of, so that `invalid` can specialize it.
template <class E, std::int64_t Axis> inline constexpr auto extent_in = checked_axis_of<shape_of<E>, Axis>();

}  // namespace detail

/// The extent of an axis, to be used as a template argument. A plain one is an integer.
/// @tparam E the type of a tensor or an expression
/// @tparam Axis a negative one counts from the end
/// @refuses an axis outside [-rank, rank)
template <class E, std::int64_t Axis> inline constexpr auto dim_of = detail::extent_in<std::remove_cvref_t<E>, Axis>;

}  // namespace weft
