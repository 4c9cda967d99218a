// A string builder for error messages, which needs no heap. A file that only calls a weft::function would spend a
// quarter of its compile time on std::string's concatenation.
#pragma once

#include <cstdint>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

// It ends in "..." if it is too long.
class message {
 public:
  message() { chars_[0] = 0; }
  message(const message&) = delete;
  message& operator=(const message&) = delete;

  WEFT_DETAIL_COLD message& operator<<(const char* piece) {
    for (; *piece != 0 && size_ < capacity; ++piece, ++size_) chars_[size_] = size_ < capacity - 3 ? *piece : '.';
    chars_[size_] = 0;
    return *this;
  }

  WEFT_DETAIL_COLD message& operator<<(std::int64_t number) {
    if (number / 10 != 0) {
      *this << number / 10;
    } else if (number < 0) {
      *this << "-";
    }
    const char digit[] = {static_cast<char>('0' + (number < 0 ? -(number % 10) : number % 10)), 0};
    return *this << digit;
  }

  [[nodiscard]] const char* c_str() const { return chars_; }

 private:
  static constexpr int capacity = 507;

  int size_ = 0;
  char chars_[capacity + 1];
};

}  // namespace weft::detail
