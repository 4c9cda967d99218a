#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <weft/files/detail/input_file.hpp>

namespace weft::detail {

// Goes through a file in order, and holds only a small part of it.
class file_reader {
 public:
  explicit file_reader(const input_file& file) : file_(file), ahead_(file.start()) {}

  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] std::size_t left() const { return file_.size() - position_; }

  // The next bytes, which stay the next. There are none only at the end.
  std::string_view ahead() {
    if (!ahead_.empty()) return ahead_;
    const std::size_t count = std::min(left(), read_ahead_bytes);
    if (!buffer_ && count > 0) buffer_ = allocate(read_ahead_bytes);
    file_.read_at(position_, buffer_.get(), count);
    return ahead_ = bytes_at(buffer_.get(), count);
  }

  void skip(std::size_t count, const char* what) {
    require_bytes(count, left(), what, file_.from());
    ahead_.remove_prefix(std::min(count, ahead_.size()));
    position_ += count;
  }

  // Gives fewer than `count` bytes only at the end.
  std::size_t read(void* to, std::size_t count) {
    char* const out = static_cast<char*>(to);
    std::size_t done = 0;
    for (std::size_t given = 1; done < count && given > 0; done += given) {
      if (ahead_.empty() && count - done >= read_ahead_bytes) {
        given = std::min(count - done, left());
        file_.read_at(position_, out + done, given);
      } else {
        given = ahead().copy(out + done, count - done);
      }
      skip(given, "");
    }
    return done;
  }

  std::string take(std::size_t count, const char* what) {
    require_bytes(count, left(), what, file_.from());
    std::string bytes(count, '\0');
    read(bytes.data(), count);
    return bytes;
  }

  template <class T> T little(const char* what) { return load_little<T>(take(sizeof(T), what).data()); }

 private:
  const input_file& file_;
  std::size_t position_ = 0;
  std::string_view ahead_;
  memory_block buffer_;
};

}  // namespace weft::detail
