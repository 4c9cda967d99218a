// Finds the files that a restore's path stands for, and opens them in their format.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <weft/io/detail/checkpoint_format.hpp>
#include <weft/io/detail/tensor_bundle.hpp>

namespace weft::detail {

inline bool is_file(const std::filesystem::path& path) {
  std::error_code problem;
  return std::filesystem::is_regular_file(path, problem);
}

// The latest checkpoint that a Saver's file `checkpoint` names. That is a protocol buffer as text, with C's escapes.
inline std::string latest_checkpoint_in(std::string_view text, const origin& from) {
  constexpr std::string_view field = "model_checkpoint_path:";
  const std::size_t found = text.find(field),
                    quote = text.find_first_not_of(" \t", std::min(found, text.size()) + field.size());
  from.require(found != text.npos && quote != text.npos && (text[quote] == '"' || text[quote] == '\''),
               "it has no model_checkpoint_path");
  const auto is_octal = [](char c) { return c >= '0' && c <= '7'; };
  byte_reader reader(text.substr(quote + 1), from);
  const auto next = [&] { return reader.little<char>("model_checkpoint_path"); };
  std::string path;
  for (char c = next(); c != text[quote]; c = next()) {
    const bool escaped = c == '\\';
    if (escaped) c = next();
    if (escaped && is_octal(c)) {
      int code = c - '0';
      for (int digits = 1; digits < 3 && !reader.rest().empty() && is_octal(reader.rest()[0]); ++digits)
        code = code * 8 + (next() - '0');
      c = static_cast<char>(code);
    }
    path += c;
  }
  from.require(!path.empty() && path.find('\0') == path.npos, "its model_checkpoint_path is no path");
  return path;
}

// A Saver writes absolute paths, so a folder that was copied still names the original. Its own files come first.
inline std::string prefix_named_by(const std::filesystem::path& list, const char* operation) {
  const input_file file(list, operation);
  const std::string stated = latest_checkpoint_in(file.start(), file.from());
  const std::string as_stated = (list.parent_path() / stated).string();
  const std::string beside = (list.parent_path() / stated.substr(stated.find_last_of("/\\") + 1)).string();
  const bool is_absolute = std::filesystem::path(stated).is_absolute();
  for (const std::string& prefix : {is_absolute ? beside : as_stated, as_stated, beside}) {
    if (is_file(prefix + ".index") || is_file(prefix)) return prefix;
  }
  file.from().fail("it names " + in_quotes(stated) + ", whose .index is missing");
}

// Nothing if the folder has safetensors, or no checkpoint of TensorFlow's.
inline std::optional<std::string> prefix_in_folder(const std::filesystem::path& folder, const char* operation) {
  std::map<std::string, std::string> prefixes;
  const auto files = files_in(folder, operation);
  for (const auto& [name, file] : files) {
    if (name.ends_with(".safetensors") || name.ends_with(".safetensors.index.json")) return std::nullopt;
    if (name.ends_with(".index")) prefixes[file.stem().string()] = (folder / file.stem()).string();
  }
  if (is_file(folder / "variables/variables.index")) return (folder / "variables/variables").string();
  if (is_file(folder / "checkpoint")) return prefix_named_by(folder / "checkpoint", operation);
  const origin from{operation, folder.string()};
  if (prefixes.size() > 1) from.fail("the folder is ambiguous; give the path of one of " + some_keys(prefixes));
  from.require(!prefixes.empty() || !is_file(folder / "saved_model.pb"), "it is a SavedModel without variables");
  return prefixes.empty() ? std::nullopt : std::optional(prefixes.begin()->second);
}

// For the prefix itself, any of its files, or a folder.
inline std::optional<std::string> tensorflow_prefix(const std::filesystem::path& path, const char* operation) {
  std::error_code problem;
  std::string whole = path.string();
  if (is_file(whole + ".index") && !is_file(path)) return whole;
  if (std::filesystem::is_directory(path, problem)) return prefix_in_folder(path, operation);
  if (path.filename() == "saved_model.pb") return (path.parent_path() / "variables/variables").string();
  if (!is_file(path)) return std::nullopt;
  const std::string suffix = path.extension().string();
  std::string stem = whole.substr(0, whole.size() - suffix.size());
  if ((suffix == ".index" || suffix == ".meta" || suffix.starts_with(".data-")) && is_file(stem + ".index"))
    return stem;
  if (path.filename() == "checkpoint" && input_file(path, operation).start().starts_with("model_checkpoint_path"))
    return prefix_named_by(path, operation);
  return std::nullopt;
}

// `rank` is that in a mesh, or `none`.
inline std::unique_ptr<saved_variables> open_saved(const std::filesystem::path& path, const char* operation,
                                                   int rank = none) {
  const std::optional<std::string> prefix = tensorflow_prefix(path, operation);
  if (prefix && (is_file(*prefix + ".index") || !is_file(*prefix))) return open_bundle(*prefix, operation);
  input_file file(prefix ? std::filesystem::path(*prefix) : weights_at(path, operation), operation);
  // The last array of a safetensors file may end in any bytes.
  const bool has_json_header = file.start().find('{') <= 8;
  file.from().require(has_json_header || !ends_as_table(file.bytes_from(
                                             file.size() - min(file.size(), table_footer_bytes), table_footer_bytes)),
                      "it is in the format of TensorFlow before 0.12; restore it in TensorFlow, and save it again");
  return std::make_unique<checkpoint_contents>(std::move(file), rank);
}

}  // namespace weft::detail
