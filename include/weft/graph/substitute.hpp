// Rebuilds a graph with one clock in place of another.
#pragma once

#include <utility>
#include <weft/graph/flatten.hpp>
#include <weft/graph/node.hpp>
#include <weft/support/frozen.hpp>

namespace weft::detail {

template <hash_t Root> struct timed_nodes {
  using item_type = hash_t;

  static constexpr table<hash_t> collect() {
    const flat_graph graph(definition_of<Root>::value, trait::timed);
    table<hash_t> ids;
    for (const flat_node& node : graph.nodes) ids.push(node.source->id);
    return ids;
  }

  static constexpr int count = collect().size();
  static constexpr frozen<hash_t, count> value{collect()};
};

template <hash_t From, hash_t To, hash_t Id> constexpr auto rebuilt();

template <hash_t From, hash_t To, class Self, class Op, class... Inputs>
constexpr auto rebuild(definition<Self, Op, Inputs...>) {
  return make<Op, typename Self::value_type, typename Self::shape_type>(rebuilt<From, To, Inputs::id>()...);
}

template <hash_t From, hash_t To, hash_t Id> constexpr auto rebuilt() {
  if constexpr (Id == From) {
    return node_with<To>();
  } else if constexpr ((definition_of<Id>::value.traits & trait::timed) == 0) {
    return node_with<Id>();
  } else {
    return decltype(rebuild<From, To>(definition_of<Id>{})){};
  }
}

template <hash_t From, hash_t To, hash_t Root, int I> constexpr auto rebuild_nth() {
  constexpr hash_t id = item_of<timed_nodes<Root>, I>();
  return sizeof(rebuilt<From, To, id>()) > 0;
}

// Inputs first, so that depth never meets the limit on nested instantiation.
template <hash_t From, hash_t To, hash_t Root, int... I> constexpr auto rebuild_all(std::integer_sequence<int, I...>) {
  [[maybe_unused]] constexpr bool forced[] = {true, rebuild_nth<From, To, Root, I>()...};
  return rebuilt<From, To, Root>();
}

template <class E, class From, class To> constexpr auto substitute(E e, From, To) {
  if constexpr (From::id == To::id || !has_trait<trait::timed, E>) {
    return e;
  } else {
    constexpr hash_t from = From::id;
    constexpr hash_t to = To::id;
    constexpr hash_t root = E::id;
    return decltype(rebuild_all<from, to, root>(std::make_integer_sequence<int, timed_nodes<root>::count>{})){};
  }
}

}  // namespace weft::detail
