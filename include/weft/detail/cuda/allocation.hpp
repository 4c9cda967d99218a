// Allocates a GPU's memory, and checks where a caller's memory lies.
#pragma once

#include <string>
#include <weft/core/detail/extent.hpp>
#include <weft/detail/cuda/current_device.hpp>
#include <weft/detail/support/constexpr_vector.hpp>
#include <weft/detail/support/memory_block.hpp>

namespace weft::detail::cuda_backend {

inline void free_memory(std::byte* memory) {
  clean_up([&] {
    const device_scope on(location_of(memory).device);
    ignore_status(cudaFree(memory));
  });
}

// On the current GPU.
inline memory_block allocate(index_t bytes) {
  const device_scope on(current_device());
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, static_cast<std::size_t>(max<index_t>(bytes, 1)));
  if (status != cudaSuccess) {
    clear_last_error();
    count_devices();  // throws the better message if there is no GPU
    if (status != cudaErrorMemoryAllocation) fail_call("cudaMalloc", cudaGetErrorString(status));
    fail("allocate", "the GPU has no memory for " + std::to_string(bytes) + " bytes");
  }
  return {static_cast<std::byte*>(memory), release_memory{&free_memory}};
}

// During a run. A kernel that touched another GPU's memory would leave CUDA unusable for the rest of the process.
// `placeholder` is null for a destination.
inline void require_on_sessions_device(const void* first, const char* placeholder) {
  const memory_location location = location_of(first);
  const int device = current_device();
  if (location.kind != memory_kind::device || location.device == device) return;
  fail("run", (placeholder != nullptr ? "the feed of \"" + std::string(placeholder) + '"' : "the destination") +
                  " is on GPU " + std::to_string(location.device) + ", but the session is on GPU " +
                  std::to_string(device) + "; call cudaSetDevice(" + std::to_string(device) +
                  ") before you make a device_tensor");
}

}  // namespace weft::detail::cuda_backend
