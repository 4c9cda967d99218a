// Large gemms by cuBLASLt. Its matrices are column-major, so it computes the transpose of C as B' A': its first operand
// is weft's B, and its second weft's A.
#pragma once

#include <cublasLt.h>

#include <cstdint>
#include <initializer_list>
#include <weft/detail/cuda/gemm_operands.hpp>
#include <weft/detail/cuda/plan_cache.hpp>

namespace weft::detail::cuda_backend {

inline void check_status(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) fail_call(call, cublasLtGetStatusString(status));
}

// A batch of column-major matrices.
struct blas_matrices {
  index_t rows = 0, columns = 0;  // as they are stored
  index_t ld = 0;                 // 0 if the operand has no such form
  index_t batch_stride = 0;
  bool transposed = false;
  index_t alignment = 0;  // bytes

  blas_matrices() = default;

  // `first` is the axis of the operand's rows after the transpose, if there is one.
  blas_matrices(const batched_operand& operand, matrix_axis first, index_t first_length, matrix_axis second,
                index_t second_length) {
    if (operand.counts[first] > 1 || operand.counts[second] > 1) return;
    transposed = first_length != 1 && operand.stride(first) != 1;
    rows = transposed ? second_length : first_length;
    columns = transposed ? first_length : second_length;
    if (transposed && second_length != 1 && operand.stride(second) != 1) return;
    const index_t stride = columns == 1 ? rows : operand.stride(transposed ? first : second);
    if (stride >= rows && stride <= INT32_MAX && columns <= INT32_MAX) ld = stride;
  }

  [[nodiscard]] hash_t id() const {
    hash_t digest = transposed ? 1 : 0;
    for (const index_t field : {rows, columns, ld, batch_stride, alignment})
      digest = mix(digest, static_cast<hash_t>(field));
    return digest;
  }
};

// One strided batched call takes the matrices that are evenly spaced in both operands. Attention's heads need a call
// for each sentence.
struct blas_problem {
  static constexpr index_t max_calls = 64, max_batches = 65'535;

  blas_matrices first, second, result;
  index_t batches = 1, calls = 1;
  cudaDataType_t type;
  cublasComputeType_t compute_type;

  blas_problem(const gemm_operands& gemm, const void* c, index_t element_size, product_precision precision)
      : first(gemm.b, mn_axis, gemm.n, k_axis, gemm.k),
        second(gemm.a, k_axis, gemm.k, mn_axis, gemm.m),
        batches(gemm.batch),
        type(element_size == 4 ? CUDA_R_32F : CUDA_R_64F),
        compute_type(compute_type_for(element_size, precision)) {
    result.rows = result.ld = gemm.n;
    result.columns = gemm.m;
    result.batch_stride = gemm.m * gemm.n;
    for (const batched_operand* operand : {&gemm.a, &gemm.b}) {
      if (operand->counts[batch_axis] > 0) batches = min(batches, operand->modes_of(batch_axis)[0].length.value);
    }
    calls = gemm.batch / batches;
    for (const batched_operand* operand : {&gemm.a, &gemm.b}) {
      const bool even =
          operand->counts[batch_axis] == 0 || operand->modes_of(batch_axis)[0].length.value % batches == 0;
      if (!even || operand->stride(batch_axis) < 0 || batches > max_batches) calls = max_calls + 1;
    }
    first.batch_stride = gemm.b.stride(batch_axis);
    second.batch_stride = gemm.a.stride(batch_axis);
    first.alignment = alignment_of(gemm.b.data, gemm.b.modes_of(batch_axis), first.ld, element_size);
    second.alignment = alignment_of(gemm.a.data, gemm.a.modes_of(batch_axis), second.ld, element_size);
    result.alignment = alignment_of(c, {}, result.ld, element_size);
  }

  [[nodiscard]] bool is_possible() const { return first.ld > 0 && second.ld > 0 && calls <= max_calls; }

  [[nodiscard]] hash_t id() const {
    return hash(
        {first.id(), second.id(), result.id(), static_cast<hash_t>(batches), static_cast<hash_t>(compute_type)});
  }

  static index_t offset(const batched_operand& operand, index_t number) {
    index_t sum = 0;
    for (const axis_mode& mode : operand.modes_of(batch_axis)) {
      sum += number % mode.length.value * mode.stride;
      number /= mode.length.value;
    }
    return sum;
  }

 private:
  static cublasComputeType_t compute_type_for(index_t element_size, product_precision precision) {
    if (element_size == 8) return CUBLAS_COMPUTE_64F;
    if (precision == product_precision::float32) return CUBLAS_COMPUTE_32F;
    return precision == product_precision::bfloat16 ? CUBLAS_COMPUTE_32F_FAST_16BF : CUBLAS_COMPUTE_32F_FAST_TF32;
  }

  // Of every column in every batch. No algorithm gains from more than 16 bytes, and fewer kinds of problem keep a
  // result from depending on where its operands lie.
  static index_t alignment_of(const void* data, list_view<axis_mode> batch_modes, index_t ld, index_t element_size) {
    auto bits = static_cast<index_t>(reinterpret_cast<std::uintptr_t>(data) % 16) | ld * element_size | 16;
    for (const axis_mode& mode : batch_modes) bits |= mode.stride * element_size;
    return bits & -bits;
  }
};

class blas_plan {
 public:
  WEFT_DETAIL_COLD blas_plan(cublasLtHandle_t handle, const blas_problem& problem) {
    WEFT_DETAIL_CHECKED(cublasLtMatmulDescCreate(operation_.receive(), problem.compute_type, problem.type));
    transpose(CUBLASLT_MATMUL_DESC_TRANSA, problem.first);
    transpose(CUBLASLT_MATMUL_DESC_TRANSB, problem.second);
    describe(first_, problem.first, problem);
    describe(second_, problem.second, problem);
    describe(result_, problem.result, problem);
    choose(handle, problem);
  }

  [[nodiscard]] bool has_algorithm() const { return algorithm_count_ > 0; }

  template <class T>
  void run(cublasLtHandle_t handle, const device& gpu, const T* first, const T* second, T* result) const {
    const T one = 1, zero = 0;
    WEFT_DETAIL_CHECKED(cublasLtMatmul(handle, operation_.get(), &one, first, first_.get(), second, second_.get(),
                                       &zero, result, result_.get(), result, result_.get(), &chosen_.algo,
                                       gpu.workspace(), device::workspace_bytes, gpu.stream()));
  }

 private:
  using layout = unique_handle<cublasLtMatrixLayout_t>;

  static void destroy(cublasLtMatrixLayout_t descriptor) { cublasLtMatrixLayoutDestroy(descriptor); }

  void transpose(cublasLtMatmulDescAttributes_t which, const blas_matrices& operand) {
    const std::int32_t value = operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    WEFT_DETAIL_CHECKED(cublasLtMatmulDescSetAttribute(operation_.get(), which, &value, sizeof value));
  }

  static void describe(layout& descriptor, const blas_matrices& operand, const blas_problem& problem) {
    WEFT_DETAIL_CHECKED(cublasLtMatrixLayoutCreate(descriptor.receive(), problem.type,
                                                   static_cast<std::uint64_t>(operand.rows),
                                                   static_cast<std::uint64_t>(operand.columns), operand.ld));
    if (problem.batches == 1) return;
    const auto count = static_cast<std::int32_t>(problem.batches);
    const std::int64_t stride = operand.batch_stride;
    WEFT_DETAIL_CHECKED(
        cublasLtMatrixLayoutSetAttribute(descriptor.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count));
    WEFT_DETAIL_CHECKED(cublasLtMatrixLayoutSetAttribute(descriptor.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                         &stride, sizeof stride));
  }

  void choose(cublasLtHandle_t handle, const blas_problem& problem) {
    unique_handle<cublasLtMatmulPreference_t> preference(
        [](cublasLtMatmulPreference_t descriptor) { cublasLtMatmulPreferenceDestroy(descriptor); });
    WEFT_DETAIL_CHECKED(cublasLtMatmulPreferenceCreate(preference.receive()));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t which, auto value) {
      WEFT_DETAIL_CHECKED(cublasLtMatmulPreferenceSetAttribute(preference.get(), which, &value, sizeof value));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{device::workspace_bytes});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, static_cast<std::uint32_t>(problem.first.alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, static_cast<std::uint32_t>(problem.second.alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, static_cast<std::uint32_t>(problem.result.alignment));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, static_cast<std::uint32_t>(problem.result.alignment));
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, operation_.get(), first_.get(), second_.get(), result_.get(),
                                       result_.get(), preference.get(), 1, &chosen_, &algorithm_count_);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_status(status, "cublasLtMatmulAlgoGetHeuristic");
    if (status != CUBLAS_STATUS_SUCCESS || chosen_.state != CUBLAS_STATUS_SUCCESS) algorithm_count_ = 0;
  }

  unique_handle<cublasLtMatmulDesc_t> operation_{
      [](cublasLtMatmulDesc_t descriptor) { cublasLtMatmulDescDestroy(descriptor); }};
  layout first_{&destroy}, second_{&destroy}, result_{&destroy};
  cublasLtMatmulHeuristicResult_t chosen_{};
  int algorithm_count_ = 0;
};

class blas final : public library {
 public:
  static constexpr slot index = blas_slot;

  blas() { WEFT_DETAIL_CHECKED(cublasLtCreate(handle_.receive())); }

  static index_t scratch_elements(const kernel::launch& launch) { return gemm_problem(launch).results(); }

  // Returns no data if the library cannot take these operands.
  template <class T> static stored_result multiply(device& gpu, const gemm_operands& gemm, T* c, T*) {
    const blas_problem problem(gemm, c, sizeof(T), gpu.options().products);
    if (!problem.is_possible()) return {};
    blas& instance = gpu.use<blas>();
    const blas_plan& plan = instance.plans_.obtain(problem.id(), instance.handle_.get(), problem);
    if (!plan.has_algorithm()) return {};
    for (index_t first = 0; first < gemm.batch; first += problem.batches) {
      plan.run(instance.handle_.get(), gpu, static_cast<const T*>(gemm.b.data) + blas_problem::offset(gemm.b, first),
               static_cast<const T*>(gemm.a.data) + blas_problem::offset(gemm.a, first), c + first * gemm.m * gemm.n);
    }
    return {.data = c, .row_stride = gemm.n};
  }

 private:
  unique_handle<cublasLtHandle_t> handle_{[](cublasLtHandle_t handle) { cublasLtDestroy(handle); }};
  plan_cache<blas_plan> plans_;
};

}  // namespace weft::detail::cuda_backend
