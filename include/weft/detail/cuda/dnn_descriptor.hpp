// The one kind of object in cuDNN's graph API: a descriptor, whose attributes are set, then finalized, and then read.
#pragma once

#include <cudnn_graph.h>

#include <cstdint>
#include <string>
#include <weft/detail/cuda/current_device.hpp>

namespace weft::detail::cuda_backend {

inline void check_status(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  char reason[256] = {};
  cudnnGetLastErrorString(reason, sizeof reason);
  std::string cause = cudnnGetErrorString(status);
  if (reason[0] != '\0') cause += std::string(": ") + reason;
  fail_call(call, cause.c_str());
}

// False if cuDNN cannot do what was asked. Any other failure throws.
inline bool is_supported(cudnnStatus_t status, const char* call) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  check_status(status, call);
  return true;
}

// It lives on the host, and needs no GPU.
class dnn_descriptor {
 public:
  using attribute = cudnnBackendAttributeName_t;

  explicit dnn_descriptor(cudnnBackendDescriptorType_t kind) {
    WEFT_DETAIL_CHECKED(cudnnBackendCreateDescriptor(kind, &handle_));
  }

  dnn_descriptor(const dnn_descriptor&) = delete;
  dnn_descriptor& operator=(const dnn_descriptor&) = delete;
  ~dnn_descriptor() {
    clean_up([&] { cudnnBackendDestroyDescriptor(handle_); });
  }

  [[nodiscard]] cudnnBackendDescriptor_t get() const { return handle_; }

  // cuDNN copies the values.
  void set(attribute name, cudnnBackendAttributeType_t type, std::int64_t count, const void* values) {
    WEFT_DETAIL_CHECKED(cudnnBackendSetAttribute(get(), name, type, count, values));
  }

  template <class T> void set(attribute name, cudnnBackendAttributeType_t type, T value) {
    set(name, type, 1, static_cast<const void*>(&value));
  }

  void set(attribute name, std::int64_t value) { set(name, CUDNN_TYPE_INT64, value); }
  void set(attribute name, const dnn_descriptor& part) { set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get()); }

  [[nodiscard]] cudnnStatus_t try_finalize() { return cudnnBackendFinalize(get()); }
  void finalize() { check_status(try_finalize(), "cudnnBackendFinalize"); }

  // Returns how many values were written, or with no room how many there may be. A descriptor is written into one
  // that the caller has made.
  std::int64_t read(attribute name, cudnnBackendAttributeType_t type, std::int64_t room, void* values) const {
    std::int64_t count = 0;
    return is_supported(cudnnBackendGetAttribute(get(), name, type, room, &count, values), "cudnnBackendGetAttribute")
               ? count
               : 0;
  }

 private:
  cudnnBackendDescriptor_t handle_ = nullptr;
};

}  // namespace weft::detail::cuda_backend
