// Numbers as bytes in either byte order, and a reader that cannot go past the end.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>
#include <string>
#include <string_view>
#include <weft/files/detail/origin.hpp>

namespace weft::detail {

static_assert(std::endian::native == std::endian::little, "weft: files: a little-endian processor is needed");

template <class T> T load_little(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T> T load_big(const char* at) {
  char swapped[sizeof(T)];
  std::reverse_copy(at, at + sizeof(T), swapped);
  return load_little<T>(swapped);
}

inline std::string_view bytes_at(const void* first, std::size_t size) {
  return {static_cast<const char*>(first), size};
}

template <class T> void append_little(std::string& to, T value) { to += bytes_at(&value, sizeof value); }

// A string, or a contiguous range of any other kind of byte.
template <class R>
concept byte_range = std::ranges::contiguous_range<R> && sizeof(std::ranges::range_value_t<R>) == 1;

template <byte_range R> std::string_view bytes_of(const R& range) {
  return bytes_at(std::ranges::data(range), std::ranges::size(range));
}

inline void require_bytes(std::size_t count, std::size_t remaining, const char* what, const origin& from) {
  if (count <= remaining) return;
  from.fail(std::string("it is cut short: ") + what + " needs " + std::to_string(count) + " bytes, and " +
            std::to_string(remaining) + " are left");
}

class byte_reader {
 public:
  byte_reader(std::string_view bytes, const origin& from) : rest_(bytes), from_(from) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take(std::size_t count, const char* what) {
    require_bytes(count, rest_.size(), what, from_);
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T> T little(const char* what) { return load_little<T>(take(sizeof(T), what).data()); }

 private:
  std::string_view rest_;
  const origin& from_;
};

}  // namespace weft::detail
