// Files are read and never mapped: a mapping ends the process when another program truncates its file.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <ctime>
#include <filesystem>
#include <string>
#include <string_view>
#include <thread>
#include <weft/files/bytes.hpp>
#include <weft/files/descriptor.hpp>
#include <weft/runtime/memory.hpp>

namespace weft::detail {

// Gives the bytes that a file had when it was opened, or throws. Its name may meanwhile go to another file.
class input_file {
 public:
  input_file(const std::filesystem::path& path, const char* operation)
      : from_{operation, path.string()},
        file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {  // or a pipe would wait for a writer
    if (!file_ || ::fstat(file_.get(), &opened_) != 0) from_.fail_with_errno("opened");
    from_.require(!S_ISDIR(opened_.st_mode), "it is a folder, not a file");
    from_.require(S_ISREG(opened_.st_mode), "it is not a regular file");
    let_clock_tick();
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(opened_.st_size); }
  [[nodiscard]] const origin& from() const { return from_; }

  // The bytes must lie within size().
  void read_at(std::size_t offset, void* to, std::size_t count) const {
    constexpr std::size_t most_at_once = std::size_t{1} << 30U;
    for (std::size_t done = 0; done < count;) {
      const ssize_t given = ::pread(file_.get(), static_cast<char*>(to) + done, std::min(count - done, most_at_once),
                                    static_cast<off_t>(offset + done));
      if (given < 0 && errno == EINTR) continue;
      if (given < 0) from_.fail_with_errno("read");
      from_.require(given > 0, changed);
      done += static_cast<std::size_t>(given);
    }
    require_unchanged();
  }

  // A write changes the file's time before its bytes. The time of its status is no guide, as renaming changes that.
  void require_unchanged() const {
    struct stat now{};
    if (::fstat(file_.get(), &now) != 0) from_.fail_with_errno("read");
    from_.require(now.st_size == opened_.st_size && time_of(now.st_mtim) == time_of(opened_.st_mtim), changed);
  }

 private:
  static constexpr const char* changed = "it was truncated or overwritten while it was being read";

  static std::chrono::duration<long double> time_of(const timespec& time) {
    return std::chrono::duration<long double>(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  // Files are stamped by a clock that ticks every few milliseconds. A write in the tick of the last would not show.
  void let_clock_tick() const {
    using std::chrono::milliseconds;
    for (timespec now{}; ::clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0;) {
      const auto ahead = time_of(opened_.st_mtim) - time_of(now);
      if (ahead < milliseconds(0) || ahead > milliseconds(20)) return;
      std::this_thread::sleep_for(milliseconds(1));
    }
  }

  origin from_;
  descriptor file_;
  struct stat opened_{};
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
inline void refuse_pointer_file(std::string_view bytes, const origin& from) {
  from.require(!bytes.starts_with("version https://git-lfs"), "it is a Git LFS pointer; run git lfs pull");
}

}  // namespace weft::detail
