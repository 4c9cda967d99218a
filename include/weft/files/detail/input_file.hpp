// A file that is open for reading. It is never mapped: a mapping ends the process when another program truncates the
// file.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <weft/core/detail/memory.hpp>
#include <weft/files/detail/bytes.hpp>
#include <weft/files/detail/descriptor.hpp>

namespace weft::detail {

inline constexpr std::size_t read_ahead_bytes = std::size_t{1} << 16U;

// Gives the bytes that a file had when it was opened, or throws. It may meanwhile be renamed or replaced.
class input_file {
 public:
  input_file(const std::filesystem::path& path, const char* operation)
      : from_{operation, path.string()},
        file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {  // or a pipe would wait for a writer
    struct stat status{};
    if (!file_ || ::fstat(file_.get(), &status) != 0) from_.fail_with_errno("opened");
    from_.require(!S_ISDIR(status.st_mode), "it is a folder, not a file");
    from_.require(S_ISREG(status.st_mode), "it is not a regular file");
    size_ = static_cast<std::size_t>(status.st_size);
    modified_ = status.st_mtim;
    wait_for_last_write();

    const std::size_t count = std::min(size_, read_ahead_bytes);
    start_memory_ = allocate(static_cast<index_t>(count));
    read_at(0, start_memory_.get(), count);
    start_ = bytes_at(start_memory_.get(), count);
  }

  // Over bytes in memory, which must outlast it.
  input_file(origin from, std::string_view bytes) : from_(std::move(from)), size_(bytes.size()), start_(bytes) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const origin& from() const { return from_; }

  // Enough to tell its format by, and all of a small file.
  [[nodiscard]] std::string_view start() const { return start_; }

  // The bytes must lie within size().
  void read_at(std::size_t offset, void* to, std::size_t count) const {
    constexpr std::size_t max_bytes_per_call = std::size_t{1} << 30U;
    char* const out = static_cast<char*>(to);
    for (std::size_t done = offset < start_.size() ? start_.copy(out, count, offset) : 0; done < count;) {
      const ssize_t bytes_read = ::pread(file_.get(), out + done, std::min(count - done, max_bytes_per_call),
                                         static_cast<off_t>(offset + done));
      if (bytes_read < 0 && errno == EINTR) continue;
      if (bytes_read < 0) from_.fail_with_errno("read");
      from_.require(bytes_read > 0, changed);
      done += static_cast<std::size_t>(bytes_read);
    }
    require_unchanged();
  }

  // Fewer than `count` where the file ends.
  [[nodiscard]] std::string bytes_from(std::size_t offset, std::size_t count) const {
    std::string bytes(std::min(count, size_ - offset), '\0');
    read_at(offset, bytes.data(), bytes.size());
    return bytes;
  }

  // A write changes mtime before it changes the bytes. ctime would not do, because renaming changes it.
  void require_unchanged() const {
    if (!file_) return;
    struct stat now{};
    if (::fstat(file_.get(), &now) != 0) from_.fail_with_errno("read");
    from_.require(std::cmp_equal(now.st_size, size_) && now.st_mtim.tv_sec == modified_.tv_sec &&
                      now.st_mtim.tv_nsec == modified_.tv_nsec,
                  changed);
  }

 private:
  static constexpr const char* changed = "it was truncated or overwritten while it was being read";

  // Makes sure that any later change of the bytes also changes mtime.
  void wait_for_last_write() const {
    // Some kernels give one time to all the writes in a tick of their clock. A small file is read at one go.
    using seconds = std::chrono::duration<double>;
    constexpr seconds tick(0.01);
    const seconds age = std::chrono::system_clock::now().time_since_epoch() - seconds(modified_.tv_sec) -
                        std::chrono::nanoseconds(modified_.tv_nsec);
    if (size_ > read_ahead_bytes && std::chrono::abs(age) < tick) std::this_thread::sleep_for(tick - age);
    // A write that is under way has already set mtime. Unlike a read, this seek waits for its lock.
    ::lseek(file_.get(), 0, SEEK_DATA);
  }

  origin from_;
  descriptor file_;
  std::size_t size_ = 0;
  timespec modified_{};
  memory_block start_memory_;
  std::string_view start_;
};

// All of a file, in memory.
class whole_file {
 public:
  whole_file(const std::filesystem::path& path, const char* operation) : whole_file(input_file(path, operation)) {}

  explicit whole_file(const input_file& file)
      : from_(file.from()), size_(file.size()), memory_(allocate(static_cast<index_t>(size_))) {
    file.read_at(0, memory_.get(), size_);
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_at(memory_.get(), size_); }
  [[nodiscard]] const origin& from() const { return from_; }

 private:
  origin from_;
  std::size_t size_;
  memory_block memory_;
};

// What a clone without Git LFS holds in place of a large file.
inline void reject_lfs_pointer(std::string_view bytes, const origin& from) {
  from.require(!bytes.starts_with("version https://git-lfs"), "it is a Git LFS pointer; run git lfs pull");
}

}  // namespace weft::detail
