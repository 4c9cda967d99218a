// What the library needs of std::span, each instantiation of which adds a hundredth to a small program's compile time.
#pragma once

#include <cstddef>

namespace weft::detail {

template <class T> class list_view {
 public:
  constexpr list_view() = default;
  constexpr list_view(const T* first, std::size_t size) : first_(first), size_(size) {}
  constexpr list_view(const T* first, const T* end) : first_(first), size_(static_cast<std::size_t>(end - first)) {}
  // NOLINTBEGIN(google-explicit-constructor): it stands in for the array
  template <class Array>
    requires requires(const Array& items) { static_cast<const T*>(items.data()); }
  constexpr list_view(const Array& items) : first_(items.data()), size_(items.size()) {}
  template <std::size_t Size> constexpr list_view(const T (&items)[Size]) : first_(items), size_(Size) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] constexpr const T* data() const { return first_; }
  [[nodiscard]] constexpr const T* begin() const { return first_; }
  [[nodiscard]] constexpr const T* end() const { return size_ == 0 ? first_ : first_ + size_; }
  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  constexpr const T& operator[](std::size_t i) const { return first_[i]; }
  [[nodiscard]] constexpr const T& back() const { return first_[size_ - 1]; }
  [[nodiscard]] constexpr list_view part(std::size_t first, std::size_t size) const { return {first_ + first, size}; }

 private:
  const T* first_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace weft::detail
