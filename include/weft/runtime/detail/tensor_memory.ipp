// The members of tensor_memory that can be compiled separately.
#pragma once

#include <cstring>
#include <weft/detail/support/back_off.hpp>
#include <weft/runtime/detail/tensor_memory.hpp>

namespace weft::detail {

WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE tensor_memory::tensor_memory(index_t bytes) : bytes_(bytes) {
  current_->ownership_.block = allocate(bytes);
  first_ = current_->original_ = current_->ownership_.block.get();
}

WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE tensor_memory::~tensor_memory() {}

WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE std::shared_ptr<snapshot> tensor_memory::share() {
  const std::lock_guard lock(mutex_);
  before_write_.store([](tensor_memory& memory) { memory.unshare(0); }, std::memory_order_relaxed);
  return current_;
}

WEFT_DETAIL_NOINLINE WEFT_DETAIL_SEPARABLE void tensor_memory::unshare(long consumed) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<snapshot> old = current_;
  constexpr long holds_here = 2;  // `current_` and `old`
  if (old.use_count() > consumed + holds_here) {
    memory_block copy = allocate(bytes_);
    std::memcpy(copy.get(), first_, static_cast<std::size_t>(bytes_));
    current_ = std::make_shared<snapshot>();
    current_->original_ = first_;
    current_->ownership_ = std::move(old->ownership_);
    old->copy_ = std::move(copy);
    old->is_copy_ = true;
  }
  for (int waited = 0; old->readings_ != 0;) back_off(waited);
  before_write_.store(nullptr, std::memory_order_release);
}

}  // namespace weft::detail
