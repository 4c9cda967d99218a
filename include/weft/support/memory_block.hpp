// Memory that knows how to free itself, be it the host's or a device's. Not a std::unique_ptr; see co_owned.hpp.
#pragma once

#include <cstddef>
#include <utility>

namespace weft::detail {

class memory_block {
 public:
  memory_block() = default;
  memory_block(std::byte* first, void (*release)(std::byte*)) : first_(first), release_(release) {}
  memory_block(memory_block&& other) noexcept { swap(other); }
  memory_block& operator=(memory_block&& other) noexcept {
    memory_block(std::move(other)).swap(*this);
    return *this;
  }
  ~memory_block() {
    if (first_ != nullptr) release_(first_);
  }

  explicit operator bool() const { return first_ != nullptr; }
  [[nodiscard]] std::byte* get() const { return first_; }

  void swap(memory_block& other) noexcept {
    std::swap(first_, other.first_);
    std::swap(release_, other.release_);
  }

 private:
  std::byte* first_ = nullptr;
  void (*release_)(std::byte*) = nullptr;
};

}  // namespace weft::detail
