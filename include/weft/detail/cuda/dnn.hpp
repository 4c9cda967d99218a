// Large convolutions, and their gradients for the filter, by cuDNN. The gradient for the image is itself a convolution
// or a plain gemm.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>
#include <weft/detail/cuda/dnn_plan.hpp>
#include <weft/detail/cuda/operand_copy.hpp>
#include <weft/detail/cuda/plan_cache.hpp>

namespace weft::detail::cuda_backend {

// The memory that plans ask for. Most fit in the device's own.
class dnn_workspace {
 public:
  // Null if the GPU has not so much. CUDA graphs hold the addresses of the smaller blocks, so those stay; powers of two
  // keep their sum below the largest.
  std::byte* at_least(const device& gpu, index_t bytes) {
    if (bytes <= device::workspace_bytes) return gpu.workspace();
    if (bytes <= bytes_ || grow_to(static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(bytes)))) ||
        grow_to(bytes))
      return blocks_.back().get();
    return nullptr;
  }

 private:
  WEFT_DETAIL_COLD bool grow_to(index_t bytes) {
    try {
      blocks_.push_back(allocate(bytes));
    } catch (const error&) {
      return false;
    }
    bytes_ = bytes;
    return true;
  }

  std::vector<memory_block> blocks_;
  index_t bytes_ = 0;  // of the last
};

// A gemm's A or B as cuDNN reads it: in place, or from a copy in the workspace that has no gaps and the type Out.
template <class In, class Out> class dnn_operand {
 public:
  // With all that lies between the pixels, so that a copy has the same strides.
  static dnn_operand image(const gemm_operands& gemm, const convolution_shape& shape) {
    batched_operand line{};
    line.data = gemm.a.data;
    line.counts[k_axis] = 1;
    line.modes[0] = {.length = fast_divisor::of(shape.span()), .stride = 1};
    return {line, k_axis, shape.span(), 1, 1};
  }

  // [groups, n, k]
  static dnn_operand filter(const gemm_operands& gemm) { return {gemm.b, k_axis, gemm.k, gemm.n, gemm.batch}; }

  // [k, groups, n]
  static dnn_operand result_gradient(const gemm_operands& gemm) {
    batched_operand swapped = gemm.b;
    std::swap(swapped.firsts[k_axis], swapped.firsts[batch_axis]);
    std::swap(swapped.counts[k_axis], swapped.counts[batch_axis]);
    return {swapped, mn_axis, gemm.n, gemm.batch, gemm.k};
  }

  [[nodiscard]] index_t copy_bytes() const {
    return is_in_place_ ? 0 : round_up<index_t>(inner_length_ * lines_ * batches_ * index_t{sizeof(Out)}, 256);
  }

  // Null stands for the copy, which is as well aligned as anything.
  [[nodiscard]] const void* in_place() const { return is_in_place_ ? from_.data : nullptr; }

  const void* prepare(device& gpu, std::byte* room) const {
    if (is_in_place_) return from_.data;
    launch_copy<In>(gpu, from_, inner_, inner_length_, lines_, batches_, reinterpret_cast<Out*>(room));
    return room;
  }

 private:
  dnn_operand(const batched_operand& from, matrix_axis inner, index_t inner_length, index_t lines, index_t batches)
      : from_(from), inner_(inner), inner_length_(inner_length), lines_(lines), batches_(batches) {
    index_t elements = 1;
    for (const matrix_axis axis : {inner, inner == k_axis ? mn_axis : k_axis, batch_axis}) {
      for (const axis_mode& mode : from.modes_of(axis)) {
        is_in_place_ = is_in_place_ && mode.stride == elements;
        elements *= mode.length.value;
      }
    }
    is_in_place_ = is_in_place_ && elements == inner_length * lines * batches;
  }

  batched_operand from_;
  matrix_axis inner_;
  index_t inner_length_, lines_, batches_;
  bool is_in_place_ = std::same_as<In, Out>;
};

class dnn final : public library {
 public:
  static constexpr slot index = dnn_slot;

  WEFT_DETAIL_COLD dnn() {
    WEFT_DETAIL_CHECKED(cudnnCreate(handle_.receive()));
    target_.handle = handle_.get();
#if CUDNN_VERSION >= 91100
    if (cudnnGetVersion() < 91100) return;
    target_.properties = owned<dnn_descriptor>(new dnn_descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR));
    target_.properties->set(CUDNN_ATTR_DEVICEPROP_DEVICE_ID, CUDNN_TYPE_INT32, current_device());
    target_.properties->finalize();
#endif
  }

  static index_t scratch_elements(const kernel::launch& launch) { return gemm_problem(launch).results(); }

  // Returns no data if the gemm is no convolution that the library can take.
  template <class In, class Out>
  static stored_result multiply(device& gpu, const gemm_operands& gemm, Out* c, Out* scratch) {
    const convolution_shape shape = convolution_shape::of(gemm.a);
    if (!shape.is_valid || shape.groups != gemm.batch || max(gemm.m, gemm.k) * gemm.batch * gemm.n > INT32_MAX)
      return {};
    // PyTorch lists an engine of the earlier versions as faulty for volumes.
    if (shape.rank == 3 && cudnnGetVersion() < 91500) return {};
    // The filter's gradient is [groups, n, m], and the result [m, groups, n].
    stored_result stored{.data = scratch, .row_stride = gemm.batch * gemm.n, .batch_stride = gemm.n};
    if (shape.for_filter) {
      stored = {.data = scratch, .row_stride = 1, .column_stride = gemm.m, .batch_stride = gemm.m * gemm.n};
    } else if (shape.groups == 1 && alignment_of(c) == max_alignment) {
      stored.data = c;
    }
    return gpu.use<dnn>().convolve<In, Out>(gpu, gemm, shape, stored.data) ? stored : stored_result{};
  }

 private:
  static constexpr index_t max_alignment = 16;  // no engine gains from more

  static index_t alignment_of(const void* data) {
    const index_t bits = static_cast<index_t>(reinterpret_cast<std::uintptr_t>(data) % max_alignment) | max_alignment;
    return bits & -bits;
  }

  template <class T> static constexpr cudnnDataType_t type_of() {
    constexpr cudnnDataType_t of_half = std::same_as<T, float16> ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
    return half_precision<T> ? of_half : (std::same_as<T, float> ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE);
  }

  template <class In, class Out>
  bool convolve(device& gpu, const gemm_operands& gemm, const convolution_shape& shape, void* c) {
    using operand = dnn_operand<In, Out>;
    const operand a = operand::image(gemm, shape);
    const operand b = shape.for_filter ? operand::result_gradient(gemm) : operand::filter(gemm);
    const dnn_tensor b_tensor = shape.for_filter ? result_tensor : filter_tensor;
    const dnn_tensor c_tensor = shape.for_filter ? filter_tensor : result_tensor;
    const index_t copies_bytes = a.copy_bytes() + b.copy_bytes();

    // Tensor cores round float32 to TF32, which holds every half float that was widened.
    const bool allows_tensor_cores = !std::same_as<In, float> || gpu.options().products != product_precision::float32;
    dnn_problem problem{shape, gemm.batch * gemm.n, type_of<Out>(), allows_tensor_cores, {}};
    problem.alignments[image_tensor] = alignment_of(a.in_place());
    problem.alignments[b_tensor] = alignment_of(b.in_place());
    problem.alignments[c_tensor] = alignment_of(c);

    bool has_launched = false;
    const auto launch = [&](const dnn_plan& plan) -> cudnnStatus_t {
      std::byte* const memory = workspace_.at_least(gpu, copies_bytes + plan.workspace_bytes());
      if (memory == nullptr) return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
      const void* tensors[dnn_tensors]{};
      tensors[image_tensor] = a.prepare(gpu, memory);
      tensors[b_tensor] = b.prepare(gpu, memory + a.copy_bytes());
      tensors[c_tensor] = c;
      WEFT_DETAIL_CHECKED(cudnnSetStream(handle_.get(), gpu.stream()));
      has_launched = true;
      return plan.launch(handle_.get(), tensors, memory + copies_bytes);
    };
    // A new plan has been launched by its constructor.
    const dnn_plan& plan =
        plans_.obtain(mix(problem.id(), static_cast<hash_t>(copies_bytes)), target_, problem, launch);
    if (plan.has_engine() && !has_launched) check_status(launch(plan), "cudnnBackendExecute");
    return plan.has_engine();
  }

  unique_handle<cudnnHandle_t> handle_{[](cudnnHandle_t handle) { cudnnDestroy(handle); }};
  dnn_target target_;
  plan_cache<dnn_plan> plans_;
  dnn_workspace workspace_;
};

}  // namespace weft::detail::cuda_backend
