/// @file
/// IDX, the format of MNIST.
#pragma once

#include <filesystem>
#include <weft/data/detail/idx_parser.hpp>

namespace weft::data {

/// Reads a whole IDX file.
/// @tparam T the element type
/// @tparam Extents the shape. A run-time extent takes the file's size, up to its bound.
/// @param path The file may be gzipped, and the path may then lack its `.gz`.
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return `tensor<T, Extents...>`
/// @throws weft::error if the file is missing or corrupt, or its type, shape or values do not fit
template <element T, extent_argument auto... Extents>
auto load_idx(const std::filesystem::path& path, io::rounding narrowing = io::rounding::refused) {
  const std::filesystem::path zipped = path.native() + ".gz";
  std::error_code ignored;
  const bool is_zipped = !std::filesystem::exists(path, ignored) && std::filesystem::exists(zipped, ignored);
  const detail::input_file file(is_zipped ? zipped : path, "load_idx");
  return detail::parse_idx<tensor<T, Extents...>>(file, narrowing);
}

}  // namespace weft::data
