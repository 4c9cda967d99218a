// Changes a thread's current GPU for a while. Almost any call of the runtime, cudaSetDevice and cudaFree included,
// makes a context of hundreds of megabytes on the current GPU, and that is GPU 0 for a thread that has chosen none. So
// every call is made under a guard, and the guard puts back the thread's context, or its lack of one.
#pragma once

#include <weft/detail/cuda/driver.hpp>

namespace weft::detail::cuda_backend {

// Null if the thread has chosen no GPU and used none.
inline CUcontext current_context() {
  const driver& api = driver::get();
  CUcontext context = nullptr;
  WEFT_DETAIL_CHECKED(api.cuCtxGetCurrent(&context));
  return context;
}

inline int current_device() {
  int device = 0;
  if (current_context() != nullptr) WEFT_DETAIL_CHECKED(cudaGetDevice(&device));
  return device;
}

// Returns what `leave_device` needs.
inline CUcontext enter_device(int device) {
  CUcontext before = current_context();
  if (before != nullptr && current_device() == device) return before;
  if (const cudaError_t status = cudaSetDevice(device); status != cudaSuccess) {
    clear_last_error();
    count_devices();  // throws the better message if there is no GPU
    check_status(status, "cudaSetDevice");
  }
  return before == nullptr && device == 0 ? current_context() : before;  // GPU 0 was current already
}

inline void leave_device(CUcontext before) noexcept {
  try {
    if (current_context() != before) static_cast<void>(driver::get().cuCtxSetCurrent(before));
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the process is exiting
  }
}

class device_scope {
 public:
  explicit device_scope(int device) : before_(enter_device(device)) {}
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope() { leave_device(before_); }

 private:
  CUcontext before_;
};

// For destructors. If the GPU is lost or `main` has ended, the end of the process frees all that is on it.
void clean_up(const auto& release) noexcept {
  if (process_is_exiting) return;
  try {
    release();
  } catch (const error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace weft::detail::cuda_backend
