// The GPUs' memory: one region of the host's, which is closed to the host's own code.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "internals.hpp"

namespace simulator {
namespace {

constexpr std::size_t capacity = std::size_t{2} << 30U;
constexpr std::size_t alignment = 256;  // also the least gap between allocations

struct allocation {
  std::size_t bytes;
  int device;
};

// By offset. Sessions may outlive any static object.
auto& allocations = *new std::map<std::size_t, allocation>;
std::size_t used_bytes = 0;

char* region() {
  static void* const first = mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (first == MAP_FAILED) stop("there is no address space for the GPUs' memory");
  return static_cast<char*>(first);
}

std::size_t padded(std::size_t bytes) { return (bytes + 2 * alignment - 1) / alignment * alignment; }

std::size_t first_gap(std::size_t bytes) {
  std::size_t offset = alignment;
  for (const auto& [start, block] : allocations) {
    if (offset + padded(bytes) <= start) break;
    offset = start + padded(block.bytes);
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
  const auto offset = reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(region());
  const auto after = allocations.upper_bound(offset);
  return offset >= capacity || after == allocations.begin() ? -1 : std::prev(after)->second.device;
}

void expose_device_memory(bool exposed) {
  if (mprotect(region(), used_bytes, exposed ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) stop("mprotect failed");
}

}  // namespace simulator

using namespace simulator;

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const std::lock_guard lock(api_mutex);
  int device = 0;
  if (const cudaError_t status = cudaGetDevice(&device); status != cudaSuccess) return status;
  if (should_fail() || bytes > std::min(settings.largest_allocation, capacity))
    return failure(cudaErrorMemoryAllocation);
  const std::size_t offset = first_gap(bytes);
  if (offset + padded(bytes) > capacity) return failure(cudaErrorMemoryAllocation);
  allocations[offset] = {bytes, device};
  used_bytes = std::max(used_bytes, offset + padded(bytes));
  *memory = region() + offset;
  ASAN_POISON_MEMORY_REGION(region() + offset - alignment, alignment + padded(bytes));
  ASAN_UNPOISON_MEMORY_REGION(*memory, bytes);
  expose_device_memory(true);
  fill_with_garbage(*memory, bytes);
  expose_device_memory(false);
  ++observed.allocations;
  ++live_objects;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const std::lock_guard lock(api_mutex);
  if (memory == nullptr) return cudaSuccess;
  finish_all_streams();
  const auto entry = allocations.find(static_cast<std::size_t>(static_cast<char*>(memory) - region()));
  if (entry == allocations.end()) stop("cudaFree was given what cudaMalloc did not return");
  ASAN_POISON_MEMORY_REGION(memory, entry->second.bytes);
  allocations.erase(entry);
  used_bytes = allocations.empty() ? 0 : allocations.rbegin()->first + padded(allocations.rbegin()->second.bytes);
  --live_objects;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const std::lock_guard lock(api_mutex);
  const int device = device_of(pointer);
  *attributes = {device < 0 ? cudaMemoryTypeUnregistered : cudaMemoryTypeDevice, device};
  return cudaSuccess;
}
