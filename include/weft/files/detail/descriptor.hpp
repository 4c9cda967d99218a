// An owned POSIX file descriptor.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string_view>
#include <utility>
#include <weft/files/detail/origin.hpp>

namespace weft::detail {

// A negative number means that no file is open.
class descriptor {
 public:
  explicit descriptor(int number = -1) : number_(number) {}
  descriptor(descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }

  void write_at(std::size_t offset, std::string_view bytes, const origin& file) const {
    constexpr std::size_t max_bytes_per_call = std::size_t{1} << 30U;
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, max_bytes_per_call);
      const ssize_t written = ::pwrite(number_, part.data(), part.size(), static_cast<off_t>(offset));
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) file.fail_with_errno("written");
      bytes.remove_prefix(static_cast<std::size_t>(written));
      offset += static_cast<std::size_t>(written);
    }
  }

 private:
  int number_;
};

}  // namespace weft::detail
