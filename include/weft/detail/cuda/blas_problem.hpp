// A gemm in cuBLASLt's terms. Its matrices are column-major, so it computes the transpose of C as B' A': its first
// operand is weft's B, and its second weft's A.
#pragma once

#include <cublasLt.h>

#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <weft/detail/cuda/gemm_operands.hpp>

namespace weft::detail::cuda_backend {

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

template <class T> constexpr cudaDataType_t blas_type() {
  if constexpr (half_precision<T>) {
    return T::is_bfloat ? CUDA_R_16BF : CUDA_R_16F;
  } else {
    return std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_64F;
  }
}

// One strided batched call.
struct blas_problem {
  blas_matrices first, second, result;
  index_t batches = 1;
  cudaDataType_t operand_type, result_type, scale_type;
  cublasComputeType_t compute_type;

  template <class In, class Out>
  blas_problem(const gemm_operands& gemm, std::type_identity<In>, const Out* c, product_precision precision)
      : first(gemm.b, mn_axis, gemm.n, k_axis, gemm.k),
        second(gemm.a, k_axis, gemm.k, mn_axis, gemm.m),
        operand_type(blas_type<In>()),
        result_type(blas_type<Out>()),
        scale_type(blas_type<widened<In>>()),
        compute_type(compute_type_for(operand_type, precision)) {
    result.rows = result.ld = gemm.n;
    result.columns = gemm.m;
    result.batch_stride = gemm.m * gemm.n;
    first.batch_stride = gemm.b.stride(batch_axis);
    second.batch_stride = gemm.a.stride(batch_axis);
    first.alignment = alignment_of(gemm.b.data, gemm.b.modes_of(batch_axis), first.ld, sizeof(In));
    second.alignment = alignment_of(gemm.a.data, gemm.a.modes_of(batch_axis), second.ld, sizeof(In));
    result.alignment = alignment_of(c, {}, result.ld, sizeof(Out));
  }

  [[nodiscard]] hash_t id() const {
    return hash({first.id(), second.id(), result.id(), static_cast<hash_t>(batches), static_cast<hash_t>(operand_type),
                 static_cast<hash_t>(result_type), static_cast<hash_t>(compute_type)});
  }

 private:
  // The types that round their operands take only float32.
  static cublasComputeType_t compute_type_for(cudaDataType_t type, product_precision precision) {
    if (type == CUDA_R_64F) return CUBLAS_COMPUTE_64F;
    if (type != CUDA_R_32F || precision == product_precision::float32) return CUBLAS_COMPUTE_32F;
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

}  // namespace weft::detail::cuda_backend
