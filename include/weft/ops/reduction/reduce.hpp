/// @file
/// The reduce primitive, and the reductions that are one use of it.
#pragma once

#include <cstdint>
#include <limits>
#include <weft/ops/elementwise/arithmetic.hpp>
#include <weft/ops/reduction/cumprod.hpp>
#include <weft/ops/shape/fill.hpp>
#include <weft/ops/shape/transpose.hpp>

namespace weft {
namespace detail {

enum class keepdims_flag : std::uint8_t { set };
enum class no_axes_flag : std::uint8_t { set };

template <class T>
concept reduction_argument = std::integral<T> || std::same_as<T, keepdims_flag> || std::same_as<T, no_axes_flag>;

// The arguments in a reduction's angle brackets.
template <auto... Arguments> struct axis_list {
  static constexpr bool keep = (std::is_same_v<decltype(Arguments), keepdims_flag> || ...);
  static constexpr bool reduces_all = (std::is_same_v<decltype(Arguments), keepdims_flag> && ...);

  // A bit for each reduced axis, or `none` if one is out of range or repeated.
  static constexpr int mask(int rank) {
    int result = reduces_all ? (1 << rank) - 1 : 0;
    for (const int bit :
         {0, (std::integral<decltype(Arguments)> ? axis_mask({static_cast<index_t>(Arguments)}, rank) : 0)...}) {
      if (bit == none || (result & bit) != 0) return none;
      result |= bit;
    }
    return result;
  }
};

// The primitive reduces adjacent axes. `order` moves the reduced axes up to the last of them, to lie in [first, last).
struct adjacent_axes {
  permutation order = 0;
  int first = 0;
  int last = 0;
};

constexpr adjacent_axes make_adjacent(int mask, int rank) {
  adjacent_axes result;
  for (int axis = 0; axis < rank; ++axis) result.last = in_mask(mask, axis) ? axis + 1 : result.last;
  int placed = 0;
  for (int axis = 0; axis < result.last; ++axis) result.order |= in_mask(mask, axis) ? 0 : place_axis(placed++, axis);
  result.first = placed;
  for (int axis = 0; axis < rank; ++axis) {
    if (in_mask(mask, axis) || axis >= result.last) result.order |= place_axis(placed++, axis);
  }
  return result;
}

// Reduces the axes [First, Last) to 1.
template <class Reducer, class T, int First, int Last> struct reduce_op {
  static constexpr operation describe() {
    return {.kind = op_kind::reduce,
            .name = Reducer::name,
            .tag = hash({hash_text(Reducer::name), static_cast<hash_t>(dtype_code<T>), First, Last}),
            .differentiable = 1,
            .axis = First,
            .end_axis = Last,
            .bits = to_bits(Reducer::template empty_result<T>()),
            .to_apply = &described<Reducer>::info};
  }
  template <int> static constexpr auto gradient(auto g, auto y, auto x) {
    return Reducer::template gradient<First, Last>(g, y, x);
  }
};

template <class Reducer, int First, int Last, class X> constexpr auto reduce_range(X x) {
  constexpr int mask = (1 << Last) - (1 << First);
  return make<reduce_op<Reducer, dtype_of<X>, First, Last>, dtype_of<X>, collapsed<shape_of<X>, mask, true>>(x);
}

// Reduces the axes in Mask to 1.
template <class Reducer, int Mask, class X> constexpr auto reduce_keepdims(X x) {
  using x_shape = shape_of<X>;
  constexpr int mask = Mask & ~unit_axes(value_of<x_shape>);
  if constexpr (is_split(value_of<x_shape>, Mask)) {
    WEFT_DETAIL_REPORT("reduce: this is one rank's slice of a split variable; use mesh's reductions and norms", x_shape)
  }
  if constexpr (mask == 0) {
    return x;
  } else {
    constexpr adjacent_axes adjacent = make_adjacent(mask, x_shape::rank);
    constexpr permutation order = adjacent.order;
    constexpr int first = adjacent.first;
    constexpr int last = adjacent.last;
    if constexpr (half_precision<dtype_of<X>>) {
      return narrow<dtype_of<X>>(reduce_keepdims<Reducer, Mask>(widen(x)));
    } else {
      return reshape_to<collapsed<x_shape, mask, true>>(reduce_range<Reducer, first, last>(permute<order>(x)));
    }
  }
}

// A reducer gives `identity`, `combine` and `finish` to the kernels, and `over<Mask>` to the graph.
template <class Self> struct reducer : rule {
  static constexpr domain accepts = domain::numeric;
  static constexpr operation describe() { return {.kind = op_kind::reduce, .name = Self::name}; }
  template <class T> static constexpr T empty_result() { return Self::template identity<T>(); }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto finish(auto total, index_t) { return total; }
  template <int Mask> static constexpr auto over(auto x) { return reduce_keepdims<Self, Mask>(x); }
};

struct sum_reducer : reducer<sum_reducer> {
  WEFT_DETAIL_NAMED("reduce_sum")
  template <class T> static constexpr T identity() { return 0; }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto combine(auto a, auto b) { return a + b; }
  template <int, int, class X> static constexpr auto gradient(auto g, auto, X) {
    return broadcast_unchecked<shape_of<X>>(g);
  }
};

struct mean_reducer : reducer<mean_reducer> {
  WEFT_DETAIL_NAMED("reduce_mean")
  template <class T> static constexpr T identity() { return 0; }
  template <class T> static constexpr T empty_result() { return std::numeric_limits<T>::quiet_NaN(); }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto combine(auto a, auto b) { return a + b; }

  template <class P> WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto finish(P total, index_t count) {
    using T = typename P::value_type;
    return total / P(static_cast<T>(std::integral<T> && count == 0 ? 1 : count));
  }

  // Integers are summed in 64 bits, and the quotient is truncated.
  template <int Mask, class X> static constexpr auto over(X x) {
    using T = dtype_of<X>;
    using wide = std::conditional_t<std::integral<T>, std::int64_t, T>;
    return cast_op<T>::build(reduce_keepdims<mean_reducer, Mask>(cast_op<wide>::build(x)));
  }

  template <int First, int Last, class X> static constexpr auto gradient(auto g, auto, X) {
    constexpr auto count = count_of<shape_of<X>, First, Last>();
    return broadcast_unchecked<shape_of<X>>(g / extent_as<dtype_of<X>, count>());
  }
};

// Ties share the gradient equally.
template <class Self> struct extremum_reducer : reducer<Self> {
  template <int First, int Last, class X> static constexpr auto gradient(auto g, auto y, X x) {
    const auto ties = reduce_range<sum_reducer, First, Last>(weft::cast<dtype_of<X>>(x == y));
    return weft::where(x == y, g / ties, zero);
  }
};

struct max_reducer : extremum_reducer<max_reducer> {
  WEFT_DETAIL_NAMED("reduce_max")
  template <class T> static constexpr T identity() {
    return std::floating_point<T> ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::lowest();
  }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto combine(auto a, auto b) { return greatest(a, b); }
};

struct min_reducer : extremum_reducer<min_reducer> {
  WEFT_DETAIL_NAMED("reduce_min")
  template <class T> static constexpr T identity() {
    return std::floating_point<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
  }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto combine(auto a, auto b) { return least(a, b); }
};

struct product_reducer : reducer<product_reducer> {
  WEFT_DETAIL_NAMED("reduce_prod")
  template <class T> static constexpr T identity() { return 1; }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto combine(auto a, auto b) { return a * b; }

  // The product is the first of the reversed cumulative products.
  template <int First, int Last, class X> static constexpr auto gradient(auto g, auto, X x) {
    const auto factors = merge_axes<First, Last>(x);
    const auto is_first = iota_along<shape_of<decltype(factors)>, First>() == zero;
    const auto weights = weft::where(is_first, merge_axes<First, Last>(g), zero);
    return reshape_to<shape_of<X>>(
        product_accumulator<dtype_of<X>>::template gradient<First, false, true>(weights, factors));
  }
};

struct any_reducer : reducer<any_reducer> {
  WEFT_DETAIL_NAMED("reduce_any")
  static constexpr domain accepts = domain::boolean;
  template <class T> static constexpr T identity() { return false; }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto combine(auto a, auto b) { return a | b; }
};

struct all_reducer : reducer<all_reducer> {
  WEFT_DETAIL_NAMED("reduce_all")
  static constexpr domain accepts = domain::boolean;
  template <class T> static constexpr T identity() { return true; }
  WEFT_DETAIL_IN_KERNELS WEFT_DETAIL_INLINE static auto combine(auto a, auto b) { return a & b; }
};

template <class Reducer, auto... Arguments> struct reduction_rule : Reducer {
  template <class X> static constexpr auto build(X x) {
    using x_shape = shape_of<X>;
    constexpr int mask = axis_list<Arguments...>::mask(x_shape::rank);
    if constexpr (mask == none) {
      return diagnose<reduction_rule, diagnostic::axis, x_shape>();
    } else {
      constexpr bool keep = axis_list<Arguments...>::keep;
      return reshape_to<collapsed<x_shape, mask, keep>>(Reducer::template over<mask>(x));
    }
  }
};

// The mask of the axes of `target` along which `source` is repeated.
constexpr int broadcast_axes(const shape_value& source, const shape_value& target) {
  int mask = 0;
  for (int axis = 0, new_axes = target.rank - source.rank; axis < target.rank; ++axis) {
    if (axis < new_axes || is_exactly(source.axes[axis - new_axes], 1)) mask += 1 << axis;
  }
  return mask;
}

// Undoes a broadcast from Shape, for gradients.
template <class Shape, class G> constexpr auto sum_to(G g) {
  if constexpr (std::is_same_v<Shape, typename G::shape_type>) {
    return g;
  } else {
    constexpr int mask = broadcast_axes(value_of<Shape>, value_of<shape_of<G>>);
    return reshape_to<Shape>(reduce_keepdims<sum_reducer, mask>(g));
  }
}

}  // namespace detail

/// In a reduction's angle brackets: keeps the reduced axes, with the extent 1.
inline constexpr detail::keepdims_flag keepdims = detail::keepdims_flag::set;

/// In a reduction's angle brackets: an empty list of axes, which reduces nothing. No arguments at all reduce
/// everything.
inline constexpr detail::no_axes_flag no_axes = detail::no_axes_flag::set;

#define WEFT_DETAIL_REDUCTION(function, reducer)                                                        \
  template <detail::reduction_argument auto... Axes, tensor_operand X> constexpr auto function(X&& x) { \
    return detail::call<detail::reduction_rule<detail::reducer, Axes...>>(static_cast<X&&>(x));         \
  }

/// Sums over axes. The sum of no elements is 0. Integers keep their type, and wrap.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x numbers
/// @refuses an axis that is out of range or repeated, `bool`
WEFT_DETAIL_REDUCTION(reduce_sum, sum_reducer)

/// Averages over axes. Integers are summed in 64 bits, and the quotient is truncated. The mean of no elements is NaN,
/// or 0 for integers.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x numbers
/// @refuses an axis that is out of range or repeated, `bool`
WEFT_DETAIL_REDUCTION(reduce_mean, mean_reducer)

/// Gives the largest element over axes, or NaN if there is one. That of no elements is minus infinity, or the lowest
/// integer. Ties share the gradient equally.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x numbers
/// @refuses an axis that is out of range or repeated, `bool`
WEFT_DETAIL_REDUCTION(reduce_max, max_reducer)

/// Gives the smallest element over axes, or NaN if there is one. That of no elements is infinity, or the highest
/// integer. Ties share the gradient equally.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x numbers
/// @refuses an axis that is out of range or repeated, `bool`
WEFT_DETAIL_REDUCTION(reduce_min, min_reducer)

/// Multiplies over axes. The product of no elements is 1. Derivatives of every order hold at zeros too, and no partial
/// product in them overflows or underflows.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x numbers
/// @refuses an axis that is out of range or repeated, `bool`
WEFT_DETAIL_REDUCTION(reduce_prod, product_reducer)

/// Gives whether any element is true, over axes. For no elements it is false.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x `bool`
/// @refuses an axis that is out of range or repeated, numbers
WEFT_DETAIL_REDUCTION(reduce_any, any_reducer)

/// Gives whether every element is true, over axes. For no elements it is true.
/// @tparam Axes the axes to reduce, or all if none is given; and `keepdims`, to keep them with the extent 1
/// @param x `bool`
/// @refuses an axis that is out of range or repeated, numbers
WEFT_DETAIL_REDUCTION(reduce_all, all_reducer)

}  // namespace weft
