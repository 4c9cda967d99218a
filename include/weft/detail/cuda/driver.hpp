// Finds the GPUs, and the few functions of the driver that weft needs. They tell what the runtime would tell only after
// making a context on GPU 0.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <weft/detail/cuda/process_exit.hpp>
#include <weft/detail/cuda/status.hpp>

namespace weft::detail::cuda_backend {

inline void check_status(CUresult status, const char* call) {
  if (status != CUDA_SUCCESS) fail_call(call, ("error " + std::to_string(status) + " of the driver").c_str());
}

inline void require_not_exiting() {
  if (process_is_exiting) fail("cuda", "a GPU cannot be used after main has ended");
}

// Throws unless there is at least one.
WEFT_DETAIL_COLD inline int count_devices() {
  require_not_exiting();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  clear_last_error();
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary)
    fail("cuda", "there is no NVIDIA driver, or it is older than this program's CUDA toolkit");
  if (status == cudaSuccess || status == cudaErrorNoDevice) fail("cuda", "there is no NVIDIA GPU");
  fail_call("cudaGetDeviceCount", cudaGetErrorString(status));
}

// They come through the runtime, since a program that linked the driver could not start without one.
class driver {
 public:
  decltype(&::cuCtxGetCurrent) cuCtxGetCurrent = nullptr;
  decltype(&::cuCtxSetCurrent) cuCtxSetCurrent = nullptr;
  decltype(&::cuPointerGetAttributes) cuPointerGetAttributes = nullptr;

  static const driver& get() {
    require_not_exiting();
    static const driver found;
    return found;
  }

 private:
  WEFT_DETAIL_COLD driver() {
    count_devices();
    find("cuCtxGetCurrent", cuCtxGetCurrent);
    find("cuCtxSetCurrent", cuCtxSetCurrent);
    find("cuPointerGetAttributes", cuPointerGetAttributes);
    add_exit_handler();  // in case another thread than the main one ends the process
  }

  template <class Function> static void find(const char* name, Function*& function) {
    void* address = nullptr;
#if CUDART_VERSION >= 12050
    constexpr unsigned signatures_of_version = 12'000;
    WEFT_DETAIL_CHECKED(cudaGetDriverEntryPointByVersion(name, &address, signatures_of_version, cudaEnableDefault));
#else
    WEFT_DETAIL_CHECKED(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
    if (address == nullptr) fail("cuda", std::string("the NVIDIA driver has no ") + name);
    function = reinterpret_cast<Function*>(address);
  }
};

enum class memory_kind : std::uint8_t {
  pageable,  // the host's ordinary memory
  device,
  shared,  // pinned or managed, which any GPU can reach
};

struct memory_location {
  memory_kind kind;
  int device;  // on which it was allocated, unless it is pageable
};

inline memory_location location_of(const void* pointer) {
  unsigned type = 0, is_managed = 0;
  int device = 0;
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* answers[] = {&type, &is_managed, &device};
  const driver& api = driver::get();
  WEFT_DETAIL_CHECKED(api.cuPointerGetAttributes(3, asked, answers, reinterpret_cast<std::uintptr_t>(pointer)));
  if (type == 0) return {memory_kind::pageable, 0};
  return {type == CU_MEMORYTYPE_DEVICE && is_managed == 0 ? memory_kind::device : memory_kind::shared, device};
}

}  // namespace weft::detail::cuda_backend
