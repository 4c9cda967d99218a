// A convolution, or its gradient for the filter, as an operation graph of cuDNN.
#pragma once

#include <cstdint>
#include <weft/detail/cuda/convolution_shape.hpp>
#include <weft/detail/cuda/dnn_descriptor.hpp>

namespace weft::detail::cuda_backend {

// The filter is [filters, taps..., channels] and the result [images, results..., filters], both without gaps. For the
// gradient, cuDNN reads the result's and writes the filter's. Each tensor's number is its id in the graph.
enum dnn_tensor : std::uint8_t { image_tensor, filter_tensor, result_tensor, dnn_tensors };

struct dnn_problem {
  convolution_shape shape;
  index_t filters;       // of all groups
  cudnnDataType_t type;  // of all three tensors: no precompiled engine mixes types
  bool allows_tensor_cores;
  index_t alignments[dnn_tensors];  // bytes

  [[nodiscard]] hash_t id() const {
    hash_t digest = hash({shape.id(), static_cast<hash_t>(filters), static_cast<hash_t>(type), allows_tensor_cores});
    for (const index_t alignment : alignments) digest = mix(digest, static_cast<hash_t>(alignment));
    return digest;
  }
};

// What tells cuDNN which GPU a plan is for: a descriptor of its properties, or else a handle. Libraries before 9.11
// need the handle, and later headers deprecate the names of its two attributes.
struct dnn_target {
  static constexpr auto graph_handle = static_cast<dnn_descriptor::attribute>(800);
  static constexpr auto plan_handle = static_cast<dnn_descriptor::attribute>(400);

  cudnnHandle_t handle = nullptr;
  owned<dnn_descriptor> properties{};
};

class dnn_graph {
 public:
  WEFT_DETAIL_COLD dnn_graph(const dnn_target& target, const dnn_problem& problem)
      : operation_(problem.shape.for_filter ? CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR
                                            : CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR) {
    describe_tensors(problem);
    describe_convolution(problem);
    describe_operation(problem);
    if (!is_supported(operation_.try_finalize(), "cudnnBackendFinalize")) return;
    graph_.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation_);
    if (!target.properties) graph_.set(dnn_target::graph_handle, CUDNN_TYPE_HANDLE, target.handle);
    is_supported_ = is_supported(graph_.try_finalize(), "cudnnBackendFinalize");
  }

  // Null if cuDNN declines it.
  [[nodiscard]] const dnn_descriptor* descriptor() const { return is_supported_ ? &graph_ : nullptr; }

  static std::int64_t id_of(dnn_tensor tensor) { return tensor + 1; }

 private:
  static constexpr int max_rank = convolution_shape::max_rank;

  // Whatever their strides, cuDNN lists the axes as [images or filters, channels, spatial...], the width last.
  struct layout {
    std::int64_t lengths[2 + max_rank], strides[2 + max_rank];

    void put_channels_last(int rank) {
      strides[1] = 1;
      std::int64_t inner = lengths[1];
      for (int axis = rank + 1; axis > 1; inner *= lengths[axis--]) strides[axis] = inner;
      strides[0] = inner;
    }
  };

  // cuDNN infers the number of groups from the channels of the image and of the filter.
  void describe_tensors(const dnn_problem& problem) {
    const convolution_shape& shape = problem.shape;
    layout image{.lengths = {shape.images, shape.groups * shape.channels}, .strides = {shape.image_pitch, 1}};
    layout filter{.lengths = {problem.filters, shape.channels}, .strides = {}};
    layout result{.lengths = {shape.images, problem.filters}, .strides = {}};
    for (int i = 0; i < shape.rank; ++i) {
      const convolution_shape::axis& side = shape.axes[shape.rank - 1 - i];
      image.lengths[2 + i] = side.pixels();
      image.strides[2 + i] = side.pitch;
      filter.lengths[2 + i] = side.taps;
      result.lengths[2 + i] = side.results;
    }
    filter.put_channels_last(shape.rank);
    result.put_channels_last(shape.rank);
    describe(image_, image_tensor, image, problem);
    describe(filter_, filter_tensor, filter, problem);
    describe(result_, result_tensor, result, problem);
  }

  static void describe(dnn_descriptor& tensor, dnn_tensor which, const layout& axes, const dnn_problem& problem) {
    tensor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, problem.type);
    tensor.set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 2 + problem.shape.rank, axes.lengths);
    tensor.set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 2 + problem.shape.rank, axes.strides);
    tensor.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id_of(which));
    tensor.set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, problem.alignments[which]);
    tensor.finalize();
  }

  void describe_convolution(const dnn_problem& problem) {
    const int rank = problem.shape.rank;
    std::int64_t strides[max_rank]{}, dilations[max_rank]{};
    const std::int64_t paddings[max_rank]{};
    for (int i = 0; i < rank; ++i) {
      strides[i] = problem.shape.axes[rank - 1 - i].stride;
      dilations[i] = problem.shape.axes[rank - 1 - i].dilation;
    }
    const cudnnDataType_t sum_type = problem.type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
    convolution_.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, sum_type);
    convolution_.set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION);
    convolution_.set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, rank);
    convolution_.set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, rank, paddings);
    convolution_.set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, rank, paddings);
    convolution_.set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, rank, dilations);
    convolution_.set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, rank, strides);
    convolution_.finalize();
  }

  void describe_operation(const dnn_problem& problem) {
    const auto set_factor = [&](dnn_descriptor::attribute name, double value) {
      if (problem.type == CUDNN_DATA_DOUBLE) return operation_.set(name, CUDNN_TYPE_DOUBLE, value);
      operation_.set(name, CUDNN_TYPE_FLOAT, static_cast<float>(value));
    };
    if (problem.shape.for_filter) {
      operation_.set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, image_);
      operation_.set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, filter_);
      operation_.set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, result_);
      operation_.set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, convolution_);
      set_factor(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, 1);
      set_factor(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, 0);
    } else {
      operation_.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, image_);
      operation_.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, filter_);
      operation_.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, result_);
      operation_.set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, convolution_);
      set_factor(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1);
      set_factor(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0);
    }
  }

  // Each outlasts those that are made from it.
  dnn_descriptor image_{CUDNN_BACKEND_TENSOR_DESCRIPTOR}, filter_{CUDNN_BACKEND_TENSOR_DESCRIPTOR},
      result_{CUDNN_BACKEND_TENSOR_DESCRIPTOR}, convolution_{CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR};
  dnn_descriptor operation_, graph_{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  bool is_supported_ = false;
};

}  // namespace weft::detail::cuda_backend
