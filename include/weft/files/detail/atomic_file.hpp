// Writes a file under a temporary name, and renames it when it is complete.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <string>
#include <weft/files/detail/descriptor.hpp>

namespace weft::detail {

// Replaces a file all at once. Until `commit` ends, whatever happens leaves the old one as it was.
class atomic_file {
 public:
  atomic_file(const std::filesystem::path& path, const char* operation)
      : to_{operation, path.string()}, target_(resolve_links(path)) {
    struct stat old{};
    const bool exists = ::stat(target_.c_str(), &old) == 0;
    to_.require(!exists || S_ISREG(old.st_mode), "it exists, and is not a regular file");
    to_.require(target_.has_filename(), "the path has no file name");
#ifdef O_TMPFILE
    // Without a name, it leaves nothing behind if the process is killed.
    if (::access("/proc/self/fd", X_OK) == 0)
      file_ = descriptor(::open(folder().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
#endif
    if (!file_) {
      create_temporary_name([&](const char* name) {
        const int number = ::open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        if (number >= 0) file_ = descriptor(number);
        return number;
      });
    }
    if (exists) ::fchmod(file_.get(), old.st_mode & 0777U);  // not every file system has modes
  }

  atomic_file(const atomic_file&) = delete;
  atomic_file& operator=(const atomic_file&) = delete;
  ~atomic_file() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  [[nodiscard]] const origin& to() const { return to_; }

  void append(std::string_view bytes) {
    file_.write_at(size_, bytes, to_);
    size_ += bytes.size();
  }

  void rewrite_start(std::string_view bytes) { file_.write_at(0, bytes, to_); }

  void commit() {
    if (::fsync(file_.get()) != 0) to_.fail_with_errno("written");
    if (temporary_.empty()) {
      const std::string proc_path = "/proc/self/fd/" + std::to_string(file_.get());
      create_temporary_name(
          [&](const char* name) { return ::linkat(AT_FDCWD, proc_path.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW); });
    }
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) to_.fail_with_errno("replaced");
    temporary_.clear();
    // So that the new name survives a loss of power. Some file systems cannot do this.
    if (const descriptor entries(::open(folder().c_str(), O_RDONLY | O_CLOEXEC)); entries) ::fsync(entries.get());
  }

 private:
  [[nodiscard]] std::filesystem::path resolve_links(std::filesystem::path path) const {
    for (int links = 0; links < 40; ++links) {
      std::error_code no_link;
      const std::filesystem::path next = std::filesystem::read_symlink(path, no_link);
      if (no_link) return path;
      path = path.parent_path() / next;
    }
    to_.fail_with_errno("created", ELOOP);
  }

  [[nodiscard]] std::filesystem::path folder() const { return target_.has_parent_path() ? target_.parent_path() : "."; }

  template <class Create> void create_temporary_name(Create create) {
    static std::atomic<unsigned> serial = 0;
    while (temporary_.empty()) {
      const auto name = folder() / (".weft-" + std::to_string(::getpid()) + '-' + std::to_string(serial++) + ".tmp");
      if (create(name.c_str()) >= 0) {
        temporary_ = name;
      } else if (errno != EEXIST) {
        to_.fail_with_errno("created");
      }
    }
  }

  origin to_;
  std::filesystem::path target_, temporary_;
  descriptor file_;
  std::size_t size_ = 0;
};

}  // namespace weft::detail
