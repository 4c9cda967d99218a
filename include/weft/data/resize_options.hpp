/// @file
/// How `data::resize` filters.
#pragma once

#include <weft/core/interpolation.hpp>

namespace weft::data {

using weft::interpolation;

/// The options of `resize`.
struct resize_options {
  interpolation method = interpolation::bilinear;  ///< The filter.
  bool antialias = false;  ///< Widens the filter where the image shrinks. It has no effect on `nearest`.
};

}  // namespace weft::data
