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
    !any_of({!(symbolic<T> || is_graph_list<T>)...});
template <class A, class B> inline constexpr bool is_graph_list<std::pair<A, B>> = is_graph_list<std::tuple<A, B>>;

}  // namespace detail

// A node, a literal, or a tuple of these.
template <class T>
concept graph_argument = symbolic<T> || detail::is_graph_list<std::remove_cvref_t<T>>;

namespace detail {

template <class E> constexpr auto as_node(E e) {
  if constexpr (is_literal<E>) {
    return typed<untyped>(e);
  } else {
    return e;
  }
}

template <class E> struct flat_list {
  using type = mp::mp_list<decltype(as_node(E{}))>;
};
template <class... E> struct flat_list<std::tuple<E...>> {
  using type = mp::mp_append<mp::mp_list<>, typename flat_list<std::remove_cvref_t<E>>::type...>;
};

template <class A, class B> struct flat_list<std::pair<A, B>> : flat_list<std::tuple<A, B>> {};

// The nodes in some graph arguments, as an mp_list.
template <class... E> constexpr auto nodes_in() { return typename flat_list<std::tuple<E...>>::type{}; }

template <class... E> constexpr auto group_of(mp::mp_list<E...>) {
  if constexpr (any_invalid<E...>) {
    return invalid{};
  } else {
    return make_effect<group_op>(E{}...);
  }
}

// One node that reaches all the arguments.
template <class... E> constexpr auto gathered(E...) { return group_of(nodes_in<E...>()); }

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

// Runs the effects of all its arguments, in no order.
template <graph_argument... E> constexpr auto group(E...) { return detail::checked_group(detail::nodes_in<E...>()); }

constexpr auto no_op() { return weft::group(); }

}  // namespace weft
