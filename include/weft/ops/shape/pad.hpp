// Operations that make a tensor larger: padding and tiling.
#pragma once

#include <weft/graph/options.hpp>
#include <weft/ops/elementwise/compare.hpp>
#include <weft/ops/shape/slice.hpp>

namespace weft {
namespace detail {

enum class mirror_flag : std::uint8_t { reflect, symmetric };

// Where x lies in Shape once it has been moved to Starts.
template <class Shape, class Starts, class From, int Axis = 0> constexpr auto inside_padding() {
  if constexpr (Axis == Shape::rank) {
    return typed<bool>(one);
  } else if constexpr (value_of<Shape>.axes[Axis] == value_of<From>.axes[Axis]) {
    return inside_padding<Shape, Starts, From, Axis + 1>();
  } else {
    constexpr auto first = axis_of<Starts, Axis>();
    constexpr auto length = axis_of<From, Axis>();
    using position = decltype(positions_along<Shape, Axis>());
    constexpr auto place = position{} - extent_as<dtype_of<position>, first>();
    return place >= zero && place < extent_as<dtype_of<position>, length>() &&
           inside_padding<Shape, Starts, From, Axis + 1>();
  }
}

template <class Shape, class Starts, class X, class Value> constexpr auto pad_with(X x, Value value) {
  const auto padded = interior_pad<Shape, Starts, all_equal<Shape::rank, 1>>(x);
  if constexpr (std::is_same_v<Shape, shape_of<X>> ||
                (info_of<Value>.kind == op_kind::constant && info_of<Value>.op->bits == 0)) {
    return padded;
  } else {
    return where_op::build(inside_padding<Shape, Starts, shape_of<X>>(), padded, value);
  }
}

template <class Amounts, int Mirror> struct pad_rule : rule {
  WEFT_DETAIL_NAMED("pad")

  struct starts {
    template <int Axis> static constexpr auto axis() { return spell_extent<Amounts, 2 * Axis>(); }
  };

  template <class From> struct lengths {
    template <int Axis> static constexpr auto axis() {
      constexpr auto before = spell_extent<Amounts, 2 * Axis>();
      constexpr auto after = spell_extent<Amounts, 2 * Axis + 1>();
      constexpr auto own = axis_of<From, Axis>();
      constexpr auto added = extent_sum<before, after>();
      return extent_sum<own, added>();
    }
  };

  // A reflection leaves out the edge itself.
  static constexpr index_t skipped = Mirror == static_cast<int>(mirror_flag::reflect) ? 1 : 0;

  static constexpr bool can_mirror(const shape_value& from) {
    for (int i = 0; i < 2 * from.rank; ++i) {
      const index_t wanted = bound_of(Amounts::at(i));
      if (!is_static(Amounts::at(i)) || (wanted > 0 && wanted + skipped > bound_of(from.axes[i / 2]))) return false;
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
      return mirrored<Axis + 1>(join<Axis, shape_of<X>>(reverse_axis<Axis>(take_exactly<Axis, skipped, before>(x)), x,
                                                        take_exactly<Axis, skipped, after>(reverse_axis<Axis>(x))));
    }
  }

  template <class X, class Value> static constexpr auto build(X x, Value value) {
    if constexpr (Amounts::count != 2 * shape_of<X>::rank || Amounts::any_negative) {
      WEFT_DETAIL_DIAGNOSE("pad: takes two amounts for each axis, before and after, and none may be negative",
                           shape_of<X>, Amounts);
    } else if constexpr (shape_of<Value>::rank != 0) {
      WEFT_DETAIL_DIAGNOSE("pad: the value must be a scalar", shape_of<Value>);
    } else if constexpr (Mirror == none) {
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

// Unlike a shape, it may be longer than the highest rank.
template <auto... E> struct amounts {
  static constexpr int count = sizeof...(E);
  static constexpr bool any_negative = ((extent_of(E).factor < 0) || ...);
  static constexpr extent items[count + 1] = {extent_of(E)..., extent{}};
  static constexpr extent at(int i) { return items[i]; }
};

template <int Axis, auto Length, class X> constexpr auto pad_axis_to(X x, auto value) {
  return pad_with<with_axis<shape_of<X>, Axis, Length>, all_equal<shape_of<X>::rank, 0>>(x, value);
}

template <int Axis, index_t Multiple, class X, class Value = zero_literal>
constexpr auto pad_axis_to_multiple(X x, Value value = {}) {
  constexpr auto own = axis_of<shape_of<X>, Axis>();
  constexpr auto blocks = extent_divided_up<own, Multiple>();
  constexpr auto length = product<blocks, Multiple>;
  return pad_axis_to<Axis, length>(x, typed<dtype_of<X>>(value));
}

template <auto Length> inline constexpr bool is_size = extent_of(Length).factor >= 0;

template <index_t Axis, auto Length, bool Multiple> struct pad_to_rule : rule {
  WEFT_DETAIL_NAMED("pad_to")
  template <class X, class Value> static constexpr auto build(X x, Value value) {
    constexpr int axis = normalize_axis(Axis, shape_of<X>::rank);
    if constexpr (axis == none) {
      return diagnose<pad_to_rule, diagnostic::axis, shape_of<X>>();
    } else if constexpr (shape_of<Value>::rank != 0) {
      WEFT_DETAIL_DIAGNOSE("pad_to: the value must be a scalar", shape_of<Value>);
    } else if constexpr (Multiple) {
      return pad_axis_to_multiple<axis, Length>(x, value);
    } else if constexpr (is_static(extent_of(Length))) {
      constexpr auto length = product<Length>;
      constexpr index_t end = bound_of(extent_of(Length));
      return pad_axis_to<axis, length>(take_range<axis>(x, slice_range<0, end, 1>{}), value);
    } else {
      constexpr auto own = axis_of<shape_of<X>, axis>();
      constexpr auto kept = extent_least<own, Length>();
      return pad_axis_to<axis, Length>(slice_axis<axis, 0, kept>(x), value);
    }
  }
};

template <class Multiples> struct tile_rule : rule {
  WEFT_DETAIL_NAMED("tile")

  template <int Axis, class X> static constexpr auto from_axis(X x) {
    if constexpr (Axis == Multiples::rank) {
      return x;
    } else if constexpr (is_exactly(value_of<Multiples>.axes[Axis], 1)) {
      return from_axis<Axis + 1>(x);
    } else {
      constexpr auto times = axis_of<Multiples, Axis>();
      constexpr auto own = axis_of<shape_of<X>, Axis>();
      constexpr auto length = product<times, own>;
      const auto copies = spread_to<spliced<shape_of<X>, Axis, Axis, shape<times>>>(insert_axis<Axis>(x));
      return from_axis<Axis + 1>(reshape_to<with_axis<shape_of<X>, Axis, length>>(copies));
    }
  }

  template <class X> static constexpr auto build(X x) {
    if constexpr (Multiples::rank != shape_of<X>::rank || has_negative_axis(value_of<Multiples>)) {
      WEFT_DETAIL_DIAGNOSE("tile: takes one multiple for each axis, and none may be negative", shape_of<X>, Multiples);
    } else {
      return from_axis<0>(x);
    }
  }
};

}  // namespace detail

inline constexpr detail::mirror_flag reflect = detail::mirror_flag::reflect;
inline constexpr detail::mirror_flag symmetric = detail::mirror_flag::symmetric;

// Two amounts for each axis: before and after.
template <extent_argument auto... Amounts, tensor_operand X, operand Value = detail::zero_literal>
constexpr auto pad(X&& x, Value&& value = {}) {
  return detail::call<detail::pad_rule<detail::amounts<Amounts...>, detail::none>>(WEFT_DETAIL_FORWARD(x),
                                                                                   WEFT_DETAIL_FORWARD(value));
}

template <detail::mirror_flag Mirror, extent_argument auto... Amounts, tensor_operand X> constexpr auto pad(X&& x) {
  return detail::call<detail::pad_rule<detail::amounts<Amounts...>, static_cast<int>(Mirror)>>(WEFT_DETAIL_FORWARD(x),
                                                                                               detail::zero);
}

// Exactly Length elements along Axis: cut short, or followed by the scalar `value`. Length may be a run-time extent.
template <std::int64_t Axis, extent_argument auto Length, tensor_operand X, operand Value = detail::zero_literal>
  requires(detail::is_size<Length>)
constexpr auto pad_to(X&& x, Value&& value = {}) {
  return detail::call<detail::pad_to_rule<Axis, Length, false>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(value));
}

// Axis grows to the next multiple of Multiple, by the scalar `value`.
template <std::int64_t Axis, std::int64_t Multiple, tensor_operand X, operand Value = detail::zero_literal>
  requires(Multiple > 0)
constexpr auto pad_to_multiple(X&& x, Value&& value = {}) {
  return detail::call<detail::pad_to_rule<Axis, Multiple, true>>(WEFT_DETAIL_FORWARD(x), WEFT_DETAIL_FORWARD(value));
}

// A multiple may be a run-time extent.
template <extent_argument auto... Multiples, tensor_operand X> constexpr auto tile(X&& x) {
  return detail::call<detail::tile_rule<detail::spelled_shape<detail::measured<shape<Multiples...>>>>>(
      WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
