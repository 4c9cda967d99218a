// Turns the status of a CUDA call into weft::error.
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

}  // namespace weft::detail::cuda_backend
