/// @file
/// Operations that pad a tensor.
#pragma once

#include <weft/graph/options.hpp>
#include <weft/ops/elementwise/compare.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft {
namespace detail {

enum class pad_mode : std::uint8_t { with_value, reflect, symmetric };

// Whether each element of Shape comes from the tensor, which has the shape Unpadded and lies at Starts.
template <class Shape, class Starts, class Unpadded, int Axis = 0> constexpr auto is_unpadded() {
  if constexpr (Axis == Shape::rank) {
    return typed<bool>(one);
  } else if constexpr (value_of<Shape>.axes[Axis] == value_of<Unpadded>.axes[Axis]) {
    return is_unpadded<Shape, Starts, Unpadded, Axis + 1>();
  } else {
    constexpr auto first = axis_of<Starts, Axis>();
    constexpr auto length = axis_of<Unpadded, Axis>();
    using position = decltype(iota_along<Shape, Axis>());
    constexpr auto offset = position{} - extent_as<dtype_of<position>, first>();
    return offset >= zero && offset < extent_as<dtype_of<position>, length>() &&
           is_unpadded<Shape, Starts, Unpadded, Axis + 1>();
  }
}

template <class Shape, class Starts, class X, class Value> constexpr auto pad_with(X x, Value value) {
  const auto padded = interior_pad<Shape, Starts, uniform_shape<Shape::rank, 1>>(x);
  if constexpr (std::is_same_v<Shape, shape_of<X>> ||
                (info_of<Value>.kind == op_kind::constant && info_of<Value>.op->bits == 0)) {
    return padded;
  } else {
    return where_op::build(is_unpadded<Shape, Starts, shape_of<X>>(), padded, value);
  }
}

template <class Amounts, pad_mode Mode> struct pad_rule : rule {
  WEFT_DETAIL_NAMED("pad")

  struct starts {
    template <int Axis> static constexpr auto axis() { return spell_extent<Amounts, 2 * Axis>(); }
  };

  template <class Unpadded> struct lengths {
    template <int Axis> static constexpr auto axis() {
      constexpr auto before = spell_extent<Amounts, 2 * Axis>();
      constexpr auto after = spell_extent<Amounts, 2 * Axis + 1>();
      constexpr auto unpadded = axis_of<Unpadded, Axis>();
      constexpr auto added = extent_sum<before, after>();
      return extent_sum<unpadded, added>();
    }
  };

  // A reflection leaves out the edge itself.
  static constexpr index_t skipped = Mode == pad_mode::reflect ? 1 : 0;

  static constexpr bool can_mirror(const shape_value& x_shape) {
    for (int i = 0; i < 2 * x_shape.rank; ++i) {
      const index_t amount = bound_of(Amounts::at(i));
      if (!is_static(Amounts::at(i)) || (amount > 0 && amount + skipped > bound_of(x_shape.axes[i / 2]))) return false;
    }
    return true;
  }

  template <int Axis, class X> static constexpr auto mirrored(X x) {
    if constexpr (Axis == shape_of<X>::rank) {
      return x;
    } else if constexpr (is_exactly(Amounts::at(2 * Axis), 0) && is_exactly(Amounts::at(2 * Axis + 1), 0)) {
      return mirrored<Axis + 1>(x);
    } else {
      constexpr index_t before = bound_of(Amounts::at(2 * Axis)), after = bound_of(Amounts::at(2 * Axis + 1));
      return mirrored<Axis + 1>(
          concat_unchecked<Axis, shape_of<X>>(reverse_axis<Axis>(slice_exactly<Axis, skipped, before>(x)), x,
                                              slice_exactly<Axis, skipped, after>(reverse_axis<Axis>(x))));
    }
  }

  template <class X, class Value> static constexpr auto build(X x, Value value) {
    if constexpr (Amounts::count != 2 * shape_of<X>::rank || Amounts::any_negative) {
      WEFT_DETAIL_DIAGNOSE("pad: takes two amounts for each axis, before and after, and none may be negative",
                           shape_of<X>, Amounts);
    } else if constexpr (shape_of<Value>::rank != 0) {
      WEFT_DETAIL_DIAGNOSE("pad: the value must be a scalar", shape_of<Value>);
    } else if constexpr (Mode == pad_mode::with_value) {
      constexpr int rank = shape_of<X>::rank;
      return pad_with<decltype(shape_by_axis<lengths<shape_of<X>>, rank>()), decltype(shape_by_axis<starts, rank>())>(
          x, value);
    } else if constexpr (!can_mirror(value_of<shape_of<X>>)) {
      WEFT_DETAIL_DIAGNOSE("pad: a mirror needs static amounts, and as many elements to mirror", shape_of<X>, Amounts);
    } else {
      return mirrored<0>(x);
    }
  }
};

// The amounts before and after axis i are at 2 i and 2 i + 1. It is no shape, since it may be longer than the highest
// rank.
template <auto... E> struct amounts {
  static constexpr int count = sizeof...(E);
  static constexpr bool any_negative = ((extent_of(E).factor < 0) || ...);
  static constexpr extent items[count + 1] = {extent_of(E)..., extent{}};
  static constexpr extent at(int i) { return items[i]; }
};

template <int Axis, auto Length, class X> constexpr auto pad_axis_to(X x, auto value) {
  return pad_with<with_axis<shape_of<X>, Axis, Length>, uniform_shape<shape_of<X>::rank, 0>>(x, value);
}

template <int Axis, index_t Multiple, class X, class Value = zero_literal>
constexpr auto pad_axis_to_multiple(X x, Value value = {}) {
  constexpr auto unpadded = axis_of<shape_of<X>, Axis>();
  constexpr auto blocks = extent_divided_up<unpadded, Multiple>();
  constexpr auto length = product<blocks, Multiple>;
  return pad_axis_to<Axis, length>(x, typed<dtype_of<X>>(value));
}

template <auto Length> inline constexpr bool is_nonnegative = extent_of(Length).factor >= 0;

template <index_t Axis, auto Length, bool ToMultiple> struct pad_to_rule : rule {
  WEFT_DETAIL_NAMED("pad_to")
  template <class X, class Value> static constexpr auto build(X x, Value value) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return diagnose<pad_to_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (shape_of<Value>::rank != 0) {
      WEFT_DETAIL_DIAGNOSE("pad_to: the value must be a scalar", shape_of<Value>);
    } else if constexpr (ToMultiple) {
      return pad_axis_to_multiple<axis, Length>(x, value);
    } else if constexpr (is_static(extent_of(Length))) {
      constexpr auto length = product<Length>;
      constexpr index_t end = bound_of(extent_of(Length));
      return pad_axis_to<axis, length>(slice_by_range<axis>(x, slice_range<0, end, 1>{}), value);
    } else {
      constexpr auto unpadded = axis_of<shape_of<X>, axis>();
      constexpr auto kept = extent_min<unpadded, Length>();
      return pad_axis_to<axis, Length>(slice_axis<axis, 0, kept>(x), value);
    }
  }
};

}  // namespace detail

/// For pad(): mirrors without repeating the edge, so 1 2 3 padded by 2 in front is 3 2 1 2 3.
inline constexpr detail::pad_mode reflect = detail::pad_mode::reflect;

/// For pad(): mirrors with the edge, so 1 2 3 padded by 2 in front is 2 1 1 2 3.
inline constexpr detail::pad_mode symmetric = detail::pad_mode::symmetric;

/// Pads each axis with a value.
/// @tparam Amounts two static or run-time extents for each axis: before and after
/// @param x any shape
/// @param value a scalar
/// @return `before + n + after` on each axis of extent `n`
/// @refuses the wrong number of amounts, a negative one, a value that is no scalar
template <extent_argument auto... Amounts, tensor_operand X, operand Value = detail::zero_literal>
constexpr auto pad(X&& x, Value&& value = {}) {
  return detail::call<detail::pad_rule<detail::amounts<Amounts...>, detail::pad_mode::with_value>>(
      WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(value));
}

/// Pads each axis with a mirror image of its elements.
/// @tparam Mirror `reflect` or `symmetric`
/// @tparam Amounts two integers for each axis: before and after. Each is at most `n - 1` for `reflect` and `n` for
///   `symmetric`.
/// @param x any shape
/// @return `before + n + after` on each axis of extent `n`
/// @refuses the wrong number of amounts; one that is negative, too large or a run-time extent
/// @throws weft::error if a run-time extent is too short to mirror
template <detail::pad_mode Mirror, extent_argument auto... Amounts, tensor_operand X> constexpr auto pad(X&& x) {
  return detail::call<detail::pad_rule<detail::amounts<Amounts...>, Mirror>>(WEFT_DETAIL_FORWARD(x), detail::zero);
}

/// Pads the end of an axis, or cuts it, to an exact length.
/// @tparam Axis the axis
/// @tparam Length its new extent, static or run-time
/// @param x a rank of 1 or more
/// @param value a scalar
/// @refuses an axis out of range, a value that is no scalar
template <std::int64_t Axis, extent_argument auto Length, tensor_operand X, operand Value = detail::zero_literal>
  requires(detail::is_nonnegative<Length>)
constexpr auto pad_to(X&& x, Value&& value = {}) {
  return detail::call<detail::pad_to_rule<Axis, Length, false>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(value));
}

/// Pads the end of an axis, so that its extent is a multiple of a number.
/// @tparam Axis the axis
/// @tparam Multiple a positive integer
/// @param x a rank of 1 or more
/// @param value a scalar
/// @refuses an axis out of range, a value that is no scalar
template <std::int64_t Axis, std::int64_t Multiple, tensor_operand X, operand Value = detail::zero_literal>
  requires(Multiple > 0)
constexpr auto pad_to_multiple(X&& x, Value&& value = {}) {
  return detail::call<detail::pad_to_rule<Axis, Multiple, true>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(value));
}

}  // namespace weft
