// The arrays of one safetensors file, or of the shards that an index names, as Hugging Face's libraries write them.
#pragma once

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <weft/io/detail/safetensors_header.hpp>

namespace weft::detail {

// The length that starts a safetensors file has zero bytes, and JSON has none.
inline bool is_shard_index(std::string_view start) {
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && start[first] == '{' && start.substr(0, 8).find('\0') == start.npos;
}

// By its spelling only: in Hugging Face's cache, each file is a link that leads out of the folder.
inline bool stays_in_folder(const std::string& name) {
  const std::filesystem::path path(name);
  return path.has_filename() && path.is_relative() && name.find('\0') == std::string::npos &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

// From an array's name to its shard's.
inline std::map<std::string, std::string> read_shard_index(const input_file& file) {
  const origin& from = file.from();
  from.require(file.size() <= max_safetensors_header_bytes, "the index is past the limit of 100 MB");
  std::map<std::string, std::string> shards;
  walk_json(whole_file(file).bytes(), from, [&](const json_path& path, const json_value& value) {
    if (path[0] != "weight_map") return;
    from.require(value.kind == (path.size() == 1 ? json_kind::object : json_kind::string),
                 "its weight_map must be an object of strings");
    if (path.size() == 1) return;
    const auto [entry, is_new] = shards.try_emplace(path[1], value.text);
    if (!is_new) from.fail("two arrays are named " + in_quotes(path[1]));
    if (!stays_in_folder(entry->second))
      member_of(from, path[1]).fail("its shard " + in_quotes(value.text) + " is no file within the index's folder");
  });
  from.require(!shards.empty(), "it is JSON without a weight_map, and so no index of safetensors shards");
  return shards;
}

// By name, without the hidden ones.
inline std::map<std::string, std::filesystem::path> files_in(const std::filesystem::path& folder,
                                                             const char* operation) {
  std::map<std::string, std::filesystem::path> files;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    if (const std::string name = entry->path().filename().string(); !name.starts_with('.')) files[name] = entry->path();
  }
  if (problem) origin{operation, folder.string()}.fail_with_errno("listed", problem.value());
  return files;
}

// A folder's one index, or else its one safetensors file. Any other path stands for itself.
inline std::filesystem::path weights_at(const std::filesystem::path& path, const char* operation) {
  std::error_code problem;
  if (!std::filesystem::is_directory(path, problem)) return path;
  const origin from{operation, path.string()};
  std::map<std::string, std::filesystem::path> indexes, plain;
  const auto files = files_in(path, operation);
  for (const auto& [name, file] : files) {
    if (name.ends_with(".safetensors.index.json")) indexes[name] = file;
    if (name.ends_with(".safetensors")) plain[name] = file;
  }

  auto candidates = indexes.empty() ? plain : indexes;
  for (const auto& [name, index] : indexes) {
    // Saving a model whole where it was once in shards, or the reverse, leaves both, and either may be the newer.
    const std::string whole = name.substr(0, name.rfind(".index.json"));
    if (!plain.contains(whole)) continue;
    const auto shards = read_shard_index(input_file(index, operation));
    if (std::none_of(shards.begin(), shards.end(), [&](const auto& entry) { return entry.second == whole; }))
      candidates[whole] = plain[whole];
  }
  from.require(!candidates.empty(), "it is a folder with no *.safetensors or *.safetensors.index.json");
  if (candidates.size() > 1) from.fail("the folder is ambiguous; give the path of one of " + some_keys(candidates));
  const auto& [name, only] = *candidates.begin();
  if (indexes.empty() && name.find("-of-0") != std::string::npos && !name.ends_with("-of-00001.safetensors"))
    from.fail("it has the shard " + in_quotes(name) + ", but not the index or the other shards");
  return only;
}

// All the files stay open, so they may meanwhile be renamed or replaced.
class safetensors_files {
 public:
  std::map<std::string, array_in_file> arrays;
  io::metadata metadata;

  // If `only` names an array, just the shard that holds it is opened.
  explicit safetensors_files(input_file first, const std::optional<std::string>& only = {}) {
    const input_file& file = files_.emplace_back(std::move(first));
    if (is_shard_index(file.start())) {
      const auto shards = read_shard_index(file);
      add_shards(only ? decltype(shards){{*only, member_named(shards, *only, from())}} : shards);
    } else {
      safetensors_contents contents(file);
      arrays = std::move(contents.arrays);
      metadata = std::move(contents.metadata);
    }
  }

  safetensors_files(const std::filesystem::path& path, const char* operation,
                    const std::optional<std::string>& only = {})
      : safetensors_files(input_file(weights_at(path, operation), operation), only) {}

  [[nodiscard]] const origin& from() const { return files_.front().from(); }
  [[nodiscard]] const std::deque<input_file>& files() const { return files_; }
  [[nodiscard]] bool is_sharded() const { return files_.size() > 1; }

 private:
  void add_shards(const std::map<std::string, std::string>& shards) {
    std::map<std::string, safetensors_contents> opened;
    for (const auto& [name, shard] : shards) {
      if (!opened.contains(shard)) metadata.merge(opened.try_emplace(shard, open_shard(shard)).first->second.metadata);
      const auto& shard_arrays = opened.at(shard).arrays;
      if (!shard_arrays.contains(name))
        member_of(from(), name).fail("it is missing from its shard " + in_quotes(shard));
      arrays[name] = shard_arrays.at(name);
    }
  }

  const input_file& open_shard(const std::string& name) {
    const std::filesystem::path path = std::filesystem::path(from().name).parent_path() / name;
    std::error_code problem;
    if (!std::filesystem::exists(path, problem) && !problem)
      from().fail("its shard " + in_quotes(name) + " is missing");
    return files_.emplace_back(path, from().operation);
  }

  std::deque<input_file> files_;
};

}  // namespace weft::detail
