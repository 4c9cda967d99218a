// Buffered, sequential reading of a file.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <weft/files/detail/input_file.hpp>

namespace weft::detail {

class file_reader {
 public:
  explicit file_reader(const input_file& file) : file_(file), buffered_(file.start()) {}

  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] std::size_t remaining() const { return file_.size() - position_; }

  // The next bytes, without consuming them. Empty only at the end of the file.
  std::string_view peek() {
    if (!buffered_.empty()) return buffered_;
    const std::size_t count = std::min(remaining(), read_ahead_bytes);
    if (!buffer_ && count > 0) buffer_ = allocate(read_ahead_bytes);
    file_.read_at(position_, buffer_.get(), count);
    return buffered_ = bytes_at(buffer_.get(), count);
  }

  void skip(std::size_t count, const char* what) {
    require_bytes(count, remaining(), what, file_.from());
    buffered_.remove_prefix(std::min(count, buffered_.size()));
    position_ += count;
  }

  // Gives fewer than `count` bytes only at the end.
  std::size_t read(void* to, std::size_t count) {
    char* const out = static_cast<char*>(to);
    std::size_t done = 0;
    for (std::size_t chunk = 1; done < count && chunk > 0; done += chunk) {
      if (buffered_.empty() && count - done >= read_ahead_bytes) {
        chunk = std::min(count - done, remaining());
        file_.read_at(position_, out + done, chunk);
      } else {
        chunk = peek().copy(out + done, count - done);
      }
      skip(chunk, "");
    }
    return done;
  }

  std::string take(std::size_t count, const char* what) {
    require_bytes(count, remaining(), what, file_.from());
    std::string bytes(count, '\0');
    read(bytes.data(), count);
    return bytes;
  }

  template <class T> T little(const char* what) { return load_little<T>(take(sizeof(T), what).data()); }

 private:
  const input_file& file_;
  std::size_t position_ = 0;
  std::string_view buffered_;
  memory_block buffer_;
};

}  // namespace weft::detail
