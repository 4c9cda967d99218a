// What tensors and functions need of std::shared_ptr. Parsing <memory> would be a fifth of the compile time of a file
// that only calls a weft::function.
#pragma once

#include <atomic>
#include <utility>
#include <weft/support/macros.hpp>

namespace weft::detail {

class share_count {
 public:
  share_count() = default;
  share_count(const share_count&) = delete;
  share_count& operator=(const share_count&) = delete;
  virtual ~share_count() = default;

  void add() { owners_.fetch_add(1, std::memory_order_relaxed); }
  WEFT_DETAIL_NOINLINE void drop() {
    if (owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }
  [[nodiscard]] int owners() const { return owners_.load(std::memory_order_acquire); }

 private:
  std::atomic<int> owners_ = 1;
};

template <class T> struct counted final : share_count {
  template <class... Arguments> explicit counted(Arguments&&... arguments)
      : object(std::forward<Arguments>(arguments)...) {}
  T object;
};

// Only `make` needs T to be complete.
template <class T> class co_owned {
 public:
  co_owned() = default;
  co_owned(const co_owned& other) : count_(other.count_), object_(other.object_) {
    if (count_ != nullptr) count_->add();
  }
  co_owned(co_owned&& other) noexcept
      : count_(std::exchange(other.count_, nullptr)), object_(std::exchange(other.object_, nullptr)) {}
  co_owned& operator=(co_owned other) noexcept {
    std::swap(count_, other.count_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~co_owned() {
    if (count_ != nullptr) count_->drop();
  }

  template <class Made = T, class... Arguments> static co_owned make(Arguments&&... arguments) {
    auto* const made = new counted<Made>(std::forward<Arguments>(arguments)...);
    return co_owned(made, &made->object);
  }

  explicit operator bool() const { return object_ != nullptr; }
  [[nodiscard]] T* get() const { return object_; }
  auto& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  [[nodiscard]] int owners() const { return count_ != nullptr ? count_->owners() : 0; }

 private:
  co_owned(share_count* count, T* object) : count_(count), object_(object) {}

  share_count* count_ = nullptr;
  T* object_ = nullptr;
};

}  // namespace weft::detail
