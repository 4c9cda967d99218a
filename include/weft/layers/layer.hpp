/// @file
/// What all layers share: the check of their input, and their bias.
#pragma once

#include <weft/graph/scope.hpp>
#include <weft/ops/state/variable.hpp>

namespace weft {
namespace detail {

struct no_bias_flag {};

template <class T>
concept bias_argument = initializer_argument<T> || std::same_as<T, no_bias_flag>;

// Whether X is a real tensor whose rank lies in [MinRank, MaxRank] and whose Axis can size a variable. If not, this
// gives a diagnostic in the layer's name.
template <class Name, class X, int MinRank, index_t Axis = -1, int MaxRank = max_rank> constexpr bool suits_layer() {
  constexpr int rank = shape_of<X>::rank;
  constexpr int axis = normalize_axis(Axis, rank);
  constexpr diagnostic problem = any_invalid<X>                                 ? diagnostic::already_reported
                                 : !floating_element<dtype_of<X>>               ? diagnostic::needs_floating
                                 : rank < MinRank || rank > MaxRank             ? diagnostic::rank
                                 : axis == none                                 ? diagnostic::axis
                                 : !is_static(value_of<shape_of<X>>.axes[axis]) ? diagnostic::needs_static
                                                                                : diagnostic::ok;
  if constexpr (problem != diagnostic::ok) diagnose<Name, problem, dtype_of<X>, shape_of<X>>();
  return problem == diagnostic::ok;
}

template <class T, class Scope, auto... E>
constexpr auto variable_in(Scope prefix, shape<E...>, auto initializer, auto... flags) {
  return get_variable<T, E...>(prefix, initializer, flags...);
}

// Adds <scope>/bias along Axis.
template <index_t Axis = -1, class Scope, class Y, class Initializer>
constexpr auto with_bias(Scope prefix, Y y, Initializer initializer) {
  if constexpr (any_invalid<Y> || std::is_same_v<Initializer, no_bias_flag>) {
    return y;
  } else {
    constexpr int rank = shape_of<Y>::rank;
    constexpr int axis = normalize_axis(Axis, rank);
    const auto bias =
        variable_in<dtype_of<Y>>(prefix / scope<"bias">, subshape<shape_of<Y>, axis, axis + 1>{}, initializer);
    if constexpr (any_invalid<decltype(bias)> || axis == rank - 1) {
      return y + bias;
    } else {
      return y + reshape_to<collapsed<shape_of<Y>, (1 << rank) - 1 - (1 << axis), true>>(bias);
    }
  }
}

}  // namespace detail

/// In place of a bias initializer: the layer has no bias.
inline constexpr detail::no_bias_flag no_bias{};

}  // namespace weft
