// The GPUs' memory: a region of the host's for each, which is closed to the host's own code and to the other GPUs.
#include <cuda.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "internals.hpp"

namespace simulator {
namespace {

constexpr std::size_t capacity = std::size_t{2} << 30U;
constexpr std::size_t alignment = 256;  // also the least gap between allocations

struct gpu_memory {
  std::map<std::size_t, std::size_t> allocations;  // the bytes, by offset
  std::size_t used_bytes = 0;
  int exposures = 0;
  char* const region =
      static_cast<char*>(mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));

  void protect(int access) const {
    if (mprotect(region, used_bytes, access) != 0) stop("mprotect failed");
  }
};

gpu_memory& memory_of(int device) {
  static auto* const all = new gpu_memory[max_devices];  // sessions may outlive any static object
  if (all[device].region == MAP_FAILED) stop("there is no address space for the GPUs' memory");
  return all[device];
}

std::size_t padded(std::size_t bytes) { return (bytes + 2 * alignment - 1) / alignment * alignment; }

std::size_t first_gap(const gpu_memory& gpu, std::size_t bytes) {
  std::size_t offset = alignment;
  for (const auto& [start, length] : gpu.allocations) {
    if (offset + padded(bytes) <= start) break;
    offset = start + padded(length);
  }
  return offset;
}

}  // namespace

void fill_with_garbage(void* first, std::size_t bytes) {
  auto* const to = static_cast<char*>(first);
  std::size_t done = std::min(bytes, sizeof garbage_word);
  std::memcpy(to, garbage_word, done);
  for (; done < bytes; done *= 2) std::memcpy(to + done, to, std::min(done, bytes - done));
}

int device_of(const void* pointer) {
  for (int device = 0; device < max_devices; ++device) {
    const gpu_memory& gpu = memory_of(device);
    const auto offset = reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(gpu.region);
    if (offset < capacity && gpu.allocations.upper_bound(offset) != gpu.allocations.begin()) return device;
  }
  return -1;
}

bool is_allocated(int device, const void* first, std::size_t bytes) {
  if (device_of(first) != device) return false;
  const gpu_memory& gpu = memory_of(device);
  const auto offset = static_cast<std::size_t>(static_cast<const char*>(first) - gpu.region);
  const auto& [start, length] = *std::prev(gpu.allocations.upper_bound(offset));
  return offset + bytes <= start + length;
}

exposed_memory::exposed_memory(int device) : device_(device) {
  if (device_ >= 0 && memory_of(device_).exposures++ == 0) memory_of(device_).protect(PROT_READ | PROT_WRITE);
}

exposed_memory::~exposed_memory() {
  if (device_ >= 0 && --memory_of(device_).exposures == 0) memory_of(device_).protect(PROT_NONE);
}

}  // namespace simulator

using namespace simulator;

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const std::lock_guard lock(api_mutex);
  int device = 0;
  if (const cudaError_t status = cudaGetDevice(&device); status != cudaSuccess) return status;
  gpu_memory& gpu = memory_of(current_device());
  if (should_fail() || bytes > std::min(settings.largest_allocation, capacity))
    return failure(cudaErrorMemoryAllocation);
  const std::size_t offset = first_gap(gpu, bytes);
  if (offset + padded(bytes) > capacity) return failure(cudaErrorMemoryAllocation);
  gpu.allocations[offset] = bytes;
  gpu.used_bytes = std::max(gpu.used_bytes, offset + padded(bytes));
  *memory = gpu.region + offset;
  ASAN_POISON_MEMORY_REGION(gpu.region + offset - alignment, alignment + padded(bytes));
  ASAN_UNPOISON_MEMORY_REGION(*memory, bytes);
  const exposed_memory exposed(device);
  fill_with_garbage(*memory, bytes);
  ++observed.allocations;
  ++live_objects;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const std::lock_guard lock(api_mutex);
  current_device();
  if (memory == nullptr) return cudaSuccess;
  const int device = device_of(memory);
  if (device < 0) stop("cudaFree was given the host's memory");
  finish_all_streams(device);
  gpu_memory& gpu = memory_of(device);
  const auto entry = gpu.allocations.find(static_cast<std::size_t>(static_cast<char*>(memory) - gpu.region));
  if (entry == gpu.allocations.end()) stop("cudaFree was given what cudaMalloc did not return");
  ASAN_POISON_MEMORY_REGION(memory, entry->second);
  gpu.allocations.erase(entry);
  gpu.used_bytes =
      gpu.allocations.empty() ? 0 : gpu.allocations.rbegin()->first + padded(gpu.allocations.rbegin()->second);
  --live_objects;
  return cudaSuccess;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers, CUdeviceptr pointer) {
  const std::lock_guard lock(api_mutex);
  require_main_running();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes addresses as integers
  const int device = device_of(reinterpret_cast<const void*>(pointer));
  for (unsigned i = 0; i < count; ++i) {
    int answer = 0;
    if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE && device >= 0) answer = CU_MEMORYTYPE_DEVICE;
    if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) answer = device;
    std::memcpy(answers[i], &answer, sizeof answer);
  }
  return CUDA_SUCCESS;
}
