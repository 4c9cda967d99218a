// Tuples and pairs of tensors, to any depth.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>
#include <weft/ops/control/group.hpp>

namespace weft {
namespace detail {

template <class T> inline constexpr bool is_nest = is_tuple<T>;
template <class A, class B> inline constexpr bool is_nest<std::pair<A, B>> = true;

template <class T> inline constexpr int leaf_count = 1;
template <class... T> inline constexpr int leaf_count<std::tuple<T...>> = (0 + ... + leaf_count<T>);
template <class A, class B> inline constexpr int leaf_count<std::pair<A, B>> = leaf_count<A> + leaf_count<B>;

// A nest without its leaves, for comparing two.
template <class T> struct skeleton {
  using type = void;
};
template <class... T> struct skeleton<std::tuple<T...>> {
  using type = mp::mp_list<typename skeleton<T>::type...>;
};
template <class A, class B> struct skeleton<std::pair<A, B>> : skeleton<std::tuple<A, B>> {};

template <class A, class... B> inline constexpr bool equally_nested =
    (std::is_same_v<typename skeleton<A>::type, typename skeleton<B>::type> && ...);

template <class... T, class... Item> constexpr auto nest_like(const std::tuple<T...>&, Item... items) {
  return std::tuple<Item...>(std::move(items)...);
}

template <class A, class B, class C, class D> constexpr auto nest_like(const std::pair<A, B>&, C first, D second) {
  return std::pair<C, D>(std::move(first), std::move(second));
}

template <class Leaves, int First, class Nest> constexpr auto with_leaves(Nest);

template <class Leaves, int First, class Nest, std::size_t... I>
constexpr auto with_leaves(Nest nest, std::index_sequence<I...>) {
  [[maybe_unused]] constexpr auto before = [](std::size_t item) {
    return (0 + ... + (I < item ? leaf_count<std::tuple_element_t<I, Nest>> : 0));
  };
  return nest_like(nest, with_leaves<Leaves, First + before(I)>(std::get<I>(nest))...);
}

// A nest like the given one, whose leaves are the types in the mp_list Leaves, from First on.
template <class Leaves, int First, class Nest> constexpr auto with_leaves([[maybe_unused]] Nest nest) {
  if constexpr (is_nest<Nest>) {
    return with_leaves<Leaves, First>(nest, std::make_index_sequence<std::tuple_size_v<Nest>>{});
  } else {
    return mp::mp_at_c<Leaves, First>{};
  }
}

template <class Function, class First, class... Rest>
constexpr auto map_leaves(Function& f, const First& first, const Rest&... rest);

template <std::size_t I> constexpr auto map_item(auto& f, const auto&... nests) {
  return map_leaves(f, std::get<I>(nests)...);
}

template <std::size_t... I> constexpr auto map_items(std::index_sequence<I...>, [[maybe_unused]] auto& f,
                                                     const auto& first, [[maybe_unused]] const auto&... rest) {
  return nest_like(first, map_item<I>(f, first, rest...)...);
}

template <class Function, class First, class... Rest>
constexpr auto map_leaves(Function& f, const First& first, const Rest&... rest) {
  if constexpr (is_nest<First>) {
    return map_items(std::make_index_sequence<std::tuple_size_v<First>>{}, f, first, rest...);
  } else {
    return f(first, rest...);
  }
}

}  // namespace detail

// A nest like the arguments, whose leaves are f of theirs.
template <class Function, class First, class... Rest>
constexpr auto map_structure(Function f, const First& first, const Rest&... rest) {
  if constexpr (!detail::equally_nested<First, Rest...>) {
    WEFT_DETAIL_DIAGNOSE("map_structure: the arguments must be nested alike", First, Rest...);
  } else {
    return detail::map_leaves(f, first, rest...);
  }
}

}  // namespace weft
