// Tensors in safetensors files. For a session's variables, see save.hpp and restore.hpp.
#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include <weft/files/atomic_file.hpp>
#include <weft/io/safetensors_header.hpp>

namespace weft::io {

template <element T, extent_argument auto... Extents> auto load_safetensors(const std::filesystem::path& path,
                                                                            const std::string& name,
                                                                            rounding narrowing = rounding::refused) {
  const detail::whole_file file(path, "load_safetensors");
  const detail::safetensors_contents contents(file.bytes(), file.from());
  return detail::load_as<tensor<T, Extents...>>(detail::member_named(contents.arrays, name, file.from()),
                                                detail::member_of(file.from(), name), narrowing);
}

// In order of name.
inline std::vector<array_info> list_safetensors(const std::filesystem::path& path) {
  const detail::whole_file file(path, "list_safetensors");
  const detail::safetensors_contents contents(file.bytes(), file.from());
  std::vector<array_info> arrays;
  arrays.reserve(contents.arrays.size());
  for (const auto& [name, array] : contents.arrays) arrays.push_back({name, array.type.name(), array.sizes});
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
