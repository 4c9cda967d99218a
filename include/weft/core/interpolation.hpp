/// @file
/// The ways to find a value between pixels.
#pragma once

#include <cstdint>

namespace weft {

/// The filter that gives a new pixel from the old ones around it.
enum class interpolation : std::uint8_t {
  bilinear,  ///< A triangle, over two pixels along each axis.
  nearest,   ///< The nearest pixel.
  bicubic,   ///< Keys's cubic, over four pixels along each axis.
};

}  // namespace weft
