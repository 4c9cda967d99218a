// What a checkpoint adds to safetensors. docs/files.md describes it. Every later release must read each version.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <weft/io/detail/saved_variables.hpp>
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
  explicit checksum(const foreign_array& array) { add(array.type.safetensors_name() + to_text(array.sizes)); }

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

// The contents of safetensors files, which are verified if they are a checkpoint and not plain weights.
class WEFT_DETAIL_LOCAL checkpoint_contents final : public saved_variables {
 public:
  checkpoint_contents(input_file first, int rank) : files_(std::move(first)), from_(files_.from()) {
    for (const auto& [name, array] : files_.arrays) arrays[name] = array.header;
    metadata = files_.metadata;
    const auto is_reserved = [](const auto& note) { return note.first.starts_with(reserved_prefix); };
    if (!files_.is_sharded() && std::any_of(metadata.begin(), metadata.end(), is_reserved)) {
      read_version();
      read_checksums();
      read_draws(rank);
    }
    std::erase_if(metadata, is_reserved);
  }

  [[nodiscard]] const origin& from() const override { return from_; }

  void require_unchanged() const override {
    for (const input_file& file : files_.files()) file.require_unchanged();
  }

  [[nodiscard]] hash_t identity() const override {
    constexpr std::size_t compared_bytes = std::size_t{1} << 20U;  // they hold a checkpoint's checksums
    hash_t all = 0;
    for (const input_file& file : files_.files())
      all = hash({all, std::hash<std::string>()(file.bytes_from(0, compared_bytes)), file.size()});
    return all;
  }

  [[nodiscard]] array_in_memory read(const std::string& name) const override {
    array_in_memory array = files_.arrays.at(name).read();
    if (draws && checksum(array.value).add({array.value.data, array.value.bytes()}).text() != checksums_.at(name))
      fail_as_corrupt(in_quotes(name) + " does not match its checksum");
    return array;
  }

 private:
  [[noreturn]] void fail_as_corrupt(const std::string& symptom) const {
    from_.fail("it is corrupt: " + symptom + ". If it was edited on purpose, remove the weft.* keys from its metadata");
  }

  void read_version() {
    if (!metadata.contains(version_key)) fail_as_corrupt("its format version is missing");
    has_seed = metadata[version_key] == format_version;
    if (has_seed || metadata[version_key] == "1") return;
    from_.fail("its format version is " + in_quotes(metadata[version_key]) + ", and this release reads up to version " +
               format_version + "; a later release has written it");
  }

  // A rank beyond those that saved gets a new stream if their seeds or streams differed.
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

  // The metadata's checksum is listed as __metadata__, the one name that no array can have.
  void read_checksums() {
    checksums_ = strings_in(checksums_key);
    metadata.erase(checksums_key);
    if (checksums_[std::string(metadata_key)] != checksum(metadata).text())
      fail_as_corrupt("its metadata do not match their checksum");
    for (const auto& [name, array] : arrays) {
      if (!checksums_.contains(name)) fail_as_corrupt(in_quotes(name) + " has no checksum");
      if (!array.type.is_known()) fail_as_corrupt(in_quotes(name) + " has an unknown element type");
    }
    if (checksums_.size() != arrays.size() + 1) fail_as_corrupt("an array that has a checksum is missing");
  }

  [[nodiscard]] io::metadata strings_in(const std::string& key) const {
    if (!metadata.contains(key)) fail_as_corrupt(key + " is missing");
    io::metadata strings;
    walk_json(metadata.at(key), from_, [&](const json_path& path, const json_value& value) {
      from_.require(value.kind == json_kind::string, "its metadata are corrupt");
      strings[path[0]] = value.text;
    });
    return strings;
  }

  safetensors_files files_;
  const origin& from_;
  io::metadata checksums_;
};

}  // namespace weft::detail
