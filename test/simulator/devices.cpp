// Each host thread's context and last error, and the end of `main`.
#include <cuda.h>

#include <atomic>
#include <string_view>
#include <utility>

#include "internals.hpp"

struct CUctx_st {
  int device;
};

namespace simulator {
namespace {

CUctx_st contexts[max_devices] = {{0}, {1}};
thread_local CUcontext bound_context = nullptr;
thread_local cudaError_t last_error = cudaSuccess;

std::atomic<bool> main_has_ended = false;

// The main thread's own objects are destroyed before any static one.
[[maybe_unused]] const bool notices_end_of_main = [] {
  struct at_thread_end {
    ~at_thread_end() { main_has_ended = true; }
  };
  thread_local const at_thread_end last;
  return true;
}();

cudaError_t driver_status() {
  require_main_running();
  if (!settings.has_driver) return failure(cudaErrorInsufficientDriver);
  return settings.devices == 0 ? failure(cudaErrorNoDevice) : cudaSuccess;
}

}  // namespace

cudaError_t failure(cudaError_t error) { return last_error = error; }

void require_main_running() {
  if (main_has_ended) stop("CUDA was called after main had ended");
}

int current_device() {
  require_main_running();
  if (bound_context == nullptr) bound_context = contexts;
  const std::lock_guard lock(api_mutex);
  observed.contexts.insert(bound_context->device);
  return bound_context->device;
}

}  // namespace simulator

using namespace simulator;

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorStreamCaptureUnsupported:
      return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated:
      return "operation failed due to a previous error during capture";
    default:
      return "unknown error";
  }
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = settings.has_driver ? settings.devices : 0;
  return driver_status();
}

cudaError_t cudaGetDevice(int* device) {
  *device = bound_context != nullptr ? bound_context->device : 0;
  return driver_status();
}

cudaError_t cudaSetDevice(int device) {
  if (const cudaError_t status = driver_status(); status != cudaSuccess) return status;
  if (device < 0 || device >= settings.devices) return failure(cudaErrorInvalidDevice);
  bound_context = contexts + device;
  // A kernel that hangs holds the lock, and must not keep another thread from aborting it.
  if (const std::unique_lock lock(api_mutex, std::try_to_lock); lock) current_device();
  return cudaSuccess;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  require_main_running();
  *context = bound_context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  require_main_running();
  bound_context = context;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version, unsigned long long) {
  if (version > CUDART_VERSION) return failure(cudaErrorInvalidValue);
  const std::string_view wanted = name;
  *function = nullptr;
  if (wanted == "cuCtxGetCurrent") *function = reinterpret_cast<void*>(&cuCtxGetCurrent);
  if (wanted == "cuCtxSetCurrent") *function = reinterpret_cast<void*>(&cuCtxSetCurrent);
  if (wanted == "cuPointerGetAttributes") *function = reinterpret_cast<void*>(&cuPointerGetAttributes);
  return driver_status();
}
