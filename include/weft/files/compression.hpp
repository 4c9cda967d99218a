/// @file
/// The kinds of compression that a file of records may have.
#pragma once

#include <cstdint>

namespace weft::data {

/// How a whole file is compressed.
enum class compression : std::uint8_t {
  none,  ///< It is not.
  gzip,  ///< Deflate in a gzip frame: TensorFlow's `"GZIP"`.
  zlib,  ///< Deflate in a zlib frame: TensorFlow's `"ZLIB"`.
};

}  // namespace weft::data
