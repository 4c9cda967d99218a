// What a checkpoint adds to safetensors. docs/files.md describes it. Every later release must read each version.
#pragma once

#include <zlib.h>

#include <charconv>
#include <map>
#include <string>
#include <string_view>
#include <weft/io/safetensors_header.hpp>

namespace weft::detail {

inline constexpr const char* reserved_prefix = "weft.";
inline constexpr const char* version_key = "weft.format_version";
inline constexpr const char* checksums_key = "weft.checksums";
inline constexpr const char* draws_key = "weft.draws";
inline constexpr const char* format_version = "1";

inline std::string hexadecimal(std::uint64_t number, std::size_t digits) {
  std::string text(digits, '0');
  for (; digits-- > 0; number /= 16) text[digits] = "0123456789abcdef"[number % 16];
  return text;
}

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

// A safetensors file, which may be a checkpoint or anyone's weights.
class checkpoint_contents : public safetensors_contents {
 public:
  bool is_checkpoint = false;
  std::map<hash_t, std::uint64_t> draws;

  checkpoint_contents(std::string_view bytes, const origin& from) : safetensors_contents(bytes, from), from_(from) {
    const auto is_reserved = [](const auto& note) { return note.first.starts_with(reserved_prefix); };
    is_checkpoint = std::any_of(metadata.begin(), metadata.end(), is_reserved);
    if (!is_checkpoint) return;
    if (!metadata.contains(version_key)) refuse_as_damaged("its format version is missing");
    if (metadata[version_key] != format_version) {
      from.fail("its format version is " + in_quotes(metadata[version_key]) + ", and this release reads version " +
                format_version + "; a later release has written it");
    }
    read_checksums();
    for (const auto& [key, count] : strings_in(draws_key)) draws[number_in(key, 16)] = number_in(count, 10);
    std::erase_if(metadata, is_reserved);
  }

  void verify(const std::string& name) const {
    const foreign_array& array = arrays.at(name);
    if (!is_checkpoint) return;
    if (!array.type.is_known() || checksum(array).add({array.first, array.bytes()}).text() != checksums_.at(name))
      refuse_as_damaged(in_quotes(name) + " does not match its checksum");
  }

 private:
  [[noreturn]] void refuse_as_damaged(const std::string& sign) const {
    from_.fail("it is corrupt: " + sign + ". If it was edited on purpose, remove the weft.* keys from its metadata");
  }

  // That of the metadata is listed under the one name that no array can have.
  void read_checksums() {
    checksums_ = strings_in(checksums_key);
    metadata.erase(checksums_key);
    if (checksums_[std::string(metadata_key)] != checksum(metadata).text())
      refuse_as_damaged("its metadata do not match their checksum");
    for (const auto& [name, array] : arrays) {
      if (!checksums_.contains(name)) refuse_as_damaged(in_quotes(name) + " has no checksum");
    }
    if (checksums_.size() != arrays.size() + 1) refuse_as_damaged("an array that has a checksum is missing");
  }

  [[nodiscard]] io::metadata strings_in(const char* key) const {
    if (!metadata.contains(key)) refuse_as_damaged(std::string(key) + " is missing");
    io::metadata strings;
    walk_json(metadata.at(key), from_, [&](const json_path& path, const json_value& value) {
      from_.require(value.kind == json_value::is::text, "its metadata are corrupt");
      strings[path[0]] = value.text;
    });
    return strings;
  }

  [[nodiscard]] std::uint64_t number_in(const std::string& text, int base) const {
    std::uint64_t number = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number, base);
    from_.require(problem == std::errc{} && end == text.data() + text.size(), "its draw counts are corrupt");
    return number;
  }

  const origin& from_;
  io::metadata checksums_;
};

}  // namespace weft::detail
