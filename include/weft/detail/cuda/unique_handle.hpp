// Owns one of CUDA's or its libraries' objects, and destroys it on the GPU where it was made.
#pragma once

#include <weft/detail/cuda/current_device.hpp>

namespace weft::detail::cuda_backend {

template <class Handle> class unique_handle {
 public:
  using destroyer = void (*)(Handle);

  explicit unique_handle(destroyer destroy) : destroy_(destroy) {}
  unique_handle(const unique_handle&) = delete;
  unique_handle& operator=(const unique_handle&) = delete;
  ~unique_handle() { reset(); }

  [[nodiscard]] Handle get() const { return handle_; }

  // The out-parameter for the call that creates the object.
  Handle* receive() {
    reset();
    device_ = current_device();
    return &handle_;
  }

  void reset() { reset(destroy_); }

  // With another function than the usual one.
  void reset(destroyer destroy) {
    if (handle_ == nullptr) return;
    clean_up([&] {
      const device_scope on(device_);
      destroy(handle_);
    });
    handle_ = nullptr;
  }

 private:
  Handle handle_ = nullptr;
  destroyer destroy_;
  int device_ = 0;
};

}  // namespace weft::detail::cuda_backend
