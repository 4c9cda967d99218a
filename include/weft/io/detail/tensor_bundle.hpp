// A TensorFlow checkpoint: PREFIX.index, which lists the variables, and PREFIX.data-00000-of-00002 and so on, which
// hold their elements.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>
#include <weft/io/detail/bundle_messages.hpp>
#include <weft/io/detail/saved_variables.hpp>
#include <weft/io/detail/sorted_table.hpp>

namespace weft::detail {

class WEFT_DETAIL_LOCAL tensor_bundle final : public saved_variables {
 public:
  using shard_opener = std::function<input_file(const std::string& suffix)>;

  // The index's bytes need not outlast it.
  tensor_bundle(const table_entries& index, origin from, shard_opener open_shard)
      : from_(std::move(from)), open_shard_(std::move(open_shard)) {
    from_.require(index.values.contains(""), "it is corrupt: its index has no header");
    const bundle_header header{message_fields(index.values.at(""))};
    from_.require(header.shards > 0, "it is corrupt, or in the format of TensorFlow before 0.12");
    from_.require(header.least_reader_version <= 1, "it is in a later version of TensorFlow's format");
    from_.require(!header.big_endian, "it was saved on a big-endian processor, which is not supported");
    shard_count_ = header.shards;
    for (const auto& [key, value] : index.values) {
      identity_ = hash({identity_, std::hash<std::string>()(key), std::hash<std::string_view>()(value)});
      if (!key.empty()) add_entry(key, bundle_entry(message_fields(value)));
    }
    if (entries_.contains(object_graph)) use_variable_names(variable_names_in(read_text(object_graph)));
  }

  [[nodiscard]] const origin& from() const override { return from_; }
  [[nodiscard]] hash_t identity() const override { return identity_; }

  void require_unchanged() const override {
    for (const auto& shard : shards_) shard.second.require_unchanged();
  }

  [[nodiscard]] array_in_memory read(const std::string& name) const override {
    const std::string& key = keys_.at(name);
    const origin member = member_of(from_, name);
    const bundle_entry& entry = entries_.at(key);
    if (entry.slices.empty()) return read_verified(entry, member);
    const std::vector<part> parts = parts_of(key, member);
    array_in_memory whole{entry.header, allocate(static_cast<index_t>(entry.header.bytes()))};
    whole.value.data = reinterpret_cast<const char*>(whole.memory.get());
    for (const part& one : parts) place(read_verified(*one.entry, member).value, one.starts, whole);
    return whole;
  }

 private:
  static constexpr const char* object_graph = "_CHECKPOINTABLE_OBJECT_GRAPH";
  static constexpr std::size_t max_slices = 16'384;

  struct part {
    const bundle_entry* entry;
    size_list starts;

    [[nodiscard]] bool overlaps(const part& other) const {
      for (std::size_t axis = 0; axis < starts.size(); ++axis) {
        if (min(end(axis), other.end(axis)) <= max(starts[axis], other.starts[axis])) return false;
      }
      return true;
    }
    [[nodiscard]] index_t end(std::size_t axis) const { return starts[axis] + entry->header.sizes[axis]; }
  };

  void add_entry(const std::string& key, bundle_entry entry) {
    const origin member = member_of(from_, key);
    member.require(entry.header.sizes.size() <= max_foreign_axes, "it is past the limit of 64 axes");
    member.require(entry.slices.size() <= max_slices, "it is past the limit of 16,384 partitions");
    require_addressable(entry.header.sizes, member);
    if (key[0] != '\0') arrays[key] = entry.header, keys_[key] = key;  // and not a slice
    entries_.try_emplace(key, std::move(entry));
  }

  // A name that several variables have, as Keras 3 gives, stays unused.
  void use_variable_names(const std::map<std::string, std::string>& names) {
    std::map<std::string, int> uses;
    for (const auto& entry : names) ++uses[entry.second];
    for (const auto& [key, name] : names) {
      if (name.empty() || uses[name] > 1 || entries_.contains(name) || !entries_.contains(key) || !arrays.contains(key))
        continue;
      arrays[name] = std::move(arrays.extract(key).mapped());
      keys_[name] = key;
      aliases[key] = name;
    }
  }

  // Its bytes are known to lie in the file.
  [[nodiscard]] const input_file& shard_of(const bundle_entry& entry, const origin& member) const {
    member.require(entry.shard >= 0 && entry.shard < shard_count_ && entry.offset >= 0 && entry.bytes >= 0,
                   "its entry in the index is corrupt");
    const auto padded = [](index_t number) {
      const std::string digits = std::to_string(number);
      return std::string(5 - min<std::size_t>(digits.size(), 5), '0') + digits;
    };
    if (!shards_.contains(entry.shard))
      shards_.try_emplace(entry.shard, open_shard_(".data-" + padded(entry.shard) + "-of-" + padded(shard_count_)));
    const input_file& file = shards_.at(entry.shard);
    if (const auto size = static_cast<index_t>(file.size()); entry.offset > size || entry.bytes > size - entry.offset) {
      reject_lfs_pointer(file.start(), file.from());
      member.fail("it lies past the end of " + printable(file.from().name) + ", which is cut short");
    }
    return file;
  }

  [[nodiscard]] array_in_memory read_verified(const bundle_entry& entry, const origin& member) const {
    member.require(std::cmp_equal(entry.bytes, entry.header.bytes()), "its size does not suit its shape and type");
    const array_in_file place{entry.header, &shard_of(entry, member), static_cast<std::size_t>(entry.offset)};
    array_in_memory array = place.read();
    member.require(masked_checksum({array.value.data, array.value.bytes()}) == entry.checksum, corrupt);
    return array;
  }

  // A scalar string is its length, a checksum of that, and its bytes. The entry's checksum takes the length as 32 bits.
  [[nodiscard]] std::string read_text(const std::string& key) const {
    const origin member = member_of(from_, key);
    const bundle_entry& entry = entries_.at(key);
    member.require(std::cmp_less_equal(entry.bytes, max_table_bytes), "it is past the limit of 100 MB");
    const std::string stored =
        shard_of(entry, member)
            .bytes_from(static_cast<std::size_t>(entry.offset), static_cast<std::size_t>(entry.bytes));
    byte_reader reader(stored, member);
    std::string summed;
    append_little(summed, static_cast<std::uint32_t>(take_varint(reader)));
    summed += reader.rest();
    member.require(summed.size() >= 8 && masked_checksum(summed) == entry.checksum, corrupt);
    return summed.substr(8);
  }

  // They cover each element once, and the files are large enough to hold them all.
  [[nodiscard]] std::vector<part> parts_of(const std::string& key, const origin& member) const {
    const foreign_array& whole = entries_.at(key).header;
    std::vector<part> parts;
    std::map<const input_file*, std::size_t> bytes_in;
    index_t elements = 0;
    for (const tensor_slice& slice : entries_.at(key).slices) {
      member.require(slice.starts.size() == whole.sizes.size(), uncovered);
      const auto found = entries_.find(slice.key(key));
      member.require(found != entries_.end(), "one of its partitions is missing");
      const part next{&found->second, slice.starts};
      const foreign_array& header = next.entry->header;
      member.require(header.type == whole.type && header.rank() == whole.rank(), uncovered);
      for (int axis = 0; axis < whole.rank(); ++axis)
        member.require(next.starts[axis] >= 0 && next.starts[axis] <= whole.sizes[axis] - header.sizes[axis],
                       uncovered);
      member.require(std::none_of(parts.begin(), parts.end(), [&](const part& other) { return next.overlaps(other); }),
                     uncovered);
      const input_file& file = shard_of(*next.entry, member);
      member.require((bytes_in[&file] += header.bytes()) <= file.size(), uncovered);
      elements += header.count();
      parts.push_back(next);
    }
    member.require(elements == whole.count(), uncovered);
    return parts;
  }

  // One row at a time.
  static void place(const foreign_array& slice, const size_list& starts, array_in_memory& whole) {
    const size_list strides = whole.value.row_major_strides();
    const index_t row = slice.sizes.empty() ? 1 : slice.sizes.back(), size = slice.type.bytes;
    for (index_t first = 0, count = slice.count(); first < count; first += row) {
      index_t to = 0;
      for (index_t axis = slice.rank() - 1, rest = first; axis >= 0; rest /= slice.sizes[axis--])
        to += (starts[axis] + rest % slice.sizes[axis]) * strides[axis];
      std::memcpy(whole.memory.get() + to * size, slice.data + first * size, static_cast<std::size_t>(row * size));
    }
  }

  static constexpr const char* corrupt = "it is corrupt, and does not match its checksum";
  static constexpr const char* uncovered = "its partitions do not make up its shape";

  origin from_;
  shard_opener open_shard_;
  index_t shard_count_ = 0;
  hash_t identity_ = 0;
  std::map<std::string, bundle_entry> entries_;   // by the index's keys
  std::map<std::string, std::string> keys_;       // of the arrays
  mutable std::map<index_t, input_file> shards_;  // opened when they are first needed
};

// What the blocks hold is taken as it is.
inline std::unique_ptr<tensor_bundle> bundle_of(const std::vector<table_block>& blocks, const origin& from,
                                                tensor_bundle::shard_opener open_shard) {
  table_entries entries;
  for (const table_block& block : blocks) entries.add(block.contents, from);
  return std::make_unique<tensor_bundle>(entries, from, std::move(open_shard));
}

inline std::unique_ptr<tensor_bundle> open_bundle(const std::string& prefix, const char* operation) {
  const input_file file(prefix + ".index", operation);
  const origin& from = file.from();
  reject_lfs_pointer(file.start(), from);
  from.require(file.size() <= max_table_bytes, "it is past the limit of 100 MB");
  const whole_file index(file);
  try {
    const std::vector<table_block> blocks = blocks_of_table(index.bytes(), from);
    for (const table_block& block : blocks) block.verify(from);
    return bundle_of(blocks, {operation, prefix},
                     [=](const std::string& suffix) { return input_file(prefix + suffix, operation); });
  } catch (const protozero::exception& problem) {
    from.fail(std::string("it is corrupt: ") + problem.what());
  }
}

}  // namespace weft::detail
