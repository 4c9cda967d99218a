/// @file
/// Tensors in safetensors files. For a session's variables, see `io::save` and `io::restore`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/io/detail/shards.hpp>

namespace weft::io {

/// Reads one array of a safetensors file. Of several shards, only the array's is opened.
/// @tparam T the element type
/// @tparam Extents the shape. A run-time extent takes the file's size, up to its bound.
/// @param path a safetensors file, an index of shards, or a folder with one of those
/// @param name the array's name
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return `tensor<T, Extents...>`
/// @throws weft::error if the file is missing, corrupt or lacks the array, or the array's type, shape or values do not
///   fit
template <element T, extent_argument auto... Extents> auto load_safetensors(const std::filesystem::path& path,
                                                                            const std::string& name,
                                                                            rounding narrowing = rounding::refused) {
  const detail::safetensors_files contents(path, "load_safetensors", name);
  const detail::array_in_file& array = detail::member_named(contents.arrays, name, contents.from());
  return array.load<tensor<T, Extents...>>(detail::member_of(contents.from(), name), narrowing);
}

/// Lists the arrays of a safetensors file, or of all its shards.
/// @param path a safetensors file, an index of shards, or a folder with one of those
/// @return the arrays, in order of name
/// @throws weft::error if a file is missing or corrupt
inline std::vector<array_info> list_safetensors(const std::filesystem::path& path) {
  const detail::safetensors_files contents(path, "list_safetensors");
  std::vector<array_info> arrays;
  arrays.reserve(contents.arrays.size());
  for (const auto& [name, array] : contents.arrays)
    arrays.push_back({.name = name, .type = array.header.type.name(), .shape = array.header.sizes});
  return arrays;
}

/// Writes a safetensors file, which replaces any old one atomically.
/// @param path the file, in a folder that exists
/// @param arrays such as `{{"a", a}, {"b", b}}`
/// @param notes the file's metadata
/// @throws weft::error if two arrays have one name, a name or a note is not UTF-8, or the file cannot be written
inline void save_safetensors(const std::filesystem::path& path, const std::vector<named_array>& arrays,
                             const metadata& notes = {}) {
  detail::atomic_file file(path, "save_safetensors");
  detail::require_distinct_names(arrays, file.to());
  detail::array_list list;
  for (const named_array& array : arrays) list.emplace_back(array.name(), detail::private_access::of(array));
  detail::sort_for_writing(list);
  file.append(detail::safetensors_header(list, notes, file.to()));
  for (const auto& [name, array] : list) file.append({array.data, array.bytes()});
  file.commit();
}

}  // namespace weft::io
