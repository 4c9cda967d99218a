// Tensors in safetensors files. For a session's variables, see save.hpp and restore.hpp.
#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <weft/files/detail/atomic_file.hpp>
#include <weft/io/detail/shards.hpp>

namespace weft::io {

// The path is that of a file, of an index of shards, or of a folder with one of those.
template <element T, extent_argument auto... Extents> auto load_safetensors(const std::filesystem::path& path,
                                                                            const std::string& name,
                                                                            rounding narrowing = rounding::refused) {
  const detail::safetensors_files contents(path, "load_safetensors", name);
  const detail::array_in_file& array = detail::member_named(contents.arrays, name, contents.from());
  return array.load<tensor<T, Extents...>>(detail::member_of(contents.from(), name), narrowing);
}

// In order of name. The type of one that cannot be loaded is "unsupported".
inline std::vector<array_info> list_safetensors(const std::filesystem::path& path) {
  const detail::safetensors_files contents(path, "list_safetensors");
  std::vector<array_info> arrays;
  arrays.reserve(contents.arrays.size());
  for (const auto& [name, array] : contents.arrays)
    arrays.push_back({name, array.header.type.name(), array.header.sizes});
  return arrays;
}

inline void save_safetensors(const std::filesystem::path& path, const std::vector<named_array>& arrays,
                             const metadata& notes = {}) {
  detail::atomic_file file(path, "save_safetensors");
  detail::require_distinct_names(arrays, file.to());
  detail::array_list list;
  for (const named_array& array : arrays) list.emplace_back(array.name(), detail::inside::of(array));
  detail::sort_for_writing(list);
  file.append(detail::safetensors_header(list, notes, file.to()));
  for (const auto& [name, array] : list) file.append({array.first, array.bytes()});
  file.commit();
}

}  // namespace weft::io
