// Large convolutions, and their gradients for the filter, by cuDNN. The gradient for the image is a convolution.
#pragma once

#include <cudnn.h>

#include <cstdint>
#include <weft/detail/cuda/convolution_shape.hpp>
#include <weft/detail/cuda/plan_cache.hpp>

namespace weft::detail::cuda_backend {

inline void require(cudnnStatus_t status, const char* call) {
  if (status != CUDNN_STATUS_SUCCESS) refuse_call(call, cudnnGetErrorString(status));
}

// False if cuDNN cannot do what was asked. Any other failure throws.
inline bool is_supported(cudnnStatus_t status, const char* call) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  require(status, call);
  return true;
}

struct filter_arguments {
  matrices from;
  void* to;
  divisor depth;
  index_t count;
};

// cuDNN wants the output channel first.
template <class T> WEFT_DETAIL_KERNEL transpose_filter(WEFT_DETAIL_ARGUMENTS filter_arguments given) {
  for (index_t i = block_number() * thread_count() + thread_number(); i < given.count;
       i += block_count() * thread_count()) {
    index_t column = i;
    const index_t step = given.depth.split(column);
    static_cast<T*>(given.to)[i] =
        static_cast<const T*>(given.from.data)[given.from.offset(depth, step) + given.from.offset(across, column)];
  }
}

struct dnn_problem {
  convolution_shape shape;
  index_t filters;
  bool for_filter;  // the gradient, and not the convolution
  cudnnDataType_t type;
  bool rounds;  // may use TF32

  [[nodiscard]] hash_t id() const {
    return hash({shape.id(), static_cast<hash_t>(filters), for_filter, static_cast<hash_t>(type), rounds});
  }
};

class dnn_plan {
 public:
  WEFT_DETAIL_COLD dnn_plan(cudnnHandle_t handle, const dnn_problem& problem) : for_filter_(problem.for_filter) {
    describe(problem);
    int count = 0;
    if (for_filter_) {
      cudnnConvolutionBwdFilterAlgoPerf_t offers[CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT];
      if (is_supported(cudnnGetConvolutionBackwardFilterAlgorithm_v7(
                           handle, image_.get(), result_.get(), operation_.get(), filter_.get(),
                           CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT, &count, offers),
                       "cudnnGetConvolutionBackwardFilterAlgorithm_v7"))
        choose(offers, count, problem);
    } else {
      cudnnConvolutionFwdAlgoPerf_t offers[CUDNN_CONVOLUTION_FWD_ALGO_COUNT];
      if (is_supported(
              cudnnGetConvolutionForwardAlgorithm_v7(handle, image_.get(), filter_.get(), operation_.get(),
                                                     result_.get(), CUDNN_CONVOLUTION_FWD_ALGO_COUNT, &count, offers),
              "cudnnGetConvolutionForwardAlgorithm_v7"))
        choose(offers, count, problem);
    }
  }

  [[nodiscard]] bool has_algorithm() const { return algorithm_ != none; }

  // `other` is the filter, or the gradient of the result. Returns false if cuDNN declines after all.
  template <class T>
  bool run(cudnnHandle_t handle, const device& own, const void* image, const void* other, T* to) const {
    const T one = 1, zero = 0;
    WEFT_DETAIL_CHECKED(cudnnSetStream(handle, own.stream()));
    if (for_filter_) {
      return is_supported(
          cudnnConvolutionBackwardFilter(handle, &one, image_.get(), image, result_.get(), other, operation_.get(),
                                         static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), own.workspace(),
                                         device::workspace_bytes, &zero, filter_.get(), to),
          "cudnnConvolutionBackwardFilter");
    }
    return is_supported(cudnnConvolutionForward(handle, &one, image_.get(), image, filter_.get(), other,
                                                operation_.get(), static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_),
                                                own.workspace(), device::workspace_bytes, &zero, result_.get(), to),
                        "cudnnConvolutionForward");
  }

 private:
  static void destroy(cudnnTensorDescriptor_t own) { cudnnDestroyTensorDescriptor(own); }

  void describe(const dnn_problem& problem) {
    const convolution_shape& s = problem.shape;
    const auto small = [](index_t size) { return static_cast<int>(size); };
    WEFT_DETAIL_CHECKED(cudnnCreateTensorDescriptor(image_.receive()));
    WEFT_DETAIL_CHECKED(cudnnSetTensor4dDescriptorEx(
        image_.get(), problem.type, small(s.images), small(s.channels), small(s.height.pixels()),
        small(s.width.pixels()), small(s.image_pitch), 1, small(s.height.pitch), small(s.width.pitch)));
    WEFT_DETAIL_CHECKED(cudnnCreateTensorDescriptor(result_.receive()));
    WEFT_DETAIL_CHECKED(cudnnSetTensor4dDescriptor(result_.get(), CUDNN_TENSOR_NHWC, problem.type, small(s.images),
                                                   small(problem.filters), small(s.height.results),
                                                   small(s.width.results)));
    WEFT_DETAIL_CHECKED(cudnnCreateFilterDescriptor(filter_.receive()));
    WEFT_DETAIL_CHECKED(cudnnSetFilter4dDescriptor(filter_.get(), problem.type, CUDNN_TENSOR_NHWC,
                                                   small(problem.filters), small(s.channels), small(s.height.taps),
                                                   small(s.width.taps)));
    WEFT_DETAIL_CHECKED(cudnnCreateConvolutionDescriptor(operation_.receive()));
    WEFT_DETAIL_CHECKED(cudnnSetConvolution2dDescriptor(
        operation_.get(), 0, 0, small(s.height.stride), small(s.width.stride), small(s.height.dilation),
        small(s.width.dilation), CUDNN_CROSS_CORRELATION, problem.type));
    // The default lets float32 operands be rounded to TF32.
    WEFT_DETAIL_CHECKED(
        cudnnSetConvolutionMathType(operation_.get(), problem.rounds ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH));
  }

  // Winograd's method and the FFT turn infinities into NaN, and let pixels through taps of zero.
  static bool sums_directly(cudnnConvolutionFwdAlgo_t algorithm) {
    return algorithm <= CUDNN_CONVOLUTION_FWD_ALGO_DIRECT;
  }
  static bool sums_directly(cudnnConvolutionBwdFilterAlgo_t algorithm) {
    return algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0 || algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1 ||
           algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3;
  }

  // The offers come fastest first. One that converts would round to float16.
  template <class Offer> void choose(const Offer* offers, int count, const dnn_problem& problem) {
    for (const Offer* offer = offers; offer != offers + count; ++offer) {
      if (offer->status != CUDNN_STATUS_SUCCESS || !sums_directly(offer->algo) ||
          offer->determinism != CUDNN_DETERMINISTIC || offer->memory > std::size_t{device::workspace_bytes} ||
          offer->mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION)
        continue;
      if (problem.rounds) WEFT_DETAIL_CHECKED(cudnnSetConvolutionMathType(operation_.get(), offer->mathType));
      algorithm_ = offer->algo;
      return;
    }
  }

  bool for_filter_;
  int algorithm_ = none;
  held<cudnnTensorDescriptor_t> image_{&destroy}, result_{&destroy};
  held<cudnnFilterDescriptor_t> filter_{[](cudnnFilterDescriptor_t own) { cudnnDestroyFilterDescriptor(own); }};
  held<cudnnConvolutionDescriptor_t> operation_{
      [](cudnnConvolutionDescriptor_t own) { cudnnDestroyConvolutionDescriptor(own); }};
};

class dnn final : public library {
 public:
  static constexpr int number = 1;

  dnn() { WEFT_DETAIL_CHECKED(cudnnCreate(handle_.receive())); }

  // The sums, then the filter.
  static index_t scratch_elements(const launch& l) {
    const product_shape shape(l);
    return filter_offset(shape) + min(shape.depth * shape.columns, most_filter_elements);
  }

  // Returns no data if the product is no convolution that the library can take.
  template <class T> static stored_sums multiply(device& own, const product_operands& o, T* sums, T* scratch) {
    const bool for_filter = o.a.stride(depth) != 1;
    const dnn_problem problem{{o.a.modes_of(for_filter ? across : depth), o.a.modes_of(for_filter ? depth : across)},
                              o.columns,
                              for_filter,
                              sizeof(T) == 4 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE,
                              own.options().products != product_precision::float32};
    if (o.batches != 1 || !problem.shape.found || max(o.rows, o.depth) * o.columns > INT32_MAX) return {};
    if (for_filter ? !is_row_major(o) || !is_aligned(o.b.data) : o.depth * o.columns > most_filter_elements) return {};
    if (!is_aligned(o.a.data)) return {};
    dnn& self = own.use<dnn>();
    const dnn_plan& plan = self.plans_.obtain(problem.id(), self.handle_.get(), problem);
    if (!plan.has_algorithm()) return {};
    if (for_filter)
      return plan.run(self.handle_.get(), own, o.a.data, o.b.data, scratch) ? stored_sums{scratch, 1, o.rows}
                                                                            : stored_sums{};
    filter_arguments filter{o.b, scratch + filter_offset(o), divisor::of(o.depth), o.depth * o.columns};
    own.start(&transpose_filter<T>, grid::for_threads(filter.count), filter);
    T* const to = is_aligned(sums) ? sums : scratch;
    return plan.run(self.handle_.get(), own, o.a.data, filter.to, to) ? stored_sums{to, o.columns} : stored_sums{};
  }

 private:
  static constexpr index_t most_filter_elements = index_t{1} << 23U;

  static index_t filter_offset(const product_shape& shape) { return round_up<index_t>(shape.results(), 64); }
  static bool is_aligned(const void* data) { return reinterpret_cast<std::uintptr_t>(data) % 16 == 0; }

  static bool is_row_major(const product_operands& o) {
    return o.b.counts[across] <= 1 && o.b.counts[depth] == 1 && (o.columns == 1 || o.b.stride(across) == 1) &&
           o.b.stride(depth) == o.columns;
  }

  held<cudnnHandle_t> handle_{[](cudnnHandle_t own) { cudnnDestroy(own); }};
  plan_cache<dnn_plan> plans_;
};

}  // namespace weft::detail::cuda_backend
