// Each host thread's current GPU and last error.
#include <utility>

#include "internals.hpp"

namespace simulator {
namespace {

thread_local int chosen_device = 0;
thread_local cudaError_t last_error = cudaSuccess;

cudaError_t driver_status() {
  if (!settings.has_driver) return failure(cudaErrorInsufficientDriver);
  return settings.devices == 0 ? failure(cudaErrorNoDevice) : cudaSuccess;
}

}  // namespace

cudaError_t failure(cudaError_t error) { return last_error = error; }
int current_device() { return chosen_device; }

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
  *device = chosen_device;
  return driver_status();
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= settings.devices) return failure(cudaErrorInvalidDevice);
  chosen_device = device;
  return driver_status();
}
