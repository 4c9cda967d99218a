// What the parts of the simulator need from each other.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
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

inline constexpr int max_devices = 2;
// Like almost any call of CUDA's, it makes a context there, and is undefined once `main` has ended.
int current_device();
void require_main_running();

// The work runs when something waits for the stream, and no sooner.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
void finish_all_streams(int device);

// The GPU that the memory belongs to, or -1 for the host.
int device_of(const void* pointer);
// Whether they lie within one allocation of that GPU.
bool is_allocated(int device, const void* first, std::size_t bytes);

// A GPU's memory can be touched only while one of these exists for it: by its own work, or by a copy.
class exposed_memory {
 public:
  explicit exposed_memory(int device);  // or -1, for none
  exposed_memory(const exposed_memory&) = delete;
  exposed_memory& operator=(const exposed_memory&) = delete;
  ~exposed_memory();

 private:
  int device_;
};

void run_grid(const std::function<void()>& thread, unsigned blocks, unsigned threads, std::size_t shared_bytes);
inline constexpr std::size_t max_shared_bytes = 48 * 1024;

// What is left at the end of the process is no leak. Tests count `live_objects` instead.
inline auto& all_objects = *new std::set<const void*>;

// Returns whether it was created.
template <class Object> bool make_object(Object** created, Object value = {}) {
  const std::lock_guard lock(api_mutex);
  current_device();
  if (should_fail()) return false;
  *created = new Object(std::move(value));
  all_objects.insert(*created);
  ++live_objects;
  return true;
}

template <class Object> void destroy_object(Object* object) {
  const std::lock_guard lock(api_mutex);
  current_device();
  all_objects.erase(object);
  delete object;
  --live_objects;
}

}  // namespace simulator
