/// @file
/// NumPy's .npz archives, which hold arrays by name.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>
#include <weft/io/detail/npz_reader.hpp>
#include <weft/io/npy.hpp>

namespace weft::io {

/// How the members of a .npz archive are written.
enum class packing : bool {
  stored,    ///< As they are, like `numpy.savez`.
  deflated,  ///< Compressed, like `numpy.savez_compressed`.
};

/// The last argument of a `save_npz` that compresses.
inline constexpr packing compressed = packing::deflated;

/// Reads one array of a .npz archive.
/// @tparam T the element type
/// @tparam Extents the shape. A run-time extent takes the file's size, up to its bound.
/// @param path the archive
/// @param name the array's name, without `.npy`
/// @param narrowing `io::rounded` lets floating-point numbers be narrowed
/// @return `tensor<T, Extents...>`
/// @throws weft::error if the file is missing, corrupt or lacks the array, or the array's type, shape or values do not
///   fit
template <element T, extent_argument auto... Extents>
auto load_npz(const std::filesystem::path& path, const std::string& name, rounding narrowing = rounding::refused) {
  const detail::input_file file(path, "load_npz");
  return detail::npz_reader(file).load<tensor<T, Extents...>>(name, narrowing);
}

/// Lists the arrays of a .npz archive.
/// @param path the archive
/// @return the arrays, in order of name
/// @throws weft::error if the file is missing or corrupt
inline std::vector<array_info> list_npz(const std::filesystem::path& path) {
  const detail::input_file file(path, "list_npz");
  return detail::npz_reader(file).list();
}

/// Writes a .npz archive, which replaces any old one atomically.
/// @param path the archive, in a folder that exists
/// @param arrays such as `{{"a", a}, {"b", b}}`. bfloat16 is written as float32.
/// @param method `io::compressed` to compress them
/// @throws weft::error if two arrays have one name, or the file cannot be written
inline void save_npz(const std::filesystem::path& path, const std::vector<named_array>& arrays,
                     packing method = packing::stored) {
  detail::atomic_file file(path, "save_npz");
  detail::require_distinct_names(arrays, file.to());
  std::deque<detail::npy_contents> members;
  detail::zip_writer zip(file.to());
  for (const named_array& array : arrays) {
    const detail::npy_contents& member = members.emplace_back(detail::private_access::of(array));
    zip.add(array.name() + ".npy", member.header(), member.elements(), method == compressed);
  }
  zip.finish([&](std::string_view bytes) { file.append(bytes); });
  file.commit();
}

}  // namespace weft::io
