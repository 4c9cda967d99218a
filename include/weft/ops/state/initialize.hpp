/// @file
/// The effects that give variables their first values.
#pragma once

#include <weft/ops/control/detail/layer_loop.hpp>
#include <weft/ops/state/assign.hpp>
#include <weft/ops/state/collections.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft {
namespace detail {

// A Dependency selects, among the variables that an initializer reads, those to initialize first.
template <bool Local> struct in_same_collection {
  static constexpr bool through_initializers = false;
  static constexpr bool keeps(const variable_info& variable) { return variable.local == Local; }
};

template <class Dependency, class Declaration> constexpr auto initialization();

template <class Dependency, class... Declarations> constexpr auto initializations(mp::mp_list<Declarations...>) {
  return make_effect<group_op>(initialization<Dependency, Declarations>()...);
}

// Initializes a stack one layer at a time, so that each layer has its own draws and fans.
template <class Declaration> struct layerwise_initializer {
  static constexpr auto write() {
    if constexpr (is_stack(Declaration::info)) {
      using layer = decltype(layer_of<Declaration>());
      return for_each_layer<decltype(layer_scope_of<Declaration>()), layerwise_initializer<layer>>(std::tuple<>{});
    } else {
      return weft::group(assign_rule::write(read_at<Declaration>(start_token), node_with<Declaration::initializer>()));
    }
  }
  static constexpr auto build(std::tuple<>) { return write(); }
};

// The initializer's reads follow the initializations of the variables that it reads.
template <class Dependency, class Declaration> constexpr auto initialization() {
  constexpr auto value = node_with<Declaration::initializer>();
  constexpr unsigned traits = Declaration::info.initializer->traits;
  if constexpr ((Declaration::info.initializer->op->options & option::starts_as_zeros) != 0) {
    return weft::no_op();
  } else if constexpr (is_stack(Declaration::info) && (traits & (trait::needs_session | trait::draws)) != 0) {
    using loop = decltype(substitute(layerwise_initializer<Declaration>::write(), start_token, initializer_token));
    using others = mp::mp_remove<decltype(select_variables<Dependency>(loop{})), Declaration>;
    return decltype(substitute(loop{}, start_token,
                               with_effects(start_token, initializations<Dependency>(others{})))){};
  } else if constexpr ((traits & trait::needs_session) != 0) {
    constexpr decltype(initializations<Dependency>(select_variables<Dependency>(value))) earlier{};
    return decltype(assign_rule::write(read_at<Declaration>(start_token),
                                       substitute(value, start_token, with_effects(start_token, earlier)))){};
  } else {
    return decltype(assign_rule::write(read_at<Declaration>(start_token),
                                       broadcast_unchecked<typename Declaration::shape_type>(value))){};
  }
}

template <hash_t... Listed> struct in_list {
  static constexpr bool through_initializers = false;
  static constexpr bool keeps(const variable_info& variable) { return any_true({(variable.id == Listed)...}); }
};

template <class... V> constexpr auto initialize_only(mp::mp_list<V...>) {
  if constexpr (any_invalid<V...>) {
    return invalid{};
  } else if constexpr (any_true({!is_variable_node<V>()...})) {
    WEFT_DETAIL_DIAGNOSE("variables_initializer: the list must hold variables", V...);
  } else {
    return initializations<in_list<declaration_of<V>::info.id...>>(mp::mp_list<declaration_of<V>...>{});
  }
}

template <collection Which, class Root> constexpr auto initialize_all(Root root) {
  if constexpr (any_invalid<Root>) {
    return invalid{};
  } else {
    return initializations<in_same_collection<Which == collection::local>>(
        select_variables<variable_filter<Which>>(root));
  }
}

}  // namespace detail

/// Initializes every variable that the graphs reach but the `local` ones, each after those that its initializer reads.
/// @param first,rest graphs, or tuples of them
/// @return an effect
template <graph_argument First, graph_argument... Rest>
constexpr auto global_variables_initializer(First first, Rest... rest) {
  return detail::initialize_all<detail::collection::global>(detail::group_all(first, rest...));
}

/// Initializes only the listed variables. Their initializers read the others as they are.
/// @param list variables, or tuples of them
/// @return an effect
/// @refuses an item that is no variable
template <graph_argument... Variables> constexpr auto variables_initializer([[maybe_unused]] Variables... list) {
  return detail::initialize_only(detail::nodes_in<Variables...>());
}

/// Initializes every `local` variable that the graphs reach. This resets metrics.
/// @param first,rest graphs, or tuples of them
/// @return an effect
template <graph_argument First, graph_argument... Rest>
constexpr auto local_variables_initializer(First first, Rest... rest) {
  return detail::initialize_all<detail::collection::local>(detail::group_all(first, rest...));
}

}  // namespace weft
