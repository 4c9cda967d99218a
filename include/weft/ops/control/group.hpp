/// @file
/// Groups effects, and flattens the tuples of graphs that many functions take.
#pragma once

#include <initializer_list>
#include <tuple>
#include <utility>
#include <weft/graph/detail/call.hpp>
#include <weft/graph/detail/effect_token.hpp>
#include <weft/graph/detail/rewrite.hpp>

namespace weft {
namespace detail {

template <class T> inline constexpr bool is_graph_list = false;
template <class... T> inline constexpr bool is_graph_list<std::tuple<T...>> =
    !any_true({!(symbolic<T> || is_graph_list<T>)...});
template <class A, class B> inline constexpr bool is_graph_list<std::pair<A, B>> = is_graph_list<std::tuple<A, B>>;

}  // namespace detail

/// A symbolic tensor, an effect or a literal; or a `std::tuple` or `std::pair` of these, to any depth.
template <class T>
concept graph_argument = symbolic<T> || detail::is_graph_list<std::remove_cvref_t<T>>;

namespace detail {

// A literal becomes a constant node.
template <class E> constexpr auto as_node(E e) {
  if constexpr (is_literal<E>) {
    return typed<untyped>(e);
  } else {
    return e;
  }
}

template <class T> struct flattened_nest {
  using type = mp::mp_list<T>;
};
template <class... T> struct flattened_nest<std::tuple<T...>> {
  using type = mp::mp_append<mp::mp_list<>, typename flattened_nest<std::remove_cvref_t<T>>::type...>;
};
template <class A, class B> struct flattened_nest<std::pair<A, B>> : flattened_nest<std::tuple<A, B>> {};

// An mp_list of the leaves of nested tuples and pairs, from left to right.
template <class Nest> using leaves_of = typename flattened_nest<Nest>::type;

template <class... E> constexpr auto as_nodes(mp::mp_list<E...>) { return mp::mp_list<decltype(as_node(E{}))...>{}; }

// An mp_list of the nodes in some graph arguments.
template <class... E> constexpr auto nodes_in() { return decltype(as_nodes(leaves_of<std::tuple<E...>>{})){}; }

template <class... E> constexpr bool any_invalid_in(mp::mp_list<E...>) { return any_invalid<E...>; }

template <class... E> constexpr auto group_of(mp::mp_list<E...>) {
  if constexpr (any_invalid<E...>) {
    return invalid{};
  } else {
    return make_effect<group_op>(E{}...);
  }
}

// One node that reaches all the arguments.
template <class... E> constexpr auto group_all(E...) { return group_of(nodes_in<E...>()); }

constexpr bool repeats_a_write(std::initializer_list<const node_info*> nodes) {
  hash_index seen;
  for (const node_info* node : nodes) {
    const int known = seen.size();
    if ((node->traits & trait::writes) != 0 && seen.insert(node->id) < known) return true;
  }
  return false;
}

template <class... E> constexpr auto checked_group(mp::mp_list<E...> nodes) {
  if constexpr (any_invalid<E...>) {
    return invalid{};
  } else if constexpr (repeats_a_write({&info_of<E>...})) {
    WEFT_DETAIL_DIAGNOSE("group: one effect is listed twice but would run once; use sequence to repeat it", E...);
  } else {
    return group_of(nodes);
  }
}

}  // namespace detail

/// Runs the effects of several graphs, in no order.
/// @param graphs effects, tensors, or tuples of them
/// @return an effect with no value
/// @refuses a write that is listed twice, since it would run once; `sequence` repeats it
template <graph_argument... E> constexpr auto group([[maybe_unused]] E... graphs) {
  return detail::checked_group(detail::nodes_in<E...>());
}

/// An effect that does nothing.
constexpr auto no_op() { return weft::group(); }

}  // namespace weft
