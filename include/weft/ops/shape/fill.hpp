/// @file
/// Tensors that are made from a shape: broadcasts, constants, ranges and sizes.
#pragma once

#include <cstdint>
#include <limits>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/ops/elementwise/cast.hpp>

namespace weft {
namespace detail {

// The gradient is g itself: autodiff sums whatever was broadcast.
struct broadcast_op {
  static constexpr operation describe() {
    return {.kind = op_kind::broadcast, .name = "broadcast", .differentiable = 1};
  }
  template <int> static constexpr auto gradient(auto g, auto, auto) { return g; }
};

// Broadcasts x to Shape, unchecked.
template <class Shape, class X> constexpr auto broadcast_unchecked(X x) {
  if constexpr (std::is_same_v<Shape, shape_of<X>>) {
    return x;
  } else {
    return make<broadcast_op, dtype_of<X>, Shape>(x);
  }
}

template <class T, class Shape> constexpr auto zeros_of() { return broadcast_unchecked<Shape>(typed<T>(zero)); }

template <class Shape> struct broadcast_rule : rule {
  WEFT_DETAIL_NAMED("broadcast_to")
  template <class X> static constexpr auto build(X x) {
    if constexpr (!broadcasts_to(value_of<shape_of<X>>, value_of<Shape>)) {
      return diagnose<broadcast_rule, diagnostic::broadcast, shape_of<X>, Shape>();
    } else {
      return broadcast_unchecked<Shape>(conform<broadcast_rule, Shape, true>(x));
    }
  }
};

template <class Shape> struct fill_rule : rule {
  WEFT_DETAIL_NAMED("fill")
  template <class X> static constexpr auto build(X x) {
    if constexpr (shape_of<X>::rank != 0) {
      WEFT_DETAIL_DIAGNOSE("fill: the value must be a scalar", shape_of<X>);
    } else {
      return broadcast_unchecked<Shape>(x);
    }
  }
};

template <std::uint64_t Value> struct filled_like_rule : rule {
  WEFT_DETAIL_NAMED("zeros_like or ones_like")
  template <class X> static constexpr auto build(X) {
    return broadcast_unchecked<shape_of<X>>(typed<dtype_of<X>>(literal<std::int64_t, Value>{}));
  }
};

struct iota_op {
  static constexpr operation describe() { return {.kind = op_kind::iota, .name = "range"}; }
};

template <auto Extent> struct extent_value_op {
  static constexpr operation describe() {
    return {.kind = op_kind::extent_value,
            .name = "extent_value",
            .tag = mix(hash_text("extent_value"), id_of(extent_of(Extent))),
            .named_extent = extent_of(Extent)};
  }
};

// int32 if the extent's bound allows it, and otherwise int64.
template <auto Extent> using index_type =
    std::conditional_t<bound_of(extent_of(Extent)) <= std::numeric_limits<std::int32_t>::max(), std::int32_t,
                       std::int64_t>;

// The extent as a scalar of type T.
template <class T, auto Extent> constexpr auto extent_as() {
  if constexpr (is_static(extent_of(Extent))) {
    constexpr auto bits = static_cast<std::uint64_t>(bound_of(extent_of(Extent)));
    return weft::cast<T>(literal<std::int64_t, bits>{});
  } else {
    return cast_op<T>::build(make<extent_value_op<Extent>, std::int64_t, shape<>>());
  }
}

struct size_rule : rule {
  WEFT_DETAIL_NAMED("size")
  template <class X> static constexpr auto build(X) {
    constexpr auto count = count_of<shape_of<X>>();
    return extent_as<index_type<count>, count>();
  }
};

// Each element's index along Axis, in a shape that broadcasts to Shape.
template <class Shape, int Axis> constexpr auto iota_along() {
  constexpr auto length = axis_of<Shape, Axis>();
  constexpr int other_axes = ((1 << Shape::rank) - 1) - (1 << Axis);
  return make<iota_op, index_type<length>, collapsed<Shape, other_axes, true>>();
}

}  // namespace detail

/// Repeats `x` along new leading axes, and along its axes that are 1 at compile time.
/// @tparam Extents the result's shape
/// @param x a shape that broadcasts to it
/// @refuses any other shape
/// @throws weft::error if a run-time extent differs from the one that it meets
template <extent_argument auto... Extents, tensor_operand X> constexpr auto broadcast_to(X&& x) {
  return detail::call<detail::broadcast_rule<decltype(detail::declared_shape<Extents...>())>>(WEFT_DETAIL_FORWARD(x));
}

/// Gives a tensor whose elements all equal a scalar.
/// @tparam Extents the result's shape
/// @param value a scalar, which gives the element type. A literal gives `float`.
/// @refuses a value that is no scalar
template <extent_argument auto... Extents, tensor_operand X> constexpr auto fill(X&& value) {
  return detail::call<detail::fill_rule<decltype(detail::declared_shape<Extents...>())>>(WEFT_DETAIL_FORWARD(value));
}

/// Gives a tensor of zeros.
/// @tparam T the element type
/// @tparam Extents the shape
template <element T, extent_argument auto... Extents> constexpr auto zeros() {
  return weft::fill<Extents...>(detail::typed<T>(detail::zero));
}

/// Gives a tensor of ones.
/// @tparam T the element type
/// @tparam Extents the shape
template <element T, extent_argument auto... Extents> constexpr auto ones() {
  return weft::fill<Extents...>(detail::typed<T>(detail::one));
}

/// Gives zeros with the element type and shape of `x`.
/// @param x any tensor; its values are not used
WEFT_DETAIL_UNARY(zeros_like, filled_like_rule<0>)

/// Gives ones with the element type and shape of `x`.
/// @param x any tensor; its values are not used
WEFT_DETAIL_UNARY(ones_like, filled_like_rule<1>)

/// Gives 0, 1, ..., `Length - 1`.
/// @tparam Length a static or run-time extent
/// @tparam T the element type: by default `int32`, or `int64` unless `Length` is bounded below 2^31
/// @return [Length]
template <extent_argument auto Length, element T = detail::index_type<Length>> constexpr auto range() {
  using vector_shape = decltype(detail::declared_shape<Length>());
  return detail::cast_op<T>::build(detail::make<detail::iota_op, detail::index_type<Length>, vector_shape>());
}

/// Gives `Start`, `Start + Step`, ..., up to but without `Limit`, as Python's `range` does. The vector may be empty.
/// @tparam Start the first element
/// @tparam Limit the end, which is left out
/// @tparam Step not 0; may be negative
/// @tparam T the element type
template <std::int64_t Start, std::int64_t Limit, std::int64_t Step = 1, element T = std::int32_t>
  requires(Step != 0)
constexpr auto range() {
  constexpr std::int64_t count = detail::max<std::int64_t>((Limit - Start + Step + (Step < 0 ? 1 : -1)) / Step, 0);
  constexpr auto first = static_cast<std::uint64_t>(Start), step = static_cast<std::uint64_t>(Step);
  return weft::cast<T>(weft::range<count, std::int64_t>() * detail::literal<std::int64_t, step>{} +
                       detail::literal<std::int64_t, first>{});
}

/// Gives the number of elements.
/// @param x any tensor; its values are not used
/// @return an `int32` scalar, or `int64` unless the extents bound it below 2^31
template <tensor_operand X> constexpr auto size(X&& x) {
  return detail::call<detail::size_rule>(WEFT_DETAIL_FORWARD(x));
}

/// Gives the number of axes.
/// @param x any tensor; it is not evaluated
/// @return an `int32` scalar, which is a constant
template <tensor_operand X> constexpr auto rank([[maybe_unused]] const X& x) {
  return detail::extent_as<std::int32_t, shape_of<X>::rank>();
}

/// Gives the value of an extent as a tensor.
/// @param dimension a `dim`, or arithmetic on them
/// @return an `int32` scalar, or `int64` unless the extent is bounded below 2^31
template <detail::symbolic_extent Extent> constexpr auto extent_value([[maybe_unused]] Extent dimension) {
  constexpr Extent extent{};
  return detail::extent_as<detail::index_type<extent>, extent>();
}

}  // namespace weft
