// Finding a GPU, and memory on it.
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
  forget_failure();
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary)
    fail("cuda", "there is no NVIDIA driver, or it is older than this program's CUDA toolkit");
  if (status == cudaSuccess || status == cudaErrorNoDevice) fail("cuda", "there is no NVIDIA GPU");
  refuse_call("cudaGetDeviceCount", cudaGetErrorString(status));
}

// Makes a GPU the calling thread's current one. Returns the one that was.
inline int switch_to(int device) {
  int before = 0;
  WEFT_DETAIL_CHECKED(cudaGetDevice(&before));
  if (before != device) WEFT_DETAIL_CHECKED(cudaSetDevice(device));
  return before;
}

// On the current GPU.
inline memory_block allocate(index_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, static_cast<std::size_t>(max<index_t>(bytes, 1)));
  if (status != cudaSuccess) {
    forget_failure();
    count_devices();
    if (status != cudaErrorMemoryAllocation) refuse_call("cudaMalloc", cudaGetErrorString(status));
    fail("allocate", "the GPU has no memory for " + std::to_string(bytes) + " bytes");
  }
  return {static_cast<std::byte*>(memory), release_memory{[](std::byte* own) { tolerate(cudaFree(own)); }}};
}

}  // namespace weft::detail::cuda_backend
