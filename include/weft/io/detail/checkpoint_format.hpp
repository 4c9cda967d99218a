// What a checkpoint adds to safetensors. docs/files.md describes it. Every later release must read each version.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <weft/io/detail/saved_draws.hpp>
#include <weft/io/detail/shards.hpp>

namespace weft::detail {

inline constexpr const char* reserved_prefix = "weft.";
inline constexpr const char* version_key = "weft.format_version";
inline constexpr const char* checksums_key = "weft.checksums";
inline constexpr const char* draws_key = "weft.draws";
inline constexpr const char* format_version = "2";

inline std::string draws_key_of(int rank) { return draws_key + (rank > 0 ? '.' + std::to_string(rank) : ""); }

// CRC-32 of what was added. Its text always has the same length.
class checksum {
 public:
  explicit checksum(const foreign_array& array) { add(safetensors_name(array.type) + to_text(array.sizes)); }

  explicit checksum(const io::metadata& notes) {
    for (const auto& [key, text] : notes) add(key + '\0').add(text + '\0');
  }

  checksum& add(std::string_view bytes) {
    if (!bytes.empty()) sum_ = crc32_z(sum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    return *this;
  }

  [[nodiscard]] std::string text() const { return hexadecimal(sum_, 8); }

 private:
  uLong sum_ = 0;
};

// Safetensors, which may be a checkpoint or anyone's weights.
class checkpoint_contents {
 public:
  std::map<std::string, array_in_file> arrays;
  io::metadata metadata;
  std::optional<saved_draws> draws;  // the rank's, if it is a checkpoint
  bool has_seed = false;             // version 1 has only the counts

  checkpoint_contents(const safetensors_files& files, int rank)
      : arrays(files.arrays), metadata(files.metadata), from_(files.from()) {
    const auto is_reserved = [](const auto& note) { return note.first.starts_with(reserved_prefix); };
    if (!files.is_sharded() && std::any_of(metadata.begin(), metadata.end(), is_reserved)) {
      read_version();
      read_checksums();
      read_draws(rank);
    }
    std::erase_if(metadata, is_reserved);
  }

  [[nodiscard]] array_in_memory read(const std::string& name) const {
    array_in_memory array = arrays.at(name).read();
    if (draws && checksum(array.value).add({array.value.first, array.value.bytes()}).text() != checksums_.at(name))
      refuse_as_damaged(in_quotes(name) + " does not match its checksum");
    return array;
  }

 private:
  [[noreturn]] void refuse_as_damaged(const std::string& sign) const {
    from_.fail("it is corrupt: " + sign + ". If it was edited on purpose, remove the weft.* keys from its metadata");
  }

  void read_version() {
    if (!metadata.contains(version_key)) refuse_as_damaged("its format version is missing");
    has_seed = metadata[version_key] == format_version;
    if (has_seed || metadata[version_key] == "1") return;
    from_.fail("its format version is " + in_quotes(metadata[version_key]) + ", and this release reads up to version " +
               format_version + "; a later release has written it");
  }

  // Where the ranks that saved drew differently, so do any more that restore.
  void read_draws(int rank) {
    draws.emplace().read(strings_in(draws_key), from_);
    if (rank <= 0) return;
    if (metadata.contains(draws_key_of(rank))) return draws->read(strings_in(draws_key_of(rank)), from_);
    for (int other = 1; metadata.contains(draws_key_of(other)); ++other) {
      const io::metadata differences = strings_in(draws_key_of(other));
      if (!differences.contains("seed") && !differences.contains("stream")) continue;
      draws->stream = hash({hash_text("rank"), draws->stream, static_cast<hash_t>(rank)});
      return;
    }
  }

  // That of the metadata is listed under the one name that no array can have.
  void read_checksums() {
    checksums_ = strings_in(checksums_key);
    metadata.erase(checksums_key);
    if (checksums_[std::string(metadata_key)] != checksum(metadata).text())
      refuse_as_damaged("its metadata do not match their checksum");
    for (const auto& [name, array] : arrays) {
      if (!checksums_.contains(name)) refuse_as_damaged(in_quotes(name) + " has no checksum");
      if (!array.header.type.is_known()) refuse_as_damaged(in_quotes(name) + " has an unknown element type");
    }
    if (checksums_.size() != arrays.size() + 1) refuse_as_damaged("an array that has a checksum is missing");
  }

  [[nodiscard]] io::metadata strings_in(const std::string& key) const {
    if (!metadata.contains(key)) refuse_as_damaged(key + " is missing");
    io::metadata strings;
    walk_json(metadata.at(key), from_, [&](const json_path& path, const json_value& value) {
      from_.require(value.kind == json_value::is::text, "its metadata are corrupt");
      strings[path[0]] = value.text;
    });
    return strings;
  }

  const origin& from_;
  io::metadata checksums_;
};

}  // namespace weft::detail
