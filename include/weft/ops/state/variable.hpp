// Declaring variables, and listing those of a graph.
#pragma once

#include <string_view>
#include <tuple>
#include <weft/graph/detail/declaration.hpp>
#include <weft/graph/detail/substitute.hpp>
#include <weft/graph/scope.hpp>
#include <weft/ops/control/group.hpp>
#include <weft/ops/state/initializers.hpp>
#include <weft/ops/state/scaled_initializers.hpp>

namespace weft {
namespace detail {

struct untrainable_flag {};
struct local_flag {};

template <class T>
concept variable_flag = std::same_as<T, untrainable_flag> || std::same_as<T, local_flag>;

template <class T>
concept initializer_argument = shaped_initializer<T> || operand<T>;

template <class Name, class Shape> struct initial_value_rule : rule {
  WEFT_DETAIL_NAMED("variable")

  // The first operand only brings the element type.
  template <class X> static constexpr auto build(auto, X x) {
    if constexpr (shape_of<X>::rank != 0 && !common_of<shape_of<X>, Shape>::possible) {
      WEFT_DETAIL_DIAGNOSE("variable: the initializer must be a scalar or have the variable's shape", quoted<Name>,
                           Shape, shape_of<X>);
    } else {
      return spread_to<Shape>(conform<initial_value_rule, Shape>(x));
    }
  }
};

template <class Name, class T, class Shape, class Initializer> constexpr auto initial_value(Initializer initializer) {
  if constexpr (!is_static(value_of<Shape>)) {
    WEFT_DETAIL_DIAGNOSE("variable: a variable cannot have a run-time extent", quoted<Name>, Shape);
  } else if constexpr (concrete<Initializer> && !any_invalid<Initializer>) {
    WEFT_DETAIL_DIAGNOSE(
        "variable: an initializer is part of the graph, so it cannot be a concrete tensor; "
        "initialize from a placeholder and feed that",
        quoted<Name>);
  } else if constexpr (shaped_initializer<Initializer>) {
    return call<initial_value_rule<Name, Shape>>(typed<T>(zero),
                                                 narrow<T>(Initializer::template build<T, Shape, Name>()));
  } else if constexpr (is_node<Initializer>) {
    return call<initial_value_rule<Name, Shape>>(typed<T>(zero),
                                                 substitute(initializer, start_token, initializer_token));
  } else {
    return call<initial_value_rule<Name, Shape>>(typed<T>(zero), initializer);
  }
}

// Zeros and ones need no name, so all such variables of one shape share the work of building them.
template <class Name, class Shape, class Initializer> using name_for =
    std::conditional_t<(std::is_same_v<Initializer, filled_initializer<0>> ||
                        std::is_same_v<Initializer, filled_initializer<1>>) &&
                           is_static(value_of<Shape>),
                       text<>, Name>;

template <class T, class Name, class Shape, class Initializer, variable_flag... Flags>
constexpr auto declare(Name, Shape, Initializer initializer, Flags...) {
  if constexpr (variable_flag<Initializer>) {
    return declare<T>(Name{}, Shape{}, default_initializer{}, initializer, Flags{}...);
  } else if constexpr (any_invalid<decltype(initial_value<name_for<Name, Shape, Initializer>, T, Shape>(
                           initializer))>) {
    return invalid{};
  } else {
    constexpr hash_t id = decltype(initial_value<name_for<Name, Shape, Initializer>, T, Shape>(initializer))::id;
    constexpr bool local = (std::is_same_v<Flags, local_flag> || ...);
    constexpr bool trainable = sizeof...(Flags) == 0 && real_element<T>;
    return decltype(read_at<declaration<Name, T, Shape, id, trainable, local>>(start_token)){};
  }
}

enum class collection : std::uint8_t { all, global, local, trainable };

template <collection Which, class Prefix = text<>> struct variable_filter {
  static constexpr bool through_initializers = Which != collection::trainable;
  static constexpr bool keeps(const variable_info& variable) {
    const bool in_collection[] = {true, !variable.local, variable.local, variable.trainable};
    return in_collection[static_cast<int>(Which)] && is_under(variable.name, Prefix::chars);
  }
};

template <class... Declarations> constexpr auto as_variables(mp::mp_list<Declarations...>) {
  return std::make_tuple(read_at<Declarations>(start_token)...);
}

template <collection Which, class First, class... Rest> constexpr auto list_variables(First first, Rest... rest) {
  if constexpr (!is_scope<First>) {
    return list_variables<Which>(scope_path<text<>>{}, first, rest...);
  } else if constexpr (any_invalid<decltype(gathered(rest...))>) {
    return invalid{};
  } else {
    return as_variables(select_variables<variable_filter<Which, typename First::text_type>>(gathered(rest...)));
  }
}

}  // namespace detail

// Optimizers leave it alone.
inline constexpr detail::untrainable_flag untrainable{};

// Untrainable, and set by local_variables_initializer.
inline constexpr detail::local_flag local{};

// The default initializer is Glorot uniform for reals, and zeros otherwise.
template <detail::name Name, element T, extent_argument auto... Extents,
          class Initializer = detail::default_initializer, detail::variable_flag... Flags>
  requires detail::initializer_argument<Initializer> || detail::variable_flag<Initializer>
constexpr auto variable(Initializer initializer = {}, Flags... flags) {
  return detail::declare<T>(detail::spell<Name>(), detail::declared_shape<Extents...>(), initializer, flags...);
}

// The variable whose name is the scope.
template <element T, extent_argument auto... Extents, scope_argument Scope,
          class Initializer = detail::default_initializer, detail::variable_flag... Flags>
  requires detail::initializer_argument<Initializer> || detail::variable_flag<Initializer>
constexpr auto get_variable(Scope, Initializer initializer = {}, Flags... flags) {
  return detail::declare<T>(typename Scope::text_type{}, detail::declared_shape<Extents...>(), initializer, flags...);
}

// With the type and shape of x, which is not evaluated.
template <scope_argument Scope, symbolic X, class Initializer = detail::default_initializer,
          detail::variable_flag... Flags>
  requires detail::initializer_argument<Initializer> || detail::variable_flag<Initializer>
constexpr auto get_variable_like(Scope, X, Initializer initializer = {}, Flags... flags) {
  if constexpr (detail::any_invalid<X>) {
    return detail::invalid{};
  } else {
    return detail::declare<dtype_of<X>>(typename Scope::text_type{}, shape_of<X>{}, initializer, flags...);
  }
}

// What an initializer would give a variable with this name and shape, as a tensor.
template <detail::name Name, element T, extent_argument auto... Extents, detail::initializer_argument Initializer>
constexpr auto initial_value(Initializer initializer) {
  return detail::initial_value<decltype(detail::spell<Name>()), T, decltype(detail::declared_shape<Extents...>())>(
      initializer);
}

// For choosing variables by name at compile time.
template <symbolic V>
  requires(detail::is_variable_node<V>())
constexpr std::string_view name_of(V) {
  return detail::declaration_of<V>::info.name;
}

// The name as a scope, under which to keep what belongs to the variable.
template <symbolic V>
  requires(detail::is_variable_node<V>())
constexpr auto scope_of(V) {
  return detail::as_scope(typename detail::declaration_of<V>::name_type{});
}

// Each takes graphs, or a scope and then graphs, and returns a std::tuple in order of first use.
#define WEFT_DETAIL_COLLECTION(function, which)                               \
  template <class First, graph_argument... Rest>                              \
    requires scope_argument<First> || graph_argument<First>                   \
  constexpr auto function(First first, Rest... rest) {                        \
    return detail::list_variables<detail::collection::which>(first, rest...); \
  }
WEFT_DETAIL_COLLECTION(variables, all)
WEFT_DETAIL_COLLECTION(global_variables, global)
WEFT_DETAIL_COLLECTION(local_variables, local)
WEFT_DETAIL_COLLECTION(trainable_variables, trainable)
#undef WEFT_DETAIL_COLLECTION

}  // namespace weft
