/// @file
/// Files by pattern, and their contents.
#pragma once

#include <glob.h>

#include <algorithm>
#include <concepts>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <vector>
#include <weft/data/sources.hpp>
#include <weft/files/detail/input_file.hpp>

namespace weft {
namespace data {

/// The files that patterns with `*`, `?` or `[...]` match. Each pattern's are in order of name.
/// A pattern that is the name of a file means that file. One that matches nothing, or names a folder, throws
/// `weft::error`.
class file_list {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it is how a reader's files are written
  /// The files of one pattern.
  template <std::convertible_to<std::filesystem::path> Pattern> file_list(const Pattern& pattern) { add(pattern); }

  /// The files of each pattern in turn.
  file_list(std::initializer_list<std::filesystem::path> patterns) : file_list(std::vector(patterns)) {}

  /// The files of each pattern in turn.
  template <std::convertible_to<std::filesystem::path> Pattern> file_list(const std::vector<Pattern>& patterns) {
    for (const Pattern& pattern : patterns) add(pattern);
  }
  // NOLINTEND(google-explicit-constructor)

  /// The files that were found.
  [[nodiscard]] const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  void add(const std::filesystem::path& pattern) {
    const detail::origin from{"list_files", pattern.string()};
    std::error_code ignored;
    from.require(!std::filesystem::is_directory(pattern, ignored), "it is a folder; add a pattern such as /*");
    if (std::filesystem::exists(pattern, ignored)) return paths_.push_back(pattern);

    static std::mutex glob_mutex;  // glob is not safe on threads
    const std::lock_guard lock(glob_mutex);
    glob_t matches{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&matches, &::globfree);
    ::glob(escape_folders(pattern).c_str(), GLOB_NOSORT, nullptr, &matches);
    const auto before = std::ssize(paths_);
    std::copy_if(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc, std::back_inserter(paths_),
                 [&](const char* path) { return !std::filesystem::is_directory(path, ignored); });
    from.require(std::ssize(paths_) > before, "no file matches it");
    std::sort(paths_.begin() + before, paths_.end());
  }

  // A folder that exists, such as "run [2]", is no pattern.
  static std::string escape_folders(const std::filesystem::path& pattern) {
    std::error_code ignored;
    std::filesystem::path folder = pattern.parent_path();
    while (folder.has_relative_path() && !std::filesystem::is_directory(folder, ignored)) folder = folder.parent_path();
    std::string text;
    for (const char c : folder.native())
      text += c == '*' || c == '?' || c == '[' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return text + pattern.native().substr(folder.native().size());
  }

  std::vector<std::filesystem::path> paths_;
};

/// The paths of some files, as a dataset.
/// @param files a pattern, or a list of them
inline dataset<std::filesystem::path> list_files(const file_list& files) { return from_values(files.paths()); }

/// Reads a whole file.
/// @param path a regular file
/// @return its bytes
/// @throws weft::error if it cannot be read, or changes meanwhile
inline std::string read_file(const std::filesystem::path& path) {
  const detail::input_file file(path, "read_file");
  return file.bytes_from(0, file.size());
}

}  // namespace data

namespace detail {

// Reader(input_file).next() gives the elements of one file.
template <class Reader> auto file_dataset(const data::file_list& files, const char* operation) {
  struct open_file {
    input_file file;
    Reader reader{file};
    open_file(const std::filesystem::path& path, const char* name) : file(path, name) {}
  };
  return data::list_files(files).flat_map([operation](const std::filesystem::path& path) {
    return pipeline::make([path, operation](pass) {
      return [opened = std::make_unique<open_file>(path, operation)] { return opened->reader.next(); };
    });
  });
}

}  // namespace detail
}  // namespace weft
