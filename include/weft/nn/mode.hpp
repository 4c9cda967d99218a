/// @file
/// Whether a model is being trained: a tag, or a bool scalar that each run decides.
#pragma once

#include <weft/ops/control/cond.hpp>

namespace weft {
namespace detail {

template <bool Training> struct fixed_mode {};

template <class Mode, class IfTraining, class Otherwise>
constexpr auto by_mode(Mode mode, IfTraining if_training, Otherwise otherwise) {
  if constexpr (std::is_same_v<Mode, fixed_mode<true>>) {
    return if_training();
  } else if constexpr (std::is_same_v<Mode, fixed_mode<false>>) {
    return otherwise();
  } else {
    return build_cond(mode, if_training(), otherwise());
  }
}

template <class Mode> constexpr bool is_mode() {
  if constexpr (is_node<Mode>) {
    return std::is_same_v<dtype_of<Mode>, bool> && shape_of<Mode>::rank == 0;
  } else {
    return std::is_same_v<Mode, fixed_mode<true>> || std::is_same_v<Mode, fixed_mode<false>>;
  }
}

// The default of a mode parameter, so that a missing mode gets a diagnostic of its own.
struct no_mode {};

}  // namespace detail

/// The mode in which dropout drops, and batch normalization uses the batch's statistics.
inline constexpr detail::fixed_mode<true> training{};

/// The mode in which dropout does nothing, and batch normalization uses its moving statistics.
inline constexpr detail::fixed_mode<false> inference{};

}  // namespace weft
