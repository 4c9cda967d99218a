/// @file
/// Settings that go in an operation's angle brackets, in any order.
#pragma once

#include <concepts>
#include <cstdint>
#include <weft/graph/detail/call.hpp>

namespace weft {
namespace detail {

struct number_list {
  int count = 0;
  index_t items[2 * max_rank]{};

  // One number serves for all axes.
  [[nodiscard]] constexpr index_t for_axis(int axis, index_t otherwise) const {
    return count == 0 ? otherwise : items[count == 1 ? 0 : axis];
  }
};

enum class list_kind : std::uint8_t { strides, dilations, sizes, axes, padding, groups };

// An option is an enumerator, which nvcc can forward. Its type leads back to the numbers through list_of.
template <list_kind Kind, index_t... Numbers> struct listed {
  static constexpr list_kind kind = Kind;
  enum class is : std::uint8_t { list };
  friend constexpr listed list_of(is) { return {}; }
};

template <class T, list_kind Kind>
concept list_option = std::is_enum_v<T> && requires(T option) { requires decltype(list_of(option))::kind == Kind; };

template <list_kind Kind, index_t... Numbers> constexpr number_list numbers_in(listed<Kind, Numbers...>) {
  static_assert(sizeof...(Numbers) <= max_rank, "weft: shape: the highest rank is 12");
  number_list list;
  ((list.items[list.count++] = Numbers), ...);
  return list;
}

// The last list of this kind; empty if there is none.
template <list_kind Kind, auto... Options> constexpr number_list list_among() {
  number_list numbers;
  (
      [&] {
        if constexpr (list_option<decltype(Options), Kind>) numbers = numbers_in(list_of(Options));
      }(),
      ...);
  return numbers;
}

// The options that are plain integers.
template <auto... Options> constexpr number_list integers_among() {
  number_list numbers;
  ((std::integral<decltype(Options)> ? void(numbers.items[numbers.count++] = static_cast<index_t>(Options)) : void()),
   ...);
  return numbers;
}

template <auto Flag, auto... Options> inline constexpr bool has_flag =
    ((std::is_same_v<decltype(Flag), decltype(Options)> && static_cast<int>(Flag) == static_cast<int>(Options)) || ...);

template <class T, class... Allowed>
concept one_of = (std::same_as<T, Allowed> || ...);

enum class reverse_flag : std::uint8_t { set };

}  // namespace detail

/// How far the window of a convolution or a pooling moves in each step.
/// @tparam Numbers one for all spatial axes, or one for each
template <std::int64_t... Numbers> inline constexpr auto strides =
    detail::listed<detail::list_kind::strides, Numbers...>::is::list;

/// How far apart the elements of a window are. At 1 they are neighbours.
/// @tparam Numbers one for all spatial axes, or one for each
template <std::int64_t... Numbers> inline constexpr auto dilations =
    detail::listed<detail::list_kind::dilations, Numbers...>::is::list;

/// The sizes of the parts of a `split`, as in `split<1, sizes<2, -1, 3>>(x)`.
/// @tparam Numbers the sizes. A -1 takes what is left.
template <std::int64_t... Numbers> inline constexpr auto sizes =
    detail::listed<detail::list_kind::sizes, Numbers...>::is::list;

/// A list of axes, as in `tensordot<axes<0, 2>, axes<1, 0>>(a, b)`.
/// @tparam Numbers the axes. A negative one counts from the end.
template <std::int64_t... Numbers> inline constexpr auto axes =
    detail::listed<detail::list_kind::axes, Numbers...>::is::list;

/// Makes an operation go from the last element to the first, or sort in descending order.
inline constexpr detail::reverse_flag reversed = detail::reverse_flag::set;

}  // namespace weft
