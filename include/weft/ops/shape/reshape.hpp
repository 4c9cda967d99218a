/// @file
/// Operations that change the shape and keep the row-major order of the elements.
#pragma once

#include <initializer_list>
#include <weft/core/detail/broadcast.hpp>
#include <weft/graph/detail/call.hpp>

namespace weft {
namespace detail {

struct reshape_op {
  static constexpr operation describe() {
    return {.kind = op_kind::reshape, .name = "reshape", .differentiable = 1, .label = "element counts must be equal"};
  }
  template <int, class G, class X> static constexpr auto gradient(G g, auto, X) {
    if constexpr (std::is_same_v<shape_of<G>, shape_of<X>>) {
      return g;
    } else {
      return make<reshape_op, dtype_of<G>, shape_of<X>>(g);
    }
  }
};

// Unchecked at compile time.
template <class Shape, class X> constexpr auto reshape_to(X x) {
  if constexpr (std::is_same_v<Shape, typename X::shape_type>) {
    return x;
  } else {
    return make<reshape_op, typename X::value_type, Shape>(x);
  }
}

template <class Name> struct conform_op : reshape_op {
  static constexpr operation describe() {
    return {.kind = op_kind::reshape,
            .name = Name::chars,
            .tag = mix(hash_text("conform"), hash_text(Name::chars)),
            .options = option::keeps_sizes,
            .differentiable = 1,
            .label = "run-time extents must be equal"};
  }
};

// Renames the run-time extents of x to those of Target, and has every run check that they are equal. A failure names
// Rule. With Broadcasting, x lines up with the last axes of Target, and keeps its axes of extent 1.
template <class Rule, class Target, bool Broadcasting = false, class X> constexpr auto conform(X x) {
  using source = conformed_source<typename X::shape_type, Target, Broadcasting>;
  if constexpr (source::differs) {
    return make<conform_op<char_pack_of<&Rule::name>>, typename X::value_type, spelled_shape<source>>(x);
  } else {
    return x;
  }
}

// The extents that a user wrote, of which one may be -1.
struct reshape_request {
  int inferred = none;  // the axis that is -1
  int negatives = 0;
  bool malformed = false;
  extent known;  // the product of the other axes
};

constexpr reshape_request parse_reshape(const shape_value& target) {
  reshape_request request;
  for (int axis = 0; axis < target.rank; ++axis) {
    if (target.axes[axis].factor >= 0) {
      request.known = request.known * target.axes[axis];
      continue;
    }
    request.inferred = axis;
    request.malformed = request.malformed || ++request.negatives > 1 || !(target.axes[axis] == extent{-1});
  }
  return request;
}

template <auto... E> struct reshape_rule : rule {
  WEFT_DETAIL_NAMED("reshape")
  static constexpr reshape_request request = parse_reshape(value_of<shape<E...>>);
  static constexpr extent at(int) { return request.known; }  // for spell_extent

  template <class X> static constexpr auto build(X x) {
    using x_shape = shape_of<X>;
    using target = spelled_shape<shape_info<shape<E...>>>;
    constexpr extent count = value_of<x_shape>.count();
    if constexpr (request.malformed) {
      WEFT_DETAIL_DIAGNOSE("reshape: at most one extent may be -1, and no other may be negative", x_shape, target);
    } else if constexpr (request.inferred == none) {
      if constexpr (compare_sizes(count, request.known) == equality::impossible) {
        WEFT_DETAIL_DIAGNOSE("reshape: the element counts must be equal", x_shape, target);
      } else {
        return reshape_to<target>(x);
      }
    } else if constexpr (is_exactly(request.known, 0)) {
      WEFT_DETAIL_DIAGNOSE("reshape: -1 beside an extent of 0 could be any number", x_shape, target);
    } else if constexpr (is_static(count) && is_static(request.known) && !divide_exactly(count, request.known).exists) {
      WEFT_DETAIL_DIAGNOSE("reshape: the given extents must divide the element count", x_shape, target);
    } else {
      constexpr auto total = count_of<x_shape>();
      constexpr auto known = spell_extent<reshape_rule, 0>();
      constexpr auto inferred = derive<symbol_kind::quotient, total, known>();
      constexpr int axis = request.inferred;
      return reshape_to<spliced<target, axis, axis + 1, shape<inferred>>>(x);
    }
  }
};

template <int Axis, class X> constexpr auto insert_axis(X x) {
  return reshape_to<spliced<shape_of<X>, Axis, Axis, shape<1>>>(x);
}

template <int Axis, class X> constexpr auto remove_axis(X x) {
  return reshape_to<spliced<shape_of<X>, Axis, Axis + 1>>(x);
}

// Merges the axes [First, Last) into one.
template <int First, int Last, class X> constexpr auto merge_axes(X x) {
  constexpr auto count = count_of<shape_of<X>, First, Last>();
  return reshape_to<spliced<shape_of<X>, First, Last, shape<count>>>(x);
}

template <index_t Axis> struct expand_dims_rule : rule {
  WEFT_DETAIL_NAMED("expand_dims")
  template <class X> static constexpr auto build(X x) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank + 1);
    if constexpr (axis == none) {
      return diagnose<expand_dims_rule, diagnostic::axis, shape_of<X>>();
    } else {
      return insert_axis<axis>(x);
    }
  }
};

// A bit for each axis, or `none` if one is out of range or repeated.
constexpr int axis_mask(std::initializer_list<index_t> axes, int rank) {
  unsigned mask = 0;
  for (const index_t requested : axes) {
    const int axis = normalize_axis(requested, rank);
    if (axis == none || ((mask >> static_cast<unsigned>(axis)) & 1U) != 0) return none;
    mask |= 1U << static_cast<unsigned>(axis);
  }
  return static_cast<int>(mask);
}

constexpr bool in_mask(int mask, int axis) {
  return ((static_cast<unsigned>(mask) >> static_cast<unsigned>(axis)) & 1U) != 0;
}

constexpr int all_axes_but_first(int rank) { return (1 << rank) - 2; }

// The mask of the axes whose extent is 1 at compile time.
constexpr int unit_axes(const shape_value& extents) {
  int mask = 0;
  for (int axis = 0; axis < extents.rank; ++axis) mask += is_exactly(extents.axes[axis], 1) ? 1 << axis : 0;
  return mask;
}

// Shape with the axes in Mask dropped, or kept as 1.
template <class Shape, int Mask, bool Keep> struct collapsed_source {
  static constexpr shape_value value = [] {
    shape_value result;
    for (int axis = 0; axis < Shape::rank; ++axis) {
      if (!in_mask(Mask, axis)) {
        result.push(value_of<Shape>.axes[axis]);
      } else if (Keep) {
        result.push({});
      }
    }
    return result;
  }();
};

template <class Shape, int Mask, bool Keep> using collapsed = spelled_shape<collapsed_source<Shape, Mask, Keep>>;

template <index_t... Axes> struct squeeze_rule : rule {
  WEFT_DETAIL_NAMED("squeeze")
  template <class X> static constexpr auto build(X x) {
    using x_shape = shape_of<X>;
    constexpr int units = unit_axes(value_of<x_shape>);
    constexpr int mask = sizeof...(Axes) == 0 ? units : axis_mask({Axes...}, x_shape::rank);
    if constexpr (mask == none) {
      return diagnose<squeeze_rule, diagnostic::axis, x_shape>();
    } else if constexpr ((mask & units) != mask) {
      WEFT_DETAIL_DIAGNOSE("squeeze: each axis must have the extent 1", x_shape, axes<Axes...>);
    } else {
      return reshape_to<collapsed<x_shape, mask, false>>(x);
    }
  }
};

template <class Shape> struct reshape_like_rule;
template <auto... E> struct reshape_like_rule<shape<E...>> : reshape_rule<E...> {};

}  // namespace detail

/// Gives the elements of `x`, in row-major order, another shape.
/// @tparam Extents the new shape. One may be -1, which takes what is left.
/// @param x any shape with that many elements
/// @refuses unequal element counts, more than one -1, a -1 beside an extent of 0
/// @throws weft::error if run-time extents make the counts unequal
template <extent_argument auto... Extents, tensor_operand X> constexpr auto reshape(X&& x) {
  return detail::call<detail::reshape_rule<Extents...>>(WEFT_DETAIL_FORWARD(x));
}

/// Reshapes `x` to the shape of another tensor. Both are symbolic.
/// @param x any shape with as many elements as `like`
/// @param like gives only its shape, and is not evaluated
/// @refuses unequal element counts
/// @throws weft::error if run-time extents make the counts unequal
template <symbolic X, symbolic Like> constexpr auto reshape_like(X x, [[maybe_unused]] Like like) {
  if constexpr (detail::any_invalid<Like>) {
    return detail::invalid{};
  } else {
    return detail::call<detail::reshape_like_rule<shape_of<Like>>>(x);
  }
}

/// Inserts an axis of extent 1.
/// @tparam Axis its position in the result, so -1 appends it
/// @param x any shape
/// @refuses an axis outside [-rank - 1, rank]
template <std::int64_t Axis, tensor_operand X> constexpr auto expand_dims(X&& x) {
  return detail::call<detail::expand_dims_rule<Axis>>(WEFT_DETAIL_FORWARD(x));
}

/// Drops axes of extent 1.
/// @tparam Axes those to drop. With none, every axis that is 1 at compile time.
/// @param x any shape
/// @refuses an axis that is out of range, repeated, or not 1 at compile time
template <std::int64_t... Axes, tensor_operand X> constexpr auto squeeze(X&& x) {
  return detail::call<detail::squeeze_rule<Axes...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
