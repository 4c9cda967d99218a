// Lists and loads the members of a .npz archive.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>
#include <weft/io/detail/npy_header.hpp>
#include <weft/io/detail/zip.hpp>
#include <weft/io/named_array.hpp>

namespace weft::detail {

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
      arrays.push_back({.name = name, .type = array.type.name(), .shape = array.sizes});
    }
    return arrays;
  }

  template <class Tensor> [[nodiscard]] Tensor load(const std::string& name, io::rounding narrowing) const {
    const zip_uint64_t index = member_named(members_, name, from_);
    const origin member = member_of(from_, name);
    expected_array_for<Tensor>(narrowing).require(header_of(index, member).loadable(member), member);
    const std::size_t size = zip_.size_of(index, member);
    const memory_block contents = allocate(static_cast<index_t>(size));
    zip_.read(index, reinterpret_cast<char*>(contents.get()), size, true, member);
    const input_file file(member, bytes_at(contents.get(), size));
    array_in_file array = parse_npy(file);
    array.header.data = file.start().data() + array.offset;
    return load_as<Tensor>(array.header, member, narrowing);
  }

 private:
  static const origin& checked_origin(const input_file& file) {
    reject_lfs_pointer(file.start(), file.from());
    file.from().require(!file.start().starts_with(npy_magic), "it is a .npy file; use load_npy");
    return file.from();
  }

  [[nodiscard]] npy_description header_of(zip_uint64_t index, const origin& member) const {
    const std::size_t size = zip_.size_of(index, member);
    std::string start(std::min(size, max_npy_start_bytes), '\0');
    zip_.read(index, start.data(), start.size(), false, member);
    byte_reader reader(start, member);
    npy_description description = read_npy_header(reader, member);
    member.require(
        !description.array.type.is_known() || start.size() - reader.rest().size() + description.array.bytes() == size,
        "its size is not what its header says");
    return description;
  }

  const origin& from_;
  zip_reader zip_;
  std::map<std::string, zip_uint64_t> members_;
};

}  // namespace weft::detail
