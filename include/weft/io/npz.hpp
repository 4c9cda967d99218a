#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>
#include <weft/io/detail/zip.hpp>
#include <weft/io/named_array.hpp>
#include <weft/io/npy.hpp>

namespace weft {
namespace detail {

class npz_reader {
 public:
  explicit npz_reader(const input_file& file) : from_(checked_origin(file)), zip_(file) {
    for (const auto& [name, index] : zip_.members()) {
      if (name.ends_with(".npy") && !name.starts_with("__MACOSX/")) members_[name.substr(0, name.size() - 4)] = index;
    }
  }

  [[nodiscard]] std::vector<io::array_info> list() const {
    std::vector<io::array_info> arrays;
    for (const auto& [name, index] : members_) {
      const foreign_array array = header_of(index, member_of(from_, name)).array;
      arrays.push_back({name, array.type.name(), array.sizes});
    }
    return arrays;
  }

  template <class Tensor> [[nodiscard]] Tensor load(const std::string& name, io::rounding narrowing) const {
    const zip_uint64_t index = member_named(members_, name, from_);
    const origin member = member_of(from_, name);
    wanted_as<Tensor>(narrowing).require(header_of(index, member).loadable(member), member);
    const std::size_t size = zip_.size_of(index, member);
    const memory_block contents = allocate(static_cast<index_t>(size));
    zip_.read(index, reinterpret_cast<char*>(contents.get()), size, true, member);
    const input_file file(member, bytes_at(contents.get(), size));
    array_in_file array = parse_npy(file);
    array.header.first = file.start().data() + array.offset;
    return load_as<Tensor>(array.header, member, narrowing);
  }

 private:
  static const origin& checked_origin(const input_file& file) {
    refuse_pointer_file(file.start(), file.from());
    file.from().require(!file.start().starts_with(npy_magic), "it is a .npy file; use load_npy");
    return file.from();
  }

  [[nodiscard]] npy_description header_of(zip_uint64_t index, const origin& member) const {
    const std::size_t size = zip_.size_of(index, member);
    std::string start(std::min(size, most_npy_start_bytes), '\0');
    zip_.read(index, start.data(), start.size(), false, member);
    byte_reader reader(start, member);
    npy_description found = read_npy_header(reader, member);
    member.require(!found.array.type.is_known() || start.size() - reader.rest().size() + found.array.bytes() == size,
                   "its size is not what its header says");
    return found;
  }

  const origin& from_;
  zip_reader zip_;
  std::map<std::string, zip_uint64_t> members_;
};

}  // namespace detail

namespace io {

enum class packing : bool { stored, deflated };
inline constexpr packing compressed = packing::deflated;

template <element T, extent_argument auto... Extents>
auto load_npz(const std::filesystem::path& path, const std::string& name, rounding narrowing = rounding::refused) {
  const detail::input_file file(path, "load_npz");
  return detail::npz_reader(file).load<tensor<T, Extents...>>(name, narrowing);
}

// In order of name. The type of one that cannot be loaded is "unsupported".
inline std::vector<array_info> list_npz(const std::filesystem::path& path) {
  const detail::input_file file(path, "list_npz");
  return detail::npz_reader(file).list();
}

inline void save_npz(const std::filesystem::path& path, const std::vector<named_array>& arrays,
                     packing how = packing::stored) {
  detail::atomic_file file(path, "save_npz");
  detail::require_distinct_names(arrays, file.to());
  std::deque<detail::npy_contents> members;
  detail::zip_writer zip(file.to());
  for (const named_array& array : arrays) {
    const detail::npy_contents& member = members.emplace_back(detail::inside::of(array));
    zip.add(array.name() + ".npy", member.header(), member.elements(), how == compressed);
  }
  zip.finish([&](std::string_view bytes) { file.append(bytes); });
  file.commit();
}

}  // namespace io
}  // namespace weft
