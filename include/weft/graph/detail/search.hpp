// Lists the nodes of a graph that a filter keeps. Only nodes with one of Filter::traits are looked at.
#pragma once

#include <utility>
#include <weft/detail/ir/flatten.hpp>
#include <weft/detail/support/static_vector.hpp>
#include <weft/graph/expr.hpp>

namespace weft::detail {

template <hash_t Root, class Filter> struct node_search {
  using item_type = hash_t;
  static constexpr const node_info* graph = &definition_of<Root>::value;
  static constexpr int guess = graph->weight;

  static constexpr constexpr_vector<hash_t> collect(const node_info& root) {
    const flat_graph reached(root, Filter::traits);
    constexpr_vector<hash_t> ids;
    for (const flat_node& node : reached.nodes) {
      if (Filter::keeps(*node.source)) ids.push(node.source->id);
    }
    return ids;
  }
};

template <hash_t Root, class Filter> using matching_nodes = collected<node_search<Root, Filter>>;

template <class Source, int I> constexpr auto nth_node() {
  constexpr hash_t id = item_of<Source, I>();
  return node_with<id>();
}

template <class Source, int... I> constexpr auto list_nodes(std::integer_sequence<int, I...>) {
  return mp::mp_list<decltype(nth_node<Source, I>())...>{};
}

// An mp_list, each node after its ancestors.
template <class Filter, class E> constexpr auto find_nodes(E) {
  if constexpr (has_trait<Filter::traits, E>) {
    constexpr hash_t root = E::id;
    return list_nodes<matching_nodes<root, Filter>>(
        std::make_integer_sequence<int, matching_nodes<root, Filter>::count>{});
  } else {
    return mp::mp_list<>{};
  }
}

// By value: nvcc replaces a decltype that depends on no parameter by its type, and the node is then never defined.
template <class... E> constexpr mp::mp_list<E...> list_of_nodes(E...) { return {}; }

template <hash_t Id> using inputs_with = typename definition_of<Id>::inputs;

// Count items of an mp_list, from First on.
template <class List, int First, int Count> using sublist = mp::mp_take_c<mp::mp_drop_c<List, First>, Count>;

}  // namespace weft::detail
