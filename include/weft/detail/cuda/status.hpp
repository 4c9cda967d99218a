// Turns the status of a CUDA call into weft::error.
#pragma once

#include <cuda_runtime.h>

#include <string>
#include <weft/core/error.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::cuda_backend {

[[noreturn]] WEFT_DETAIL_COLD inline void refuse_call(const char* call, const char* cause) {
  const std::string text = call;
  fail("cuda", text.substr(0, text.find('(')) + " failed: " + cause);
}

// CUDA also keeps a failure for the next caller of cudaGetLastError, who had no part in it.
inline void forget_failure() { static_cast<void>(cudaGetLastError()); }

inline void require(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  forget_failure();
  refuse_call(call, cudaGetErrorString(status));
}

// For destructors, which have nobody to tell.
inline void tolerate(cudaError_t status) {
  if (status != cudaSuccess) forget_failure();
}

#define WEFT_DETAIL_CHECKED(call) ::weft::detail::cuda_backend::require(call, #call)

// Owns one of CUDA's or its libraries' objects.
template <class Handle> class held {
 public:
  using destroyer = void (*)(Handle);

  explicit held(destroyer destroy) : destroy_(destroy) {}
  held(const held&) = delete;
  held& operator=(const held&) = delete;
  ~held() { reset(); }

  [[nodiscard]] Handle get() const { return handle_; }

  // For the call that makes the object.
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
