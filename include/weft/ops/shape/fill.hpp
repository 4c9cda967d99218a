// Tensors that are made from a shape: broadcasts, constants and ranges.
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

// Unchecked.
template <class Shape, class X> constexpr auto spread_to(X x) {
  if constexpr (std::is_same_v<Shape, shape_of<X>>) {
    return x;
  } else {
    return make<broadcast_op, dtype_of<X>, Shape>(x);
  }
}

template <class T, class Shape> constexpr auto zeros_of() { return spread_to<Shape>(typed<T>(zero)); }

template <class Shape> struct broadcast_rule : rule {
  WEFT_DETAIL_NAMED("broadcast_to")
  template <class X> static constexpr auto build(X x) {
    if constexpr (!broadcasts_to(value_of<shape_of<X>>, value_of<Shape>)) {
      return diagnose<broadcast_rule, diagnostic::broadcast, shape_of<X>, Shape>();
    } else {
      return spread_to<Shape>(conform<broadcast_rule, Shape, true>(x));
    }
  }
};

template <class Shape> struct fill_rule : rule {
  WEFT_DETAIL_NAMED("fill")
  template <class X> static constexpr auto build(X x) {
    if constexpr (shape_of<X>::rank != 0) {
      WEFT_DETAIL_DIAGNOSE("fill: the value must be a scalar", shape_of<X>);
    } else {
      return spread_to<Shape>(x);
    }
  }
};

template <std::uint64_t Value> struct like_rule : rule {
  WEFT_DETAIL_NAMED("zeros_like or ones_like")
  template <class X> static constexpr auto build(X) {
    return spread_to<shape_of<X>>(typed<dtype_of<X>>(literal<std::int64_t, Value>{}));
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
            .extent_argument = extent_of(Extent)};
  }
};

template <auto Extent> using index_type =
    std::conditional_t<bound_of(extent_of(Extent)) <= std::numeric_limits<std::int32_t>::max(), std::int32_t,
                       std::int64_t>;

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
template <class Shape, int Axis> constexpr auto positions_along() {
  constexpr auto length = axis_of<Shape, Axis>();
  constexpr int others = ((1 << Shape::rank) - 1) - (1 << Axis);
  return make<iota_op, index_type<length>, collapsed<Shape, others, true>>();
}

}  // namespace detail

template <extent_argument auto... Extents, tensor_operand X> constexpr auto broadcast_to(X&& x) {
  return detail::call<detail::broadcast_rule<decltype(detail::declared_shape<Extents...>())>>(WEFT_DETAIL_FORWARD(x));
}

template <extent_argument auto... Extents, tensor_operand X> constexpr auto fill(X&& value) {
  return detail::call<detail::fill_rule<decltype(detail::declared_shape<Extents...>())>>(WEFT_DETAIL_FORWARD(value));
}

template <element T, extent_argument auto... Extents> constexpr auto zeros() {
  return weft::fill<Extents...>(detail::typed<T>(detail::zero));
}

template <element T, extent_argument auto... Extents> constexpr auto ones() {
  return weft::fill<Extents...>(detail::typed<T>(detail::one));
}

WEFT_DETAIL_UNARY(zeros_like, like_rule<0>)
WEFT_DETAIL_UNARY(ones_like, like_rule<1>)

// 0, 1, ..., Length - 1. The default element type is int32, or int64 if the bound needs it.
template <extent_argument auto Length, element T = detail::index_type<Length>> constexpr auto range() {
  using line = decltype(detail::declared_shape<Length>());
  return detail::cast_op<T>::build(detail::make<detail::iota_op, detail::index_type<Length>, line>());
}

// Start, Start + Step, ..., up to but without Limit.
template <std::int64_t Start, std::int64_t Limit, std::int64_t Step = 1, element T = std::int32_t>
  requires(Step != 0)
constexpr auto range() {
  constexpr std::int64_t count = detail::max<std::int64_t>((Limit - Start + Step + (Step < 0 ? 1 : -1)) / Step, 0);
  constexpr auto first = static_cast<std::uint64_t>(Start), step = static_cast<std::uint64_t>(Step);
  return weft::cast<T>(weft::range<count, std::int64_t>() * detail::literal<std::int64_t, step>{} +
                       detail::literal<std::int64_t, first>{});
}

// The number of elements, and of axes, as scalars.
template <tensor_operand X> constexpr auto size(X&& x) {
  return detail::call<detail::size_rule>(WEFT_DETAIL_FORWARD(x));
}

template <tensor_operand X> constexpr auto rank(const X&) {
  return detail::extent_as<std::int32_t, shape_of<X>::rank>();
}

// An extent as a scalar: int32, or int64 if its bound needs it.
template <detail::symbolic_extent Extent> constexpr auto extent_value(Extent) {
  constexpr Extent extent{};
  return detail::extent_as<detail::index_type<extent>, extent>();
}

}  // namespace weft
