// Where a session keeps its arrays: in the host's memory, or on a device that works while the host goes on.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include <weft/core/detail/memory.hpp>
#include <weft/detail/support/owned.hpp>

namespace weft::detail::exec {

// Each call is in order with the device's kernels. See detail/cuda/device_memory.hpp.
class device_memory {
 public:
  virtual ~device_memory() = default;

  // Another stream on the same device.
  [[nodiscard]] virtual owned<device_memory> fork() const = 0;
  // Makes the device the calling thread's current one, and returns what `leave` needs to undo that.
  virtual void* enter() = 0;
  virtual void leave(void* before) noexcept = 0;

  virtual memory_block allocate(index_t bytes) = 0;
  // Either side may be the host's memory, which must then last until `synchronize`.
  virtual void copy(void* to, const void* from, index_t bytes) = 0;
  virtual void clear(void* to, index_t bytes) = 0;
  virtual void store(void* to, index_t value) = 0;
  // Waits for the device, and throws if a check has failed there.
  virtual void synchronize() = 0;

  // Counts the times that scratch memory has moved, which a record of launches would not notice.
  std::uint64_t moves = 0;
};

class memory_space {
 public:
  memory_space() = default;
  explicit memory_space(device_memory* device) : device_(device) {}

  // Null on the host.
  [[nodiscard]] device_memory* device() const { return device_; }

  [[nodiscard]] memory_block allocate(index_t bytes) const {
    return device_ != nullptr ? device_->allocate(bytes) : detail::allocate(bytes);
  }

  [[nodiscard]] WEFT_DETAIL_COLD memory_block allocate_zeros(index_t bytes) const {
    if (device_ == nullptr) return detail::allocate_zeros(bytes);
    memory_block block = device_->allocate(bytes);
    device_->clear(block.get(), bytes);
    return block;
  }

  WEFT_DETAIL_NOINLINE void copy(void* to, const void* from, index_t bytes) const {
    if (bytes == 0) return;
    if (device_ != nullptr) return device_->copy(to, from, bytes);
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }

  void clear(void* to, index_t bytes) const {
    if (device_ != nullptr) return device_->clear(to, bytes);
    std::memset(to, 0, static_cast<std::size_t>(bytes));
  }

  void store(void* to, index_t value) const {
    device_ != nullptr ? device_->store(to, value) : copy(to, &value, sizeof value);
  }

  void synchronize() const {
    if (device_ != nullptr) device_->synchronize();
  }

  template <class T> [[nodiscard]] T read(const void* from) const {
    T value{};
    copy(&value, from, sizeof value);
    synchronize();
    return value;
  }

  // Held while a session uses its device.
  class device_guard {
   public:
    explicit device_guard(memory_space space)
        : device_(space.device_), before_(device_ != nullptr ? device_->enter() : nullptr) {}
    device_guard(const device_guard&) = delete;
    device_guard& operator=(const device_guard&) = delete;
    ~device_guard() {
      if (device_ != nullptr) device_->leave(before_);
    }

   private:
    device_memory* device_;
    void* before_;
  };

 private:
  device_memory* device_ = nullptr;
};

// Memory whose contents need not survive growing.
class scratch_memory {
 public:
  [[nodiscard]] std::byte* data() const { return block_.get(); }

  void reserve(index_t bytes, memory_space space = {}) {
    if (outgrown_ || !holds(bytes)) replace(bytes, space);
  }

  // Has the system provide the pages of the host's memory now, and not when a run first writes them.
  WEFT_DETAIL_COLD void touch() {
    if (!std::exchange(is_touched_, true)) std::memset(data(), 0, static_cast<std::size_t>(bytes_));
  }

  // As `reserve`, but what `data` gave so far stays valid until the next `reserve`.
  void reserve_beside(index_t bytes, memory_space space) {
    if (holds(bytes)) return;
    owned<scratch_memory> old(new scratch_memory(std::move(*this)));
    outgrown_ = std::move(old);
    allocate(bytes, space);
  }

 private:
  [[nodiscard]] bool holds(index_t bytes) const { return block_ && bytes <= bytes_; }

  // The old memory goes first, since a GPU may have no room for both.
  WEFT_DETAIL_COLD void replace(index_t bytes, memory_space space) {
    outgrown_ = {};
    if (!holds(bytes)) allocate(bytes, space);
  }

  WEFT_DETAIL_COLD void allocate(index_t bytes, memory_space space) {
    if (space.device() != nullptr && bytes_ != none) ++space.device()->moves;
    block_.reset();
    block_ = space.allocate(bytes);
    bytes_ = bytes;
    is_touched_ = false;
  }

  memory_block block_;
  index_t bytes_ = none;
  bool is_touched_ = false;
  owned<scratch_memory> outgrown_;
};

}  // namespace weft::detail::exec
