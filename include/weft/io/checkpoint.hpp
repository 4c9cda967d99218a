/// @file
/// Looks into a checkpoint, weft's or TensorFlow's, without a session.
#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <weft/io/detail/saved_paths.hpp>

namespace weft::io {

/// Lists what `io::restore` would find at a path.
/// @param path as for `io::restore`
/// @return the arrays, in order of name. A partitioned variable is one array.
/// @throws weft::error if a file is missing or corrupt
inline std::vector<array_info> list_variables(const std::filesystem::path& path) {
  const auto saved = detail::open_saved(path, "list_variables");
  std::vector<array_info> arrays;
  arrays.reserve(saved->arrays.size());
  for (const auto& [name, array] : saved->arrays)
    arrays.push_back({.name = name, .type = array.type.name(), .shape = array.sizes});
  return arrays;
}

/// Reads one array of a checkpoint, and verifies its checksum.
/// @tparam T the element type
/// @tparam Extents the shape. A run-time extent takes the file's size, up to its bound.
/// @param path as for `io::restore`
/// @param name the array's name
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return `tensor<T, Extents...>`
/// @throws weft::error if a file is missing, corrupt or lacks the array, or the array's type, shape or values do not
///   fit
template <element T, extent_argument auto... Extents>
auto load_variable(const std::filesystem::path& path, const std::string& name, rounding narrowing = rounding::refused) {
  const auto saved = detail::open_saved(path, "load_variable");
  return detail::load_saved<tensor<T, Extents...>>(*saved, name, narrowing);
}

}  // namespace weft::io
