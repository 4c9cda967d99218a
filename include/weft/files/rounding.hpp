/// @file
/// The permission to lose precision when an array is loaded.
#pragma once

namespace weft::io {

/// Whether floating-point numbers may be loaded into a narrower type.
enum class rounding : bool {
  refused,  ///< A load that would round throws.
  allowed,  ///< Values are rounded to the narrower type.
};

/// The last argument of a load or a restore that may round.
inline constexpr rounding rounded = rounding::allowed;

}  // namespace weft::io
