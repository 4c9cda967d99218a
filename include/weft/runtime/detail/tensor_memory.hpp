// A tensor's elements on the heap, which lazy expressions read in place until the tensor is written. It is copy on
// write, but the readers get the copy, so that the tensor's address never changes.
#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <weft/core/detail/memory.hpp>
#include <weft/detail/support/mutex.hpp>

namespace weft::detail {

// A tensor's value between two writes. It may outlive the tensor.
class snapshot {
 public:
  // The elements stay as they are, at `data()`, while this lives: a write on another thread waits.
  class reading {
   public:
    reading() = default;
    reading(const reading&) = delete;
    reading& operator=(const reading&) = delete;
    ~reading() {
      if (in_place_ != nullptr) --in_place_->readings_;
    }

    const std::byte* begin(snapshot& value) {
      if (!value.is_copy_) ++(in_place_ = &value)->readings_;
      return value.is_copy_ ? value.copy_.get() : value.original_;
    }

   private:
    snapshot* in_place_ = nullptr;
  };

 private:
  friend class tensor_memory;

  struct ownership {
    memory_block block;
    std::shared_ptr<void> external_owner;  // keeps memory alive that another library allocated
  };

  std::byte* original_ = nullptr;
  ownership ownership_;  // of the original, until the tensor moves on to its next snapshot
  memory_block copy_;
  std::atomic<bool> is_copy_ = false;
  std::atomic<int> readings_ = 0;  // of the original
};

// The memory of one tensor, and the snapshot of its present value.
class tensor_memory {
 public:
  explicit tensor_memory(index_t bytes);

  tensor_memory(std::byte* first, index_t bytes, std::shared_ptr<void> external_owner) : first_(first), bytes_(bytes) {
    current_->ownership_.external_owner = std::move(external_owner);
    current_->original_ = first;
  }

  ~tensor_memory();

  [[nodiscard]] std::byte* data() const { return first_; }

  // The present value, for an expression to hold.
  std::shared_ptr<snapshot> share();

  void before_write() {
    if (const unsharer action = before_write_.load(std::memory_order_acquire)) action(*this);
  }

  // As before_write, but the holds of the expression being assigned need no copy. count(s) is their number on s.
  void before_assignment(const auto& count) {
    if (before_write_.load(std::memory_order_acquire) == nullptr) return;
    std::unique_lock lock(mutex_);
    const long consumed = count(current_.get());
    lock.unlock();
    unshare(consumed);
  }

 private:
  using unsharer = void (*)(tensor_memory&);

  void unshare(long consumed);

  std::byte* first_ = nullptr;
  // Null unless the value may be shared. With a flag, a program that has only views would link a lock and an allocator.
  std::atomic<unsharer> before_write_ = nullptr;
  index_t bytes_;
  mutex mutex_;  // reading a tensor that is not const counts as a write, and threads may do so together
  std::shared_ptr<snapshot> current_ = std::make_shared<snapshot>();
};

}  // namespace weft::detail

#ifndef WEFT_SEPARATE_COMPILATION
#include <weft/runtime/detail/tensor_memory.ipp>
#endif
