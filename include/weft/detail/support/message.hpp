// A string builder for error messages. A file that only calls a weft::function would spend a quarter of its compile
// time on std::string's concatenation.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

class message {
 public:
  message() = default;
  message(const message&) = delete;
  message& operator=(const message&) = delete;
  ~message() { delete[] chars_; }

  WEFT_DETAIL_COLD message& operator<<(const char* piece) {
    const std::size_t length = std::strlen(piece);
    char* const longer = new char[size_ + length + 1];
    std::memcpy(longer, c_str(), size_);
    std::memcpy(longer + size_, piece, length + 1);
    delete[] chars_;
    chars_ = longer;
    size_ += length;
    return *this;
  }

  WEFT_DETAIL_COLD message& operator<<(std::int64_t number) {
    char digits[24];
    std::snprintf(digits, sizeof(digits), "%lld", static_cast<long long>(number));  // NOLINT(google-runtime-int)
    return *this << digits;
  }

  [[nodiscard]] const char* c_str() const { return chars_ != nullptr ? chars_ : ""; }

 private:
  char* chars_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace weft::detail
