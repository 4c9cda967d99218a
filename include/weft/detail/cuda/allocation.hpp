// Finds a GPU, and allocates memory on it.
#pragma once

#include <string>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/cuda/status.hpp>
#include <weft/detail/support/constexpr_vector.hpp>
#include <weft/detail/support/memory_block.hpp>

namespace weft::detail::cuda_backend {

// Throws unless there is at least one.
WEFT_DETAIL_COLD inline int count_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  clear_last_error();
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary)
    fail("cuda", "there is no NVIDIA driver, or it is older than this program's CUDA toolkit");
  if (status == cudaSuccess || status == cudaErrorNoDevice) fail("cuda", "there is no NVIDIA GPU");
  fail_call("cudaGetDeviceCount", cudaGetErrorString(status));
}

// Makes a GPU the calling thread's current one, and returns the previous one.
inline int make_current(int device) {
  int previous = 0;
  WEFT_DETAIL_CHECKED(cudaGetDevice(&previous));
  if (previous != device) WEFT_DETAIL_CHECKED(cudaSetDevice(device));
  return previous;
}

// On the current GPU.
inline memory_block allocate(index_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, static_cast<std::size_t>(max<index_t>(bytes, 1)));
  if (status != cudaSuccess) {
    clear_last_error();
    count_devices();  // throws the better message if there is no GPU
    if (status != cudaErrorMemoryAllocation) fail_call("cudaMalloc", cudaGetErrorString(status));
    fail("allocate", "the GPU has no memory for " + std::to_string(bytes) + " bytes");
  }
  return {static_cast<std::byte*>(memory), release_memory{[](std::byte* block) { ignore_status(cudaFree(block)); }}};
}

}  // namespace weft::detail::cuda_backend
