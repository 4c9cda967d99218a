// Turns the status of a CUDA call into weft::error, and owns CUDA's handles.
#pragma once

#include <cuda_runtime.h>

#include <string>
#include <weft/core/error.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::cuda_backend {

[[noreturn]] WEFT_DETAIL_COLD inline void fail_call(const char* call, const char* cause) {
  const std::string text = call;
  fail("cuda", text.substr(0, text.find('(')) + " failed: " + cause);
}

// CUDA also records a failure for the next caller of cudaGetLastError, which may be the user's code.
inline void clear_last_error() { static_cast<void>(cudaGetLastError()); }

inline void check_status(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  clear_last_error();
  fail_call(call, cudaGetErrorString(status));
}

// For destructors, which cannot throw.
inline void ignore_status(cudaError_t status) {
  if (status != cudaSuccess) clear_last_error();
}

#define WEFT_DETAIL_CHECKED(call) ::weft::detail::cuda_backend::check_status(call, #call)

// Owns one of CUDA's or its libraries' objects.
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
    return &handle_;
  }

  void reset() {
    if (handle_ != nullptr) destroy_(handle_);
    handle_ = nullptr;
  }

 private:
  Handle handle_ = nullptr;
  destroyer destroy_;
};

}  // namespace weft::detail::cuda_backend
