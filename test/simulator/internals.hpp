// What the parts of the simulator need from each other.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <mutex>
#include <simulator.hpp>
#include <string>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(first, bytes) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(first, bytes) static_cast<void>(0)
#endif

namespace simulator {

// Fills memory that nobody has written. As a float it is NaN, and as an offset far out of range.
inline constexpr unsigned char garbage_word[4] = {0xA5, 0xA5, 0xE5, 0x7F};
void fill_with_garbage(void* first, std::size_t bytes);

// For a use of CUDA that would be undefined, or hang, on a GPU.
[[noreturn]] void stop(const std::string& cause);

// Held during every call, so one kernel runs at a time.
inline std::recursive_mutex api_mutex;

// Whether this is the call that the test wants to fail.
inline bool should_fail() {
  if (settings.calls_before_failure < 0) return false;
  return settings.calls_before_failure-- == 0;
}

cudaError_t failure(cudaError_t error);
int current_device();

// The work runs when something waits for the stream, and no sooner.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
void finish_all_streams();

// The GPU that the memory belongs to, or -1 for the host.
int device_of(const void* pointer);
// While no work runs, the host cannot touch the memory of a GPU.
void expose_device_memory(bool exposed);

void run_grid(const std::function<void()>& thread, unsigned blocks, unsigned threads, std::size_t shared_bytes);
inline constexpr std::size_t max_shared_bytes = 48 * 1024;

// Returns whether it was created.
template <class Object> bool make_object(Object** created, Object value = {}) {
  const std::lock_guard lock(api_mutex);
  if (should_fail()) return false;
  *created = new Object(std::move(value));
  ++live_objects;
  return true;
}

template <class Object> void destroy_object(Object* object) {
  const std::lock_guard lock(api_mutex);
  delete object;
  --live_objects;
}

}  // namespace simulator
