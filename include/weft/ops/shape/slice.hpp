/// @file
/// Slices whose positions are known at compile time.
#pragma once

#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>
#include <weft/ops/shape/concat.hpp>

namespace weft {
namespace detail {

// In place of a position that is left out, as both are in Python's x[::2].
inline constexpr index_t open_end = std::numeric_limits<index_t>::max();

// Begin:End:Step. Users pass the enumerator, which nvcc can forward, and range_of finds the type again.
template <index_t Begin, index_t End, index_t Step> struct slice_range {
  enum class is : std::uint8_t { range };
  friend constexpr slice_range range_of(is) { return {}; }
};

enum class newaxis_flag : std::uint8_t { set };
enum class ellipsis_flag : std::uint8_t { set };

template <class T>
concept slice_argument = std::integral<T> || std::same_as<T, newaxis_flag> || std::same_as<T, ellipsis_flag> ||
                         requires(T argument) { range_of(argument); };

// Python's rule: a negative position counts from the end, and the result lies in [0, Length].
template <auto Length, index_t Position> constexpr auto clamped_position() {
  if constexpr (Position == open_end) {
    return Length;
  } else if constexpr (Position < 0) {
    return derive<symbol_kind::excess, Length, -Position>();
  } else {
    return derive<symbol_kind::minimum, Length, Position>();
  }
}

template <int Axis, index_t Begin, index_t End, index_t Step, class X>
constexpr auto slice_by_range(X x, slice_range<Begin, End, Step>) {
  if constexpr (Step < 0) {
    constexpr index_t begin = Begin == open_end ? 0 : -1 - Begin;
    constexpr index_t end = End == open_end ? open_end : -1 - End;
    return slice_by_range<Axis>(reverse_axis<Axis>(x), slice_range<begin, end, -Step>{});
  } else {
    constexpr auto axis_length = axis_of<shape_of<X>, Axis>();
    constexpr index_t unclamped = Begin == open_end ? 0 : Begin;
    constexpr auto begin = clamped_position<axis_length, unclamped>();
    constexpr auto end = clamped_position<axis_length, End>();
    // Subtracting the unclamped number gives x[1:] and x[:-1] the same extent, so no run has to compare them.
    constexpr auto covered = [] {
      if constexpr (unclamped >= 0) {
        return derive<symbol_kind::excess, end, unclamped>();
      } else {
        return derive<symbol_kind::excess, end, begin>();
      }
    }();
    constexpr auto length = extent_divided_up<covered, Step>();
    return slice_axis<Axis, begin, length, Step>(x);
  }
}

// Exactly Length elements from Begin, which a run checks if the axis is a run-time extent.
template <int Axis, index_t Begin, index_t Length, class X> constexpr auto slice_exactly(X x) {
  constexpr bool checked = !is_static(value_of<shape_of<X>>.axes[Axis]);
  constexpr auto begin = product<Begin>;
  constexpr auto length = product<Length>;
  return slice_axis<Axis, begin, length, 1, checked>(x);
}

// The elements at Index, without the axis. A negative index counts from the end.
template <int Axis, index_t Index, class X> constexpr auto slice_index(X x) {
  constexpr extent axis_length = value_of<shape_of<X>>.axes[Axis];
  if constexpr (Index >= 0) {
    return remove_axis<Axis>(slice_exactly<Axis, Index, 1>(x));
  } else if constexpr (is_static(axis_length)) {
    constexpr index_t index = bound_of(axis_length) + Index;
    return slice_index<Axis, index>(x);
  } else {
    return slice_index<Axis, -1 - Index>(reverse_axis<Axis>(x));
  }
}

template <auto... Arguments> struct strided_slice_rule : rule {
  WEFT_DETAIL_NAMED("strided_slice")
  static constexpr int ellipses = (0 + ... + int{std::is_same_v<decltype(Arguments), ellipsis_flag>});
  static constexpr int new_axes = (0 + ... + int{std::is_same_v<decltype(Arguments), newaxis_flag>});
  static constexpr int indexed_axes = static_cast<int>(sizeof...(Arguments)) - ellipses - new_axes;

  template <class Original, int Axis> static constexpr auto slice_from(auto x) { return x; }

  template <class Original, int Axis, auto Next, auto... Rest, class X> static constexpr auto slice_from(X x) {
    if constexpr (std::is_same_v<decltype(Next), ellipsis_flag>) {
      return slice_from<Original, Axis + Original::rank - indexed_axes, Rest...>(x);
    } else if constexpr (std::is_same_v<decltype(Next), newaxis_flag>) {
      return slice_from<Original, Axis + 1, Rest...>(insert_axis<Axis>(x));
    } else if constexpr (!std::integral<decltype(Next)>) {
      return slice_from<Original, Axis + 1, Rest...>(slice_by_range<Axis>(x, range_of(Next)));
    } else if constexpr (constexpr index_t bound = bound_of(value_of<shape_of<X>>.axes[Axis]);
                         index_t{Next} < -bound || index_t{Next} >= bound) {
      WEFT_DETAIL_DIAGNOSE("strided_slice: an index lies outside its axis", Original, axes<Next>);
    } else {
      return slice_from<Original, Axis, Rest...>(slice_index<Axis, Next>(x));
    }
  }

  template <class X> static constexpr auto build(X x) {
    if constexpr (ellipses > 1 || indexed_axes > shape_of<X>::rank) {
      WEFT_DETAIL_DIAGNOSE("strided_slice: takes at most one index or range for each axis, and one ellipsis",
                           shape_of<X>);
    } else {
      return slice_from<shape_of<X>, 0, Arguments...>(x);
    }
  }
};

template <index_t... Numbers> struct slice_rule : rule {
  WEFT_DETAIL_NAMED("slice")
  static constexpr index_t numbers[sizeof...(Numbers) + 1] = {Numbers..., 0};

  static constexpr bool fits(const shape_value& x_shape) {
    for (int axis = 0; axis < x_shape.rank; ++axis) {
      const index_t length = numbers[x_shape.rank + axis];
      if (numbers[axis] < 0 || length < -1 || numbers[axis] + max<index_t>(length, 0) > bound_of(x_shape.axes[axis])) {
        return false;
      }
    }
    return true;
  }

  template <int Axis, class X> static constexpr auto slice_from(X x) {
    if constexpr (Axis == shape_of<X>::rank) {
      return x;
    } else {
      constexpr index_t begin = numbers[Axis];
      constexpr index_t length = numbers[shape_of<X>::rank + Axis];
      if constexpr (length == -1) {
        return slice_from<Axis + 1>(slice_by_range<Axis>(x, slice_range<begin, open_end, 1>{}));
      } else {
        return slice_from<Axis + 1>(slice_exactly<Axis, begin, length>(x));
      }
    }
  }

  template <class X> static constexpr auto build(X x) {
    if constexpr (sizeof...(Numbers) != 2 * shape_of<X>::rank) {
      WEFT_DETAIL_DIAGNOSE("slice: takes a beginning for each axis, then a size for each axis", shape_of<X>,
                           axes<Numbers...>);
    } else if constexpr (!fits(value_of<shape_of<X>>)) {
      WEFT_DETAIL_DIAGNOSE("slice: the slice must lie inside the tensor", shape_of<X>, axes<Numbers...>);
    } else {
      return slice_from<0>(x);
    }
  }
};

}  // namespace detail

/// For strided_slice(): Python's `Begin:End:Step`. A negative position counts from the end, and both are clamped to the
/// axis.
template <std::int64_t Begin, std::int64_t End, std::int64_t Step = 1>
  requires(Step != 0)
inline constexpr auto between = detail::slice_range<Begin, End, Step>::is::range;

/// For strided_slice(): from `Begin` to the end, as when Python leaves out the second position.
template <std::int64_t Begin, std::int64_t Step = 1> inline constexpr auto from =
    between<Begin, detail::open_end, Step>;

/// For strided_slice(): Python's `:End:Step`.
template <std::int64_t End, std::int64_t Step = 1> inline constexpr auto until = between<detail::open_end, End, Step>;

/// For strided_slice(): every `Step`th element of the whole axis. `every<-1>` reverses it.
template <std::int64_t Step> inline constexpr auto every = between<detail::open_end, detail::open_end, Step>;

/// For strided_slice(): Python's `:`.
inline constexpr auto whole = every<1>;

/// For strided_slice(): Python's `None`, which inserts an axis of extent 1.
inline constexpr detail::newaxis_flag newaxis = detail::newaxis_flag::set;

/// For strided_slice(): Python's `...`, which stands for as many whole axes as are left.
inline constexpr detail::ellipsis_flag ellipsis = detail::ellipsis_flag::set;

/// Slices as Python does: `strided_slice<whole, from<1>, -1>(x)` is `x[:, 1:, -1]`.
/// @tparam Arguments for each axis an integer, which takes that index and drops the axis, or `whole`, `between`,
///   `from`, `until` or `every`; also `newaxis`, and one `ellipsis`. Axes left over at the end stay whole.
/// @param x any shape
/// @refuses more arguments than axes, two ellipses, an index outside its axis
/// @throws weft::error if an index is outside a run-time extent
template <detail::slice_argument auto... Arguments, tensor_operand X> constexpr auto strided_slice(X&& x) {
  return detail::call<detail::strided_slice_rule<Arguments...>>(WEFT_DETAIL_FORWARD(x));
}

/// Takes a block: `slice<1, 0, 2, -1>(x)` is `x[1:3, 0:]`.
/// @tparam BeginningsThenSizes a beginning for each axis, then a size for each axis. The size -1 takes the rest.
/// @param x any shape
/// @refuses the wrong number of arguments, a block that is not inside `x`
/// @throws weft::error if a run-time extent is too short for a size
template <std::int64_t... BeginningsThenSizes, tensor_operand X> constexpr auto slice(X&& x) {
  return detail::call<detail::slice_rule<BeginningsThenSizes...>>(WEFT_DETAIL_FORWARD(x));
}

}  // namespace weft
