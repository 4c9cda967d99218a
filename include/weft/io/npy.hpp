/// @file
/// NumPy's .npy files, which hold one array.
#pragma once

#include <filesystem>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/io/detail/npy_contents.hpp>

namespace weft::io {

/// Reads a .npy file of any version, order of axes and byte order.
/// @tparam T the element type
/// @tparam Extents the shape. A run-time extent takes the file's size, up to its bound.
/// @param path the file
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return `tensor<T, Extents...>`
/// @throws weft::error if the file is missing or corrupt, or its type, shape or values do not fit
template <element T, extent_argument auto... Extents>
auto load_npy(const std::filesystem::path& path, rounding narrowing = rounding::refused) {
  const detail::input_file file(path, "load_npy");
  detail::reject_lfs_pointer(file.start(), file.from());
  return detail::parse_npy(file).load<tensor<T, Extents...>>(file.from(), narrowing);
}

/// Writes a .npy file, which replaces any old one atomically.
/// @param path the file, in a folder that exists
/// @param x of any shape. NumPy has no bfloat16, so that is written as float32.
/// @throws weft::error if the file cannot be written
template <concrete X> void save_npy(const std::filesystem::path& path, const X& x) {
  const auto& value = detail::in_memory(x);
  const detail::npy_contents contents(detail::as_foreign(value));
  detail::atomic_file file(path, "save_npy");
  file.append(contents.header());
  file.append(contents.elements());
  file.commit();
}

}  // namespace weft::io
