// Convolution and its gradient for the filter, as cuDNN's manual defines them.
#include <cudnn.h>

#include <algorithm>
#include <array>
#include <vector>

#include "internals.hpp"
#include "rounding.hpp"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

// The axes are always named in the order n, c, h, w.
struct cudnnTensorStruct {
  cudnnDataType_t type;
  std::array<long, 4> sizes, strides;

  [[nodiscard]] long offset(long n, long c, long h, long w) const {
    return n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3];
  }
};

struct cudnnFilterStruct : cudnnTensorStruct {};

struct cudnnConvolutionStruct {
  std::array<long, 2> pads, strides, dilations;
  cudnnConvolutionMode_t mode;
  cudnnDataType_t compute_type;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

using namespace simulator;

namespace {

cudnnStatus_t status_of(bool succeeded) { return succeeded ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_INTERNAL_ERROR; }

struct convolution {
  cudnnTensorStruct x, w, y;
  cudnnConvolutionStruct operation;

  [[nodiscard]] bool is_consistent() const {
    for (int axis = 0; axis < 2; ++axis) {
      const long window = (w.sizes[2 + axis] - 1) * operation.dilations[axis] + 1;
      if (y.sizes[2 + axis] != 1 + (x.sizes[2 + axis] + 2 * operation.pads[axis] - window) / operation.strides[axis])
        return false;
    }
    return x.sizes[0] == y.sizes[0] && x.sizes[1] == w.sizes[1] && y.sizes[1] == w.sizes[0] && x.type == w.type &&
           x.type == y.type && x.type == operation.compute_type;
  }

  // The image's coordinate for a result's and a tap's.
  [[nodiscard]] long pixel(int axis, long result, long tap) const {
    const long step = operation.mode == CUDNN_CONVOLUTION ? w.sizes[2 + axis] - 1 - tap : tap;
    return result * operation.strides[axis] - operation.pads[axis] + step * operation.dilations[axis];
  }

  // Calls visit with the three offsets of each term.
  void for_each_term(auto visit) const {
    for (long output = 0; output < y.sizes[0] * y.sizes[2] * y.sizes[3]; ++output) {
      const long n = output / (y.sizes[2] * y.sizes[3]), p = output / y.sizes[3] % y.sizes[2], q = output % y.sizes[3];
      for (long tap = 0; tap < w.sizes[2] * w.sizes[3]; ++tap) {
        const long r = tap / w.sizes[3], s = tap % w.sizes[3], row = pixel(0, p, r), column = pixel(1, q, s);
        if (row < 0 || row >= x.sizes[2] || column < 0 || column >= x.sizes[3]) continue;
        for (long k = 0; k < w.sizes[0]; ++k) {
          for (long c = 0; c < w.sizes[1]; ++c)
            visit(x.offset(n, c, row, column), w.offset(k, c, r, s), y.offset(n, k, p, q));
        }
      }
    }
  }

  // The result has no gaps. It is the filter's gradient if `other` is the gradient of y.
  template <class T> [[nodiscard]] std::function<void()> work(const void* alpha, const void* image, const void* other,
                                                              const void* beta, void* result, bool for_filter) const {
    return [=, *this, alpha_value = *static_cast<const T*>(alpha), beta_value = *static_cast<const T*>(beta)] {
      const int bits = sizeof(T) == 4 && operation.math != CUDNN_FMA_MATH ? tensor_float32_bits : exact;
      const cudnnTensorStruct& output = for_filter ? w : y;
      std::vector<double> sums(output.sizes[0] * output.strides[0]);
      for_each_term([&](long in_x, long in_w, long in_y) {
        sums[for_filter ? in_w : in_y] += rounded(static_cast<const T*>(image)[in_x], bits) *
                                          rounded(static_cast<const T*>(other)[for_filter ? in_y : in_w], bits);
      });
      T* to = static_cast<T*>(result);
      for (const double sum : sums)
        *to = static_cast<T>(alpha_value * sum + (beta_value == 0 ? 0 : beta_value * *to)), ++to;
    };
  }
};

// Only the last candidate is fit for weft. For both operations, 4 and 5 use a transform, and 0, 1 and 3 sum directly.
constexpr int offered[] = {0, 0, 3, 3, 4, 5, 1};
constexpr int fit_algorithm = 1;

template <class Algorithm> cudnnStatus_t list_candidates(const convolution& problem, int requested, int* returned,
                                                         algorithm_perf<Algorithm>* candidates) {
  if (!problem.is_consistent()) return CUDNN_STATUS_BAD_PARAM;
  if (settings.libraries_decline) return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
  *returned = std::min(requested, int{std::size(offered)});
  for (int i = 0; i < *returned; ++i) {
    candidates[i] = {.algo = static_cast<Algorithm>(offered[i]),
                     .status = i == 0 ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS,
                     .memory = i == 1 ? std::size_t{1} << 40U : 0,
                     .determinism = i == 2 ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC,
                     .mathType = i == 3 ? CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION : CUDNN_DEFAULT_MATH};
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t start(cudnnHandle_t handle, const convolution& problem, int algorithm, const void* alpha,
                    const void* image, const void* other, const void* beta, void* result, bool for_filter) {
  const std::lock_guard lock(api_mutex);
  if (!problem.is_consistent() || algorithm != fit_algorithm) return CUDNN_STATUS_BAD_PARAM;
  for (const void* data : {image, other, static_cast<const void*>(result)}) {
    if (device_of(data) != current_device() || reinterpret_cast<std::uintptr_t>(data) % 16 != 0)
      return CUDNN_STATUS_BAD_PARAM;
  }
  ++(for_filter ? observed.filter_gradients : observed.convolutions);
  const auto work = problem.x.type == CUDNN_DATA_FLOAT ? &convolution::work<float> : &convolution::work<double>;
  return status_of(enqueue(handle->stream, (problem.*work)(alpha, image, other, beta, result, for_filter)) ==
                   cudaSuccess);
}

}  // namespace

const char* cudnnGetErrorString(cudnnStatus_t status) {
  return status == CUDNN_STATUS_BAD_PARAM ? "CUDNN_STATUS_BAD_PARAM" : "CUDNN_STATUS_INTERNAL_ERROR";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return status_of(make_object(handle)); }
cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* descriptor) {
  return status_of(make_object(descriptor));
}
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* descriptor) {
  return status_of(make_object(descriptor));
}
cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* descriptor) {
  return status_of(make_object(descriptor));
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy_object(handle), CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t descriptor) {
  return destroy_object(descriptor), CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t descriptor) {
  return destroy_object(descriptor), CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t descriptor) {
  return destroy_object(descriptor), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return handle->stream = stream, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t descriptor, cudnnDataType_t type, int n, int c,
                                           int h, int w, int n_stride, int c_stride, int h_stride, int w_stride) {
  if (std::min({n, c, h, w, n_stride, c_stride, h_stride, w_stride}) <= 0) return CUDNN_STATUS_BAD_PARAM;
  *descriptor = {type, {n, c, h, w}, {n_stride, c_stride, h_stride, w_stride}};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t descriptor, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c, int h, int w) {
  if (format == CUDNN_TENSOR_NCHW)
    return cudnnSetTensor4dDescriptorEx(descriptor, type, n, c, h, w, c * h * w, h * w, w, 1);
  return cudnnSetTensor4dDescriptorEx(descriptor, type, n, c, h, w, h * w * c, 1, w * c, c);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t descriptor, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return cudnnSetTensor4dDescriptor(descriptor, format, type, k, c, h, w);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t descriptor, int pad_h, int pad_w,
                                              int stride_h, int stride_w, int dilation_h, int dilation_w,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t compute_type) {
  if (std::min(pad_h, pad_w) < 0 || std::min({stride_h, stride_w, dilation_h, dilation_w}) <= 0)
    return CUDNN_STATUS_BAD_PARAM;
  *descriptor = {.pads = {pad_h, pad_w},
                 .strides = {stride_h, stride_w},
                 .dilations = {dilation_h, dilation_w},
                 .mode = mode,
                 .compute_type = compute_type};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t descriptor, cudnnMathType_t math) {
  return descriptor->math = math, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t, cudnnTensorDescriptor_t x,
                                                     cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t operation,
                                                     cudnnTensorDescriptor_t y, int requested, int* returned,
                                                     cudnnConvolutionFwdAlgoPerf_t* candidates) {
  return list_candidates({*x, *w, *y, *operation}, requested, returned, candidates);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t, cudnnTensorDescriptor_t x,
                                                            cudnnTensorDescriptor_t dy,
                                                            cudnnConvolutionDescriptor_t operation,
                                                            cudnnFilterDescriptor_t dw, int requested, int* returned,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* candidates) {
  return list_candidates({*x, *dw, *dy, *operation}, requested, returned, candidates);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x_layout,
                                      const void* x, cudnnFilterDescriptor_t w_layout, const void* w,
                                      cudnnConvolutionDescriptor_t operation, cudnnConvolutionFwdAlgo_t algorithm,
                                      void*, std::size_t, const void* beta, cudnnTensorDescriptor_t y_layout, void* y) {
  return start(handle, {*x_layout, *w_layout, *y_layout, *operation}, algorithm, alpha, x, w, beta, y, false);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x_layout,
                                             const void* x, cudnnTensorDescriptor_t dy_layout, const void* dy,
                                             cudnnConvolutionDescriptor_t operation,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void*, std::size_t,
                                             const void* beta, cudnnFilterDescriptor_t dw_layout, void* dw) {
  return start(handle, {*x_layout, *dw_layout, *dy_layout, *operation}, algorithm, alpha, x, dy, beta, dw, true);
}
