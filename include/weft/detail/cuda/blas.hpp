// Large products by cuBLASLt. Its matrices are column-major, so it computes the transpose of the result: B' A'.
#pragma once

#include <cublasLt.h>

#include <cstdint>
#include <initializer_list>
#include <weft/detail/cuda/matrices.hpp>
#include <weft/detail/cuda/plan_cache.hpp>

namespace weft::detail::cuda_backend {

inline void require(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) refuse_call(call, cublasLtGetStatusString(status));
}

// A batch of column-major matrices.
struct blas_matrices {
  index_t rows = 0, columns = 0;  // as they are stored
  index_t leading = 0;            // 0 if the operand has no such form
  index_t batch_stride = 0;
  bool transposed = false;
  index_t alignment = 0;  // bytes

  blas_matrices() = default;

  // `first` is the axis of the operand's rows after the transpose, if there is one.
  blas_matrices(const matrices& own, matrix_axis first, index_t first_length, matrix_axis second,
                index_t second_length) {
    if (own.counts[first] > 1 || own.counts[second] > 1) return;
    transposed = first_length != 1 && own.stride(first) != 1;
    rows = transposed ? second_length : first_length;
    columns = transposed ? first_length : second_length;
    if (transposed && second_length != 1 && own.stride(second) != 1) return;
    const index_t stride = columns == 1 ? rows : own.stride(transposed ? first : second);
    if (stride >= rows && stride <= INT32_MAX && columns <= INT32_MAX) leading = stride;
  }

  [[nodiscard]] hash_t id() const {
    hash_t own = transposed ? 1 : 0;
    for (const index_t field : {rows, columns, leading, batch_stride, alignment})
      own = mix(own, static_cast<hash_t>(field));
    return own;
  }
};

// One call takes the batches that are evenly spaced in both operands. Attention's heads need a call for each sentence.
struct blas_problem {
  static constexpr index_t most_calls = 64, most_batches = 65'535;

  blas_matrices first, second, result;
  index_t batches = 1, calls = 1;
  cudaDataType_t type;
  cublasComputeType_t arithmetic;

  blas_problem(const product_operands& o, const void* sums, index_t element_size, product_precision precision)
      : first(o.b, across, o.columns, depth, o.depth),
        second(o.a, depth, o.depth, across, o.rows),
        batches(o.batches),
        type(element_size == 4 ? CUDA_R_32F : CUDA_R_64F),
        arithmetic(arithmetic_for(element_size, precision)) {
    result.rows = result.leading = o.columns;
    result.columns = o.rows;
    result.batch_stride = o.rows * o.columns;
    for (const matrices* own : {&o.a, &o.b}) {
      if (own->counts[batch] > 0) batches = min(batches, own->modes_of(batch)[0].length.value);
    }
    calls = o.batches / batches;
    for (const matrices* own : {&o.a, &o.b}) {
      const bool even = own->counts[batch] == 0 || own->modes_of(batch)[0].length.value % batches == 0;
      if (!even || own->stride(batch) < 0 || batches > most_batches) calls = most_calls + 1;
    }
    first.batch_stride = o.b.stride(batch);
    second.batch_stride = o.a.stride(batch);
    first.alignment = alignment_of(o.b.data, o.b.modes_of(batch), first.leading, element_size);
    second.alignment = alignment_of(o.a.data, o.a.modes_of(batch), second.leading, element_size);
    result.alignment = alignment_of(sums, {}, result.leading, element_size);
  }

  [[nodiscard]] bool is_possible() const { return first.leading > 0 && second.leading > 0 && calls <= most_calls; }

  [[nodiscard]] hash_t id() const {
    return hash({first.id(), second.id(), result.id(), static_cast<hash_t>(batches), static_cast<hash_t>(arithmetic)});
  }

  static index_t offset(const matrices& own, index_t number) {
    index_t sum = 0;
    for (const axis_mode& mode : own.modes_of(batch)) {
      sum += number % mode.length.value * mode.stride;
      number /= mode.length.value;
    }
    return sum;
  }

 private:
  static cublasComputeType_t arithmetic_for(index_t element_size, product_precision precision) {
    if (element_size == 8) return CUBLAS_COMPUTE_64F;
    if (precision == product_precision::float32) return CUBLAS_COMPUTE_32F;
    return precision == product_precision::bfloat16 ? CUBLAS_COMPUTE_32F_FAST_16BF : CUBLAS_COMPUTE_32F_FAST_TF32;
  }

  // Of every column in every batch. No algorithm gains from more than 16 bytes, and fewer kinds of problem keep a
  // result from depending on where its operands lie.
  static index_t alignment_of(const void* data, list_view<axis_mode> batch_modes, index_t leading,
                              index_t element_size) {
    auto bits = static_cast<index_t>(reinterpret_cast<std::uintptr_t>(data) % 16) | leading * element_size | 16;
    for (const axis_mode& mode : batch_modes) bits |= mode.stride * element_size;
    return bits & -bits;
  }
};

class blas_plan {
 public:
  WEFT_DETAIL_COLD blas_plan(cublasLtHandle_t handle, const blas_problem& problem) {
    WEFT_DETAIL_CHECKED(cublasLtMatmulDescCreate(operation_.receive(), problem.arithmetic, problem.type));
    transpose(CUBLASLT_MATMUL_DESC_TRANSA, problem.first);
    transpose(CUBLASLT_MATMUL_DESC_TRANSB, problem.second);
    describe(first_, problem.first, problem);
    describe(second_, problem.second, problem);
    describe(result_, problem.result, problem);
    choose(handle, problem);
  }

  [[nodiscard]] bool has_algorithm() const { return found_ > 0; }

  template <class T>
  void run(cublasLtHandle_t handle, const device& own, const T* first, const T* second, T* result) const {
    const T one = 1, zero = 0;
    WEFT_DETAIL_CHECKED(cublasLtMatmul(handle, operation_.get(), &one, first, first_.get(), second, second_.get(),
                                       &zero, result, result_.get(), result, result_.get(), &chosen_.algo,
                                       own.workspace(), device::workspace_bytes, own.stream()));
  }

 private:
  using layout = held<cublasLtMatrixLayout_t>;

  static void destroy(cublasLtMatrixLayout_t own) { cublasLtMatrixLayoutDestroy(own); }

  void transpose(cublasLtMatmulDescAttributes_t which, const blas_matrices& own) {
    const std::int32_t value = own.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    WEFT_DETAIL_CHECKED(cublasLtMatmulDescSetAttribute(operation_.get(), which, &value, sizeof value));
  }

  static void describe(layout& made, const blas_matrices& own, const blas_problem& problem) {
    WEFT_DETAIL_CHECKED(cublasLtMatrixLayoutCreate(made.receive(), problem.type, static_cast<std::uint64_t>(own.rows),
                                                   static_cast<std::uint64_t>(own.columns), own.leading));
    if (problem.batches == 1) return;
    const auto count = static_cast<std::int32_t>(problem.batches);
    const std::int64_t stride = own.batch_stride;
    WEFT_DETAIL_CHECKED(
        cublasLtMatrixLayoutSetAttribute(made.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count));
    WEFT_DETAIL_CHECKED(cublasLtMatrixLayoutSetAttribute(made.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                         &stride, sizeof stride));
  }

  void choose(cublasLtHandle_t handle, const blas_problem& problem) {
    held<cublasLtMatmulPreference_t> wishes(
        [](cublasLtMatmulPreference_t own) { cublasLtMatmulPreferenceDestroy(own); });
    WEFT_DETAIL_CHECKED(cublasLtMatmulPreferenceCreate(wishes.receive()));
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t which, auto value) {
      WEFT_DETAIL_CHECKED(cublasLtMatmulPreferenceSetAttribute(wishes.get(), which, &value, sizeof value));
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{device::workspace_bytes});
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, static_cast<std::uint32_t>(problem.first.alignment));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, static_cast<std::uint32_t>(problem.second.alignment));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, static_cast<std::uint32_t>(problem.result.alignment));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, static_cast<std::uint32_t>(problem.result.alignment));
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, operation_.get(), first_.get(), second_.get(), result_.get(),
                                       result_.get(), wishes.get(), 1, &chosen_, &found_);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) require(status, "cublasLtMatmulAlgoGetHeuristic");
    if (status != CUBLAS_STATUS_SUCCESS || chosen_.state != CUBLAS_STATUS_SUCCESS) found_ = 0;
  }

  held<cublasLtMatmulDesc_t> operation_{[](cublasLtMatmulDesc_t own) { cublasLtMatmulDescDestroy(own); }};
  layout first_{&destroy}, second_{&destroy}, result_{&destroy};
  cublasLtMatmulHeuristicResult_t chosen_{};
  int found_ = 0;
};

class blas final : public library {
 public:
  static constexpr int number = 0;

  blas() { WEFT_DETAIL_CHECKED(cublasLtCreate(handle_.receive())); }

  static index_t scratch_elements(const launch& l) { return product_shape(l).results(); }

  // Returns no data if the library cannot take these operands.
  template <class T> static stored_sums multiply(device& own, const product_operands& o, T* sums, T*) {
    const blas_problem problem(o, sums, sizeof(T), own.options().products);
    if (!problem.is_possible()) return {};
    blas& self = own.use<blas>();
    const blas_plan& plan = self.plans_.obtain(problem.id(), self.handle_.get(), problem);
    if (!plan.has_algorithm()) return {};
    for (index_t first = 0; first < o.batches; first += problem.batches) {
      plan.run(self.handle_.get(), own, static_cast<const T*>(o.b.data) + blas_problem::offset(o.b, first),
               static_cast<const T*>(o.a.data) + blas_problem::offset(o.a, first), sums + first * o.rows * o.columns);
    }
    return {sums, o.columns};
  }

 private:
  held<cublasLtHandle_t> handle_{[](cublasLtHandle_t own) { cublasLtDestroy(own); }};
  plan_cache<blas_plan> plans_;
};

}  // namespace weft::detail::cuda_backend
