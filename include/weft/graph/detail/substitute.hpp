// Rebuilds a graph with one effect token in place of another.
#pragma once

#include <utility>
#include <weft/graph/detail/search.hpp>

namespace weft::detail {

struct token_user_filter {
  static constexpr unsigned traits = trait::uses_token;
  static constexpr bool keeps(const node_info&) { return true; }
};

template <hash_t Root> using token_users = matching_nodes<Root, token_user_filter>;

template <hash_t From, hash_t To, hash_t Id> constexpr auto rebuilt();

template <hash_t From, hash_t To, class Node, class Op, class... Inputs>
constexpr auto rebuild(definition<Node, Op, Inputs...>) {
  return make<Op, typename Node::value_type, typename Node::shape_type>(rebuilt<From, To, Inputs::id>()...);
}

template <hash_t From, hash_t To, hash_t Id> constexpr auto rebuilt() {
  if constexpr (Id == From) {
    return node_with<To>();
  } else if constexpr ((definition_of<Id>::value.traits & trait::uses_token) == 0) {
    return node_with<Id>();
  } else {
    return decltype(rebuild<From, To>(definition_of<Id>{})){};
  }
}

template <hash_t From, hash_t To, hash_t Root, int I> constexpr auto rebuild_nth() {
  constexpr hash_t id = item_of<token_users<Root>, I>();
  return sizeof(rebuilt<From, To, id>()) > 0;
}

// Inputs first, so that depth never meets the limit on nested instantiation.
template <hash_t From, hash_t To, hash_t Root, int... I> constexpr auto rebuild_all(std::integer_sequence<int, I...>) {
  [[maybe_unused]] constexpr bool forced[] = {true, rebuild_nth<From, To, Root, I>()...};
  return rebuilt<From, To, Root>();
}

// E, with the token To wherever it has From.
template <class E, class From, class To> constexpr auto substitute(E e, From, To) {
  if constexpr (From::id == To::id || !has_trait<trait::uses_token, E>) {
    return e;
  } else {
    constexpr hash_t from = From::id;
    constexpr hash_t to = To::id;
    constexpr hash_t root = E::id;
    return decltype(rebuild_all<from, to, root>(std::make_integer_sequence<int, token_users<root>::count>{})){};
  }
}

}  // namespace weft::detail
