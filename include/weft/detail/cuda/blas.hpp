// Large gemms by cuBLASLt.
#pragma once

#include <cublasLt.h>

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <type_traits>
#include <weft/detail/cuda/blas_problem.hpp>
#include <weft/detail/cuda/plan_cache.hpp>

namespace weft::detail::cuda_backend {

inline void check_status(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) fail_call(call, cublasLtGetStatusString(status));
}

// False if the library cannot do what was asked on this GPU. Any other failure throws.
inline bool is_supported(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH) return false;
  check_status(status, call);
  return true;
}

class blas_plan {
 public:
  WEFT_DETAIL_COLD blas_plan(cublasLtHandle_t handle, const blas_problem& problem) {
    WEFT_DETAIL_CHECKED(cublasLtMatmulDescCreate(operation_.receive(), problem.compute_type, problem.scale_type));
    transpose(CUBLASLT_MATMUL_DESC_TRANSA, problem.first);
    transpose(CUBLASLT_MATMUL_DESC_TRANSB, problem.second);
    describe(first_, problem.first, problem.operand_type, problem.batches);
    describe(second_, problem.second, problem.operand_type, problem.batches);
    describe(result_, problem.result, problem.result_type, problem.batches);
    choose(handle, problem);
  }

  // Returns false if the library declines.
  template <class In>
  bool run(cublasLtHandle_t handle, const device& gpu, const In* first, const In* second, void* result) const {
    const widened<In> one = 1, zero = 0;
    return algorithm_count_ > 0 &&
           is_supported(cublasLtMatmul(handle, operation_.get(), &one, first, first_.get(), second, second_.get(),
                                       &zero, result, result_.get(), result, result_.get(), &chosen_.algo,
                                       gpu.workspace(), device::workspace_bytes, gpu.stream()),
                        "cublasLtMatmul");
  }

 private:
  using layout = unique_handle<cublasLtMatrixLayout_t>;

  static void destroy(cublasLtMatrixLayout_t descriptor) { cublasLtMatrixLayoutDestroy(descriptor); }

  void transpose(cublasLtMatmulDescAttributes_t which, const blas_matrices& operand) {
    const std::int32_t value = operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    WEFT_DETAIL_CHECKED(cublasLtMatmulDescSetAttribute(operation_.get(), which, &value, sizeof value));
  }

  static void describe(layout& descriptor, const blas_matrices& operand, cudaDataType_t type, index_t batches) {
    WEFT_DETAIL_CHECKED(cublasLtMatrixLayoutCreate(descriptor.receive(), type, static_cast<std::uint64_t>(operand.rows),
                                                   static_cast<std::uint64_t>(operand.columns), operand.ld));
    if (batches == 1) return;
    const auto count = static_cast<std::int32_t>(batches);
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
    // The library's other kinds of split-k round each partial sum to the result's type.
    if (problem.result_type != problem.scale_type)
      prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, operation_.get(), first_.get(), second_.get(), result_.get(),
                                       result_.get(), preference.get(), 1, &chosen_, &algorithm_count_);
    if (!is_supported(status, "cublasLtMatmulAlgoGetHeuristic") || chosen_.state != CUBLAS_STATUS_SUCCESS)
      algorithm_count_ = 0;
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

  // Whether it is evenly spaced matrices that the library can read.
  static bool takes(const batched_operand& operand, index_t mn, index_t k) {
    return blas_matrices(operand, mn_axis, mn, k_axis, k).ld > 0 && operand.counts[batch_axis] <= 1 &&
           operand.stride(batch_axis) >= 0;
  }

  // See no_library.
  template <class In, class Out> static stored_result multiply(device& gpu, const gemm_operands& gemm, Out* c, Out*) {
    blas_problem problem(gemm, std::type_identity<In>{}, c, gpu.options().products);
    const index_t run = evenly_spaced(gemm);
    if (problem.first.ld == 0 || problem.second.ld == 0 || run == 0 || gemm.batch / run > max_runs) return {};
    blas& instance = gpu.use<blas>();
    for (index_t first = 0; first < gemm.batch; first += problem.batches) {
      problem.batches = min(run - first % run, max_batches);
      const blas_plan& plan = instance.plans_.obtain(problem.id(), instance.handle_.get(), problem);
      if (!plan.run(instance.handle_.get(), gpu, static_cast<const In*>(gemm.b.data) + offset(gemm.b, first),
                    static_cast<const In*>(gemm.a.data) + offset(gemm.a, first), c + first * gemm.m * gemm.n))
        return {};
    }
    return {.data = c, .row_stride = gemm.n, .batch_stride = gemm.m * gemm.n};
  }

 private:
  // Each run of evenly spaced matrices takes a call. Beyond a few, copying the operands into one run is faster.
  static constexpr index_t max_runs = 4;
  static constexpr index_t max_batches = 65'535;  // of a call, as a grid has along z

  // The length of the runs of matrices that are evenly spaced in both operands, or 0.
  static index_t evenly_spaced(const gemm_operands& gemm) {
    index_t run = gemm.batch;
    for (const batched_operand* operand : {&gemm.a, &gemm.b}) {
      if (operand->stride(batch_axis) < 0) return 0;
      if (operand->counts[batch_axis] > 0) run = std::gcd(run, operand->modes_of(batch_axis)[0].length.value);
    }
    return run;
  }

  static index_t offset(const batched_operand& operand, index_t number) {
    index_t sum = 0;
    for (const axis_mode& mode : operand.modes_of(batch_axis)) {
      sum += number % mode.length.value * mode.stride;
      number /= mode.length.value;
    }
    return sum;
  }

  unique_handle<cublasLtHandle_t> handle_{[](cublasLtHandle_t handle) { cublasLtDestroy(handle); }};
  plan_cache<blas_plan> plans_;
};

}  // namespace weft::detail::cuda_backend
