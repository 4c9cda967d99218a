/// @file
/// How `data::resize` filters.
#pragma once

#include <cstdint>

namespace weft::data {

/// The filter that gives a new pixel from the old ones around it.
enum class interpolation : std::uint8_t {
  bilinear,  ///< A triangle, over two pixels along each axis.
  nearest,   ///< The nearest pixel.
  bicubic,   ///< Keys's cubic, over four pixels along each axis.
};

/// The options of `resize`.
struct resize_options {
  interpolation method = interpolation::bilinear;  ///< The filter.
  bool antialias = false;  ///< Widens the filter where the image shrinks. It has no effect on `nearest`.
};

}  // namespace weft::data
