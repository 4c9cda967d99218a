// Large convolutions, and their gradients for the filter, by cuDNN. The gradient for the image is itself a convolution.
#pragma once

#include <cudnn.h>

#include <cstdint>
#include <weft/detail/cuda/convolution_shape.hpp>
#include <weft/detail/cuda/plan_cache.hpp>

namespace weft::detail::cuda_backend {

inline void check_status(cudnnStatus_t status, const char* call) {
  if (status != CUDNN_STATUS_SUCCESS) fail_call(call, cudnnGetErrorString(status));
}

// False if cuDNN cannot do what was asked. Any other failure throws.
inline bool is_supported(cudnnStatus_t status, const char* call) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  check_status(status, call);
  return true;
}

struct filter_arguments {
  batched_operand from;
  void* to;
  fast_divisor k;
  index_t count;
};

// cuDNN wants the output channel first.
template <class T> WEFT_DETAIL_KERNEL transpose_filter_kernel(WEFT_DETAIL_ARGUMENTS filter_arguments arguments) {
  for (index_t i = block_index() * block_size() + thread_in_block(); i < arguments.count;
       i += block_count() * block_size()) {
    index_t column = i;
    const index_t step = arguments.k.divmod(column);
    static_cast<T*>(arguments.to)[i] = static_cast<const T*>(
        arguments.from.data)[arguments.from.offset(k_axis, step) + arguments.from.offset(mn_axis, column)];
  }
}

struct dnn_problem {
  convolution_shape shape;
  index_t filters;
  bool for_filter;  // the gradient, and not the convolution
  cudnnDataType_t type;
  bool allows_tf32;

  [[nodiscard]] hash_t id() const {
    return hash({shape.id(), static_cast<hash_t>(filters), for_filter, static_cast<hash_t>(type), allows_tf32});
  }
};

class dnn_plan {
 public:
  WEFT_DETAIL_COLD dnn_plan(cudnnHandle_t handle, const dnn_problem& problem) : for_filter_(problem.for_filter) {
    describe(problem);
    int count = 0;
    if (for_filter_) {
      cudnnConvolutionBwdFilterAlgoPerf_t candidates[CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT];
      if (is_supported(cudnnGetConvolutionBackwardFilterAlgorithm_v7(
                           handle, image_.get(), result_.get(), operation_.get(), filter_.get(),
                           CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT, &count, candidates),
                       "cudnnGetConvolutionBackwardFilterAlgorithm_v7"))
        choose(candidates, count, problem);
    } else {
      cudnnConvolutionFwdAlgoPerf_t candidates[CUDNN_CONVOLUTION_FWD_ALGO_COUNT];
      if (is_supported(cudnnGetConvolutionForwardAlgorithm_v7(handle, image_.get(), filter_.get(), operation_.get(),
                                                              result_.get(), CUDNN_CONVOLUTION_FWD_ALGO_COUNT, &count,
                                                              candidates),
                       "cudnnGetConvolutionForwardAlgorithm_v7"))
        choose(candidates, count, problem);
    }
  }

  [[nodiscard]] bool has_algorithm() const { return algorithm_ != none; }

  // `other` is the filter, or the gradient of the result. Returns false if cuDNN declines after all.
  template <class T>
  bool run(cudnnHandle_t handle, const device& gpu, const void* image, const void* other, T* to) const {
    const T one = 1, zero = 0;
    WEFT_DETAIL_CHECKED(cudnnSetStream(handle, gpu.stream()));
    if (for_filter_) {
      return is_supported(
          cudnnConvolutionBackwardFilter(handle, &one, image_.get(), image, result_.get(), other, operation_.get(),
                                         static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), gpu.workspace(),
                                         device::workspace_bytes, &zero, filter_.get(), to),
          "cudnnConvolutionBackwardFilter");
    }
    return is_supported(cudnnConvolutionForward(handle, &one, image_.get(), image, filter_.get(), other,
                                                operation_.get(), static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_),
                                                gpu.workspace(), device::workspace_bytes, &zero, result_.get(), to),
                        "cudnnConvolutionForward");
  }

 private:
  static void destroy(cudnnTensorDescriptor_t descriptor) { cudnnDestroyTensorDescriptor(descriptor); }

  void describe(const dnn_problem& problem) {
    const convolution_shape& convolution = problem.shape;
    const auto as_int = [](index_t size) { return static_cast<int>(size); };
    WEFT_DETAIL_CHECKED(cudnnCreateTensorDescriptor(image_.receive()));
    WEFT_DETAIL_CHECKED(cudnnSetTensor4dDescriptorEx(
        image_.get(), problem.type, as_int(convolution.images), as_int(convolution.channels),
        as_int(convolution.height.pixels()), as_int(convolution.width.pixels()), as_int(convolution.image_pitch), 1,
        as_int(convolution.height.pitch), as_int(convolution.width.pitch)));
    WEFT_DETAIL_CHECKED(cudnnCreateTensorDescriptor(result_.receive()));
    WEFT_DETAIL_CHECKED(cudnnSetTensor4dDescriptor(
        result_.get(), CUDNN_TENSOR_NHWC, problem.type, as_int(convolution.images), as_int(problem.filters),
        as_int(convolution.height.results), as_int(convolution.width.results)));
    WEFT_DETAIL_CHECKED(cudnnCreateFilterDescriptor(filter_.receive()));
    WEFT_DETAIL_CHECKED(cudnnSetFilter4dDescriptor(filter_.get(), problem.type, CUDNN_TENSOR_NHWC,
                                                   as_int(problem.filters), as_int(convolution.channels),
                                                   as_int(convolution.height.taps), as_int(convolution.width.taps)));
    WEFT_DETAIL_CHECKED(cudnnCreateConvolutionDescriptor(operation_.receive()));
    WEFT_DETAIL_CHECKED(
        cudnnSetConvolution2dDescriptor(operation_.get(), 0, 0, as_int(convolution.height.stride),
                                        as_int(convolution.width.stride), as_int(convolution.height.dilation),
                                        as_int(convolution.width.dilation), CUDNN_CROSS_CORRELATION, problem.type));
    // The default lets float32 operands be rounded to TF32.
    WEFT_DETAIL_CHECKED(
        cudnnSetConvolutionMathType(operation_.get(), problem.allows_tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH));
  }

  // Winograd's method and the FFT turn infinities into NaN, and let pixels through taps of zero.
  static bool sums_directly(cudnnConvolutionFwdAlgo_t algorithm) {
    return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
           algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM ||
           algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM || algorithm == CUDNN_CONVOLUTION_FWD_ALGO_DIRECT;
  }
  static bool sums_directly(cudnnConvolutionBwdFilterAlgo_t algorithm) {
    return algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0 || algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1 ||
           algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3;
  }

  // The candidates come fastest first. One that converts would round to float16.
  template <class Candidate> void choose(const Candidate* candidates, int count, const dnn_problem& problem) {
    for (const Candidate* candidate = candidates; candidate != candidates + count; ++candidate) {
      if (candidate->status != CUDNN_STATUS_SUCCESS || !sums_directly(candidate->algo) ||
          candidate->determinism != CUDNN_DETERMINISTIC || candidate->memory > std::size_t{device::workspace_bytes} ||
          candidate->mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION)
        continue;
      if (problem.allows_tf32) WEFT_DETAIL_CHECKED(cudnnSetConvolutionMathType(operation_.get(), candidate->mathType));
      algorithm_ = candidate->algo;
      return;
    }
  }

  bool for_filter_;
  int algorithm_ = none;
  unique_handle<cudnnTensorDescriptor_t> image_{&destroy}, result_{&destroy};
  unique_handle<cudnnFilterDescriptor_t> filter_{
      [](cudnnFilterDescriptor_t descriptor) { cudnnDestroyFilterDescriptor(descriptor); }};
  unique_handle<cudnnConvolutionDescriptor_t> operation_{
      [](cudnnConvolutionDescriptor_t descriptor) { cudnnDestroyConvolutionDescriptor(descriptor); }};
};

class dnn final : public library {
 public:
  static constexpr slot index = dnn_slot;

  dnn() { WEFT_DETAIL_CHECKED(cudnnCreate(handle_.receive())); }

  // C, then the transposed filter.
  static index_t scratch_elements(const kernel::launch& launch) {
    const gemm_problem shape(launch);
    return filter_offset(shape) + min(shape.k * shape.n, max_filter_elements);
  }

  // Returns no data if the gemm is no convolution that the library can take.
  template <class In, class Out> static stored_result multiply([[maybe_unused]] device& gpu,
                                                               [[maybe_unused]] const gemm_operands& gemm,
                                                               [[maybe_unused]] Out* c, [[maybe_unused]] Out* scratch) {
    if constexpr (half_precision<In>) {
      return {};
    } else {
      return convolve(gpu, gemm, c, scratch);
    }
  }

  template <class T> static stored_result convolve(device& gpu, const gemm_operands& gemm, T* c, T* scratch) {
    const bool for_filter = gemm.a.stride(k_axis) != 1;
    const dnn_problem problem{.shape = convolution_shape(gemm.a.modes_of(for_filter ? mn_axis : k_axis),
                                                         gemm.a.modes_of(for_filter ? k_axis : mn_axis)),
                              .filters = gemm.n,
                              .for_filter = for_filter,
                              .type = sizeof(T) == 4 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE,
                              .allows_tf32 = gpu.options().products != product_precision::float32};
    if (gemm.batch != 1 || !problem.shape.is_valid || max(gemm.m, gemm.k) * gemm.n > INT32_MAX) return {};
    if (for_filter ? !is_row_major(gemm) || !is_aligned(gemm.b.data) : gemm.k * gemm.n > max_filter_elements) return {};
    if (!is_aligned(gemm.a.data)) return {};
    dnn& instance = gpu.use<dnn>();
    const dnn_plan& plan = instance.plans_.obtain(problem.id(), instance.handle_.get(), problem);
    if (!plan.has_algorithm()) return {};
    if (for_filter) {
      if (!plan.run(instance.handle_.get(), gpu, gemm.a.data, gemm.b.data, scratch)) return {};
      return {.data = scratch, .row_stride = 1, .column_stride = gemm.m};
    }
    filter_arguments filter{
        .from = gemm.b, .to = scratch + filter_offset(gemm), .k = fast_divisor::of(gemm.k), .count = gemm.k * gemm.n};
    gpu.launch_kernel(&transpose_filter_kernel<T>, launch_config::for_threads(filter.count), filter);
    T* const to = is_aligned(c) ? c : scratch;
    if (!plan.run(instance.handle_.get(), gpu, gemm.a.data, filter.to, to)) return {};
    return {.data = to, .row_stride = gemm.n};
  }

 private:
  static constexpr index_t max_filter_elements = index_t{1} << 23U;

  static index_t filter_offset(const gemm_problem& shape) { return round_up<index_t>(shape.results(), 64); }
  static bool is_aligned(const void* data) { return reinterpret_cast<std::uintptr_t>(data) % 16 == 0; }

  static bool is_row_major(const gemm_operands& gemm) {
    return gemm.b.counts[mn_axis] <= 1 && gemm.b.counts[k_axis] == 1 && (gemm.n == 1 || gemm.b.stride(mn_axis) == 1) &&
           gemm.b.stride(k_axis) == gemm.n;
  }

  unique_handle<cudnnHandle_t> handle_{[](cudnnHandle_t handle) { cudnnDestroy(handle); }};
  plan_cache<dnn_plan> plans_;
};

}  // namespace weft::detail::cuda_backend
