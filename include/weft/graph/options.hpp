// Settings in an operation's angle brackets, in any order. Each is an enumerator, which nvcc can forward.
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

enum class list_kind : std::uint8_t { strides, dilations, sizes, axes, padding };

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

template <list_kind Kind, auto... Options> constexpr number_list list_among() {
  number_list found;
  (
      [&] {
        if constexpr (list_option<decltype(Options), Kind>) found = numbers_in(list_of(Options));
      }(),
      ...);
  return found;
}

template <auto... Options> constexpr number_list integers_among() {
  number_list found;
  ((std::integral<decltype(Options)> ? void(found.items[found.count++] = static_cast<index_t>(Options)) : void()), ...);
  return found;
}

template <auto Flag, auto... Options> inline constexpr bool has_flag =
    ((std::is_same_v<decltype(Flag), decltype(Options)> && static_cast<int>(Flag) == static_cast<int>(Options)) || ...);

template <class T, class... Allowed>
concept one_of = (std::same_as<T, Allowed> || ...);

enum class reverse_flag : std::uint8_t { set };

}  // namespace detail

template <std::int64_t... Numbers> inline constexpr auto strides =
    detail::listed<detail::list_kind::strides, Numbers...>::is::list;
template <std::int64_t... Numbers> inline constexpr auto dilations =
    detail::listed<detail::list_kind::dilations, Numbers...>::is::list;
template <std::int64_t... Numbers> inline constexpr auto sizes =
    detail::listed<detail::list_kind::sizes, Numbers...>::is::list;
template <std::int64_t... Numbers> inline constexpr auto axes =
    detail::listed<detail::list_kind::axes, Numbers...>::is::list;

// From the last element to the first.
inline constexpr detail::reverse_flag reversed = detail::reverse_flag::set;

}  // namespace weft
