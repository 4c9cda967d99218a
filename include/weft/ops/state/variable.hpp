/// @file
/// Declares variables.
#pragma once

#include <string_view>
#include <type_traits>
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

  // The first operand only supplies the element type.
  template <class X> static constexpr auto build(auto, X x) {
    if constexpr (shape_of<X>::rank != 0 && !common_of<shape_of<X>, Shape>::possible) {
      WEFT_DETAIL_DIAGNOSE("variable: the initializer must be a scalar or have the variable's shape", quoted<Name>,
                           Shape, shape_of<X>);
    } else {
      return broadcast_unchecked<Shape>(conform<initial_value_rule, Shape>(x));
    }
  }
};

// The graph of a variable's first value.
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

// Zeros and ones need no name, so all such variables of one shape share one instantiation.
template <class Name, class Shape, class Initializer> using initializer_name =
    std::conditional_t<(std::is_same_v<Initializer, filled_initializer<0>> ||
                        std::is_same_v<Initializer, filled_initializer<1>>) &&
                           is_static(value_of<Shape>),
                       text<>, Name>;

// A read of the variable. `Initializer` may be the first of the flags.
template <class T, class Name, class Shape, class Initializer, variable_flag... Flags>
constexpr auto declare(Name, Shape, Initializer initializer, Flags...) {
  if constexpr (variable_flag<Initializer>) {
    return declare<T>(Name{}, Shape{}, default_initializer{}, initializer, Flags{}...);
  } else if constexpr (any_invalid<decltype(initial_value<initializer_name<Name, Shape, Initializer>, T, Shape>(
                           initializer))>) {
    return invalid{};
  } else {
    constexpr hash_t id =
        decltype(initial_value<initializer_name<Name, Shape, Initializer>, T, Shape>(initializer))::id;
    constexpr bool local = (std::is_same_v<Flags, local_flag> || ...);
    constexpr bool trainable = sizeof...(Flags) == 0 && floating_element<T>;
    return decltype(read_at<declaration<Name, T, Shape, id, trainable, local>>(start_token)){};
  }
}

}  // namespace detail

/// A flag for `variable`: `trainable_variables` leaves it out, and so does `minimize` without a list.
inline constexpr detail::untrainable_flag untrainable{};

/// A flag for `variable`: it is untrainable, and `local_variables_initializer` initializes it.
inline constexpr detail::local_flag local{};

/// Declares a variable, whose value a session keeps from run to run. Only a real one can be trainable.
/// @tparam Name identifies it in sessions and checkpoints
/// @tparam T the element type
/// @tparam Extents the shape, which must be static
/// @param initializer one of the `*_initializer` objects, or a symbolic scalar or tensor of the variable's shape. The
///   default is Glorot uniform for reals, and zeros otherwise.
/// @param flags `untrainable` or `local`. The initializer may be left out before them.
/// @return the variable. As an operand it is a read; it is also the first argument of `assign`.
/// @refuses a run-time extent; an initializer that is a concrete tensor, or has another shape or element type
template <detail::name Name, element T, extent_argument auto... Extents,
          class Initializer = detail::default_initializer, detail::variable_flag... Flags>
  requires detail::initializer_argument<Initializer> || detail::variable_flag<Initializer>
constexpr auto variable(Initializer initializer = {}, Flags... flags) {
  return detail::declare<T>(detail::spell<Name>(), detail::declared_shape<Extents...>(), initializer, flags...);
}

/// Declares the variable whose name is a scope. See `variable`.
/// @tparam T the element type
/// @tparam Extents the shape, which must be static
/// @param path the variable's whole name
/// @param initializer one of the `*_initializer` objects, or a symbolic scalar or tensor of the variable's shape. The
///   default is Glorot uniform for reals, and zeros otherwise.
/// @param flags `untrainable` or `local`. The initializer may be left out before them.
/// @return the variable. As an operand it is a read; it is also the first argument of `assign`.
/// @refuses a run-time extent; an initializer that is a concrete tensor, or has another shape or element type
template <element T, extent_argument auto... Extents, scope_argument Scope,
          class Initializer = detail::default_initializer, detail::variable_flag... Flags>
  requires detail::initializer_argument<Initializer> || detail::variable_flag<Initializer>
constexpr auto get_variable([[maybe_unused]] Scope path, Initializer initializer = {}, Flags... flags) {
  return detail::declare<T>(typename Scope::text_type{}, detail::declared_shape<Extents...>(), initializer, flags...);
}

/// Declares a variable with the element type and shape of a tensor. See `variable`.
/// @param path the variable's whole name
/// @param x is not evaluated
/// @param initializer one of the `*_initializer` objects, or a symbolic scalar or tensor of the variable's shape. The
///   default is Glorot uniform for reals, and zeros otherwise.
/// @param flags `untrainable` or `local`. The initializer may be left out before them.
/// @return the variable. As an operand it is a read; it is also the first argument of `assign`.
/// @refuses a run-time extent; an initializer that is a concrete tensor, or has another shape or element type
template <scope_argument Scope, symbolic X, class Initializer = detail::default_initializer,
          detail::variable_flag... Flags>
  requires detail::initializer_argument<Initializer> || detail::variable_flag<Initializer>
constexpr auto get_variable_like([[maybe_unused]] Scope path, [[maybe_unused]] X x, Initializer initializer = {},
                                 Flags... flags) {
  if constexpr (detail::any_invalid<X>) {
    return detail::invalid{};
  } else {
    return detail::declare<dtype_of<X>>(typename Scope::text_type{}, shape_of<X>{}, initializer, flags...);
  }
}

/// The value that an initializer would give a variable, as a tensor.
/// @tparam Name the variable's name, on which random draws depend
/// @tparam T the element type
/// @tparam Extents the shape, which must be static
/// @param initializer as for `variable`
/// @return [Extents...]
/// @refuses what `variable` refuses
template <detail::name Name, element T, extent_argument auto... Extents, detail::initializer_argument Initializer>
constexpr auto initial_value(Initializer initializer) {
  return detail::initial_value<decltype(detail::spell<Name>()), T, decltype(detail::declared_shape<Extents...>())>(
      initializer);
}

/// The name of a variable, for choosing variables at compile time.
/// @param v a variable
/// @return its whole name
template <symbolic V>
  requires(detail::is_variable_node<V>())
constexpr std::string_view name_of([[maybe_unused]] V v) {
  return detail::declaration_of<V>::info.name;
}

/// The name of a variable as a scope, under which to keep what belongs to it.
/// @param v a variable
/// @return the scope
template <symbolic V>
  requires(detail::is_variable_node<V>())
constexpr auto scope_of([[maybe_unused]] V v) {
  return detail::as_scope(typename detail::declaration_of<V>::name_type{});
}

}  // namespace weft
