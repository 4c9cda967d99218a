// A safetensors file: the header's length, a JSON header, and then arrays that fill the rest without gaps.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>
#include <weft/files/detail/array_in_file.hpp>
#include <weft/files/detail/file_reader.hpp>
#include <weft/files/detail/json.hpp>
#include <weft/io/named_array.hpp>

namespace weft::detail {

inline constexpr std::size_t max_safetensors_header_bytes = 100'000'000;  // as in the format's own library
inline constexpr std::string_view metadata_key = "__metadata__";

// An array of an unsupported type is an error only when it is loaded.
inline foreign_type safetensors_type(std::string_view name) {
  for (const number_kind_traits& row : number_kinds) {
    for (const int bytes : {1, 2, 4, 8}) {
      const foreign_type type{.kind = row.kind, .bytes = bytes};
      if (type.is_known() && type.safetensors_name() == name) return type;
    }
  }
  for (const float8_format& format : float8_formats) {
    if (format.safetensors_name == name) return {.kind = number_kind::ieee_float, .bytes = 1, .float8 = &format};
  }
  return {};
}

class safetensors_contents {
 public:
  std::map<std::string, array_in_file> arrays;
  io::metadata metadata;

  explicit safetensors_contents(const input_file& file) {
    const origin& from = file.from();
    reject_lfs_pointer(file.start(), from);
    file_reader reader(file);
    const auto length = reader.little<std::uint64_t>("the header's length");
    if (length > max_safetensors_header_bytes) {
      from.require(!file.start().starts_with("PK\3\4"),
                   "it is a zip archive, such as .npz or PyTorch's, and not safetensors");
      from.fail("it is not a safetensors file, or its header is past the limit of 100 MB");
    }
    std::map<std::string, header_entry> entries;
    walk_json(reader.take(length, "the header"), from, [&](const json_path& path, const json_value& value) {
      if (path[0] == metadata_key) return note_metadata(path, value, from);
      if (path.size() == 1 && entries.contains(path[0])) from.fail("two arrays are named " + in_quotes(path[0]));
      if (!entries[path[0]].note(path, value)) member_of(from, path[0]).fail("its entry in the header is corrupt");
    });
    locate_arrays(entries, reader, file);
  }

 private:
  // What the header says of one array.
  struct header_entry {
    std::optional<foreign_type> type;
    std::optional<size_list> sizes, offsets;

    // Whether the value is valid at this place. Unknown fields are ignored.
    bool note(const json_path& path, const json_value& value) {
      if (path.size() == 1) return value.kind == json_kind::object;
      if (path[1] == "shape") return note_in_list(sizes, path, value);
      if (path[1] == "data_offsets") return note_in_list(offsets, path, value);
      if (path[1] != "dtype") return true;
      return !std::exchange(type, safetensors_type(value.text)) && value.kind == json_kind::string;
    }

    static bool note_in_list(std::optional<size_list>& list, const json_path& path, const json_value& value) {
      if (path.size() == 2) return !std::exchange(list, size_list()) && value.kind == json_kind::array;
      list->push_back(value.natural);
      return value.kind == json_kind::natural && list->size() <= max_foreign_axes;
    }
  };

  void note_metadata(const json_path& path, const json_value& value, const origin& from) {
    from.require(path.size() == 1 ? value.kind == json_kind::object || value.kind == json_kind::null
                                  : value.kind == json_kind::string,
                 "its metadata must be an object of strings");
    if (path.size() == 2) metadata[path[1]] = value.text;
  }

  void locate_arrays(const std::map<std::string, header_entry>& entries, file_reader& reader, const input_file& file) {
    const origin& from = file.from();
    std::vector<std::tuple<index_t, index_t, const std::string*>> ranges;
    for (const auto& [name, entry] : entries) {
      const origin member = member_of(from, name);
      member.require(entry.type && entry.sizes && entry.offsets && entry.offsets->size() == 2,
                     "its entry lacks dtype, shape or two data_offsets");
      require_addressable(*entry.sizes, member);
      const foreign_array& array = arrays[name].header = {*entry.type, *entry.sizes};
      const index_t first = entry.offsets->front(), end = entry.offsets->back(), length = end - first;
      member.require(array.type.is_known() ? std::cmp_equal(length, array.bytes()) : length >= 0,
                     "its data_offsets do not suit its shape and type");
      ranges.emplace_back(first, end, &name);
    }
    std::sort(ranges.begin(), ranges.end());
    const std::size_t start = reader.position();
    for (const auto& [first, end, name] : ranges) {
      if (std::cmp_not_equal(first, reader.position() - start))
        member_of(from, *name).fail("it overlaps another array, or follows a gap");
      arrays[*name].file = &file;
      arrays[*name].offset = reader.position();
      reader.skip(static_cast<std::size_t>(end - first), in_quotes(*name).c_str());
    }
    from.require(reader.remaining() == 0, "it is longer than its header says");
  }
};

using array_list = std::vector<std::pair<std::string, foreign_array>>;

// The widest elements first, so that all are aligned.
inline void sort_for_writing(array_list& arrays) {
  std::sort(arrays.begin(), arrays.end(), [](const auto& a, const auto& b) {
    return std::tie(b.second.type.bytes, a.first) < std::tie(a.second.type.bytes, b.first);
  });
}

inline std::string json_object(const io::metadata& strings, const origin& to) {
  std::string members;
  for (const auto& [key, text] : strings)
    members += (members.empty() ? "" : ",") + json_string(key, to) + ':' + json_string(text, to);
  return '{' + members + '}';
}

// All that comes before the elements.
inline std::string safetensors_header(const array_list& arrays, const io::metadata& metadata, const origin& to) {
  std::string text = metadata.empty() ? "" : in_quotes(metadata_key) + ':' + json_object(metadata, to);
  index_t offset = 0;
  for (const auto& [name, array] : arrays) {
    to.require(name != metadata_key, "the format reserves the name __metadata__");
    const index_t first = std::exchange(offset, offset + static_cast<index_t>(array.bytes()));
    text += (text.empty() ? "" : ",") + json_string(name, to) + R"(:{"dtype":")" + array.type.safetensors_name() +
            R"(","shape":)" + to_text(array.sizes) + R"(,"data_offsets":)" + to_text(size_list{first, offset}) + '}';
  }
  text = '{' + text + '}';
  text.resize(round_up<std::size_t>(text.size(), 8), ' ');
  to.require(text.size() <= max_safetensors_header_bytes, "the header would be past the limit of 100 MB");
  std::string header;
  append_little<std::uint64_t>(header, text.size());
  return header + text;
}

}  // namespace weft::detail
