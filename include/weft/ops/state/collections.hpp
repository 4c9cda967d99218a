/// @file
/// Lists the variables of a graph.
#pragma once

#include <cstdint>
#include <tuple>
#include <weft/graph/detail/declaration.hpp>
#include <weft/graph/scope.hpp>
#include <weft/ops/control/group.hpp>

namespace weft {
namespace detail {

enum class collection : std::uint8_t { all, global, local, trainable };

constexpr bool in_collection(collection which, const variable_info& variable) {
  if (which == collection::global) return !variable.local;
  if (which == collection::local) return variable.local;
  if (which == collection::trainable) return variable.trainable;
  return true;
}

// For select_variables.
template <collection Which, class Prefix = text<>> struct variable_filter {
  static constexpr bool through_initializers = Which != collection::trainable;
  static constexpr bool keeps(const variable_info& variable) {
    return in_collection(Which, variable) && is_under(variable.name, Prefix::chars);
  }
};

template <class... Declarations> constexpr auto as_variables(mp::mp_list<Declarations...>) {
  return std::make_tuple(read_at<Declarations>(start_token)...);
}

template <collection Which, class First, class... Rest> constexpr auto list_variables(First first, Rest... rest) {
  if constexpr (!is_scope<First>) {
    return list_variables<Which>(scope_path<text<>>{}, first, rest...);
  } else if constexpr (any_invalid<decltype(group_all(rest...))>) {
    return invalid{};
  } else {
    return as_variables(select_variables<variable_filter<Which, typename First::text_type>>(group_all(rest...)));
  }
}

}  // namespace detail

/// Lists all the variables that some graphs use, and those that their initializers read.
/// @param first a graph; or a scope, to list only the variables under it
/// @param rest more graphs
/// @return a `std::tuple` of variables, in order of first use
template <class First, graph_argument... Rest>
  requires scope_argument<First> || graph_argument<First>
constexpr auto variables(First first, Rest... rest) {
  return detail::list_variables<detail::collection::all>(first, rest...);
}

/// Lists those of `variables` that are not `local`.
/// @param first a graph; or a scope, to list only the variables under it
/// @param rest more graphs
/// @return a `std::tuple` of variables, in order of first use
template <class First, graph_argument... Rest>
  requires scope_argument<First> || graph_argument<First>
constexpr auto global_variables(First first, Rest... rest) {
  return detail::list_variables<detail::collection::global>(first, rest...);
}

/// Lists those of `variables` that are `local`.
/// @param first a graph; or a scope, to list only the variables under it
/// @param rest more graphs
/// @return a `std::tuple` of variables, in order of first use
template <class First, graph_argument... Rest>
  requires scope_argument<First> || graph_argument<First>
constexpr auto local_variables(First first, Rest... rest) {
  return detail::list_variables<detail::collection::local>(first, rest...);
}

/// Lists the real variables that some graphs use, but for those marked `untrainable` or `local`. It does not look into
/// initializers.
/// @param first a graph; or a scope, to list only the variables under it
/// @param rest more graphs
/// @return a `std::tuple` of variables, in order of first use
template <class First, graph_argument... Rest>
  requires scope_argument<First> || graph_argument<First>
constexpr auto trainable_variables(First first, Rest... rest) {
  return detail::list_variables<detail::collection::trainable>(first, rest...);
}

}  // namespace weft
