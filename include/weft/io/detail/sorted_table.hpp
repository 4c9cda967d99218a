// LevelDB's table, which is the index of a TensorFlow checkpoint: blocks of sorted keys with their values, a block that
// lists those, and a footer that points at that.
#pragma once

#include <cstdint>
#include <map>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>
#include <vector>
#include <weft/files/detail/record_frame.hpp>

namespace weft::detail {

inline constexpr std::size_t table_footer_bytes = 48;
inline constexpr std::size_t max_table_bytes = 100'000'000;  // of the file, and of its keys in full

inline bool ends_as_table(std::string_view bytes) {
  return bytes.size() >= table_footer_bytes &&
         load_little<std::uint64_t>(bytes.data() + bytes.size() - 8) == 0xDB4775248B80FB57U;
}

// May throw protozero::exception.
inline std::uint64_t take_varint(byte_reader& reader) {
  const std::string_view rest = reader.rest();
  const char* end = rest.data();
  const std::uint64_t value = protozero::decode_varint(&end, rest.data() + rest.size());
  reader.take(static_cast<std::size_t>(end - rest.data()), "a number");
  return value;
}

struct table_block {
  std::string_view contents, trailer;  // the kind of compression, and a checksum

  // `handle` holds its offset and its size.
  table_block(std::string_view table, byte_reader& handle, const origin& from) {
    byte_reader reader(table, from);
    reader.take(take_varint(handle), "the index");
    contents = reader.take(take_varint(handle), "a block of the index");
    trailer = reader.take(5, "a block of the index");
  }

  void verify(const origin& from) const {
    from.require(
        masked_checksum({contents.data(), contents.size() + 1}) == load_little<std::uint32_t>(trailer.data() + 1),
        "it is corrupt: a block of the index does not match its checksum");
    from.require(trailer[0] == 0,
                 "its index is compressed, which is not supported; restore it in TensorFlow, and save it again");
  }
};

// The values are views of the blocks.
class table_entries {
 public:
  std::map<std::string, std::string_view> values;

  // Each key is stored as what it adds to a prefix of the one before. A list of places for searching ends the block.
  void add(std::string_view block, const origin& from) {
    const std::size_t places = block.size() < 4 ? 0 : load_little<std::uint32_t>(block.data() + block.size() - 4);
    from.require(places < block.size() / 4, corrupt);
    std::string key;
    for (byte_reader reader(block.substr(0, block.size() - 4 * (places + 1)), from); !reader.rest().empty();) {
      const std::size_t shared = take_varint(reader), added = take_varint(reader), length = take_varint(reader);
      from.require(shared <= key.size(), corrupt);
      key.replace(shared, std::string::npos, reader.take(added, "a name"));
      from.require(values.empty() || values.rbegin()->first < key, corrupt);
      from.require((key_bytes_ += key.size()) <= max_table_bytes, "its names are past the limit of 100 MB");
      values.emplace_hint(values.end(), key, reader.take(length, "an entry"));
    }
  }

 private:
  static constexpr const char* corrupt = "it is corrupt: a block of the index is out of order";

  std::size_t key_bytes_ = 0;
};

// They are not verified yet.
inline std::vector<table_block> blocks_of_table(std::string_view table, const origin& from) {
  from.require(ends_as_table(table), "it is cut short, or is not the index of a TensorFlow checkpoint");
  byte_reader footer(table.substr(table.size() - table_footer_bytes), from);
  [[maybe_unused]] const table_block filters(table, footer, from);
  const table_block list(table, footer, from);
  list.verify(from);
  table_entries handles;
  handles.add(list.contents, from);
  std::vector<table_block> blocks;
  for (const char* end = table.data(); const auto& entry : handles.values) {
    byte_reader handle(entry.second, from);
    const table_block& block = blocks.emplace_back(table, handle, from);
    from.require(block.contents.data() >= end, "it is corrupt: two blocks of the index overlap");
    end = block.trailer.data() + block.trailer.size();
  }
  return blocks;
}

}  // namespace weft::detail
