// D = alpha op(A) op(B) + beta C, on column-major matrices, with the checks that cuBLASLt's manual lists.
#include <cublasLt.h>

#include <algorithm>
#include <cstring>
#include <vector>
#include <weft/core/half_float.hpp>

#include "internals.hpp"
#include "rounding.hpp"

struct cublasLtContext {};

struct cublasLtMatmulDescOpaque_t {
  cublasComputeType_t compute_type;
  cudaDataType_t scale_type;
  std::int32_t transposes[2];
};

struct cublasLtMatrixLayoutOpaque_t {
  cudaDataType_t type;
  std::int64_t rows, columns, ld;
  std::int32_t batches = 1;
  std::int64_t batch_stride = 0;
};

struct cublasLtMatmulPreferenceOpaque_t {
  cublasLtMatmulAlgo_t allowed{{256, 256, 256, 256}, 0, CUBLASLT_REDUCTION_SCHEME_MASK};
};

using namespace simulator;

namespace {

using layout = cublasLtMatrixLayoutOpaque_t;

cublasStatus_t creation_status(bool created) { return created ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED; }

template <class T> cublasStatus_t set(T& attribute, const void* value, std::size_t bytes) {
  if (bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&attribute, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// Calls visit(T{}) for the C++ type.
auto with_type(cudaDataType_t type, auto visit) {
  if (type == CUDA_R_16F) return visit(weft::float16{});
  if (type == CUDA_R_16BF) return visit(weft::bfloat16{});
  return type == CUDA_R_32F ? visit(float{}) : visit(double{});
}

double rounded_to(cudaDataType_t type, double value) {
  return with_type(type, [&]<class T>(T) { return static_cast<double>(static_cast<T>(value)); });
}

// op(X)
struct operand {
  layout stored;
  bool transposed;
  const void* data;

  [[nodiscard]] std::int64_t rows() const { return transposed ? stored.columns : stored.rows; }
  [[nodiscard]] std::int64_t columns() const { return transposed ? stored.rows : stored.columns; }

  [[nodiscard]] std::int64_t offset(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return batch * stored.batch_stride + (transposed ? column + row * stored.ld : row + column * stored.ld);
  }

  // Column-major, without gaps.
  [[nodiscard]] std::vector<double> read(std::int64_t batch, int bits) const {
    return with_type(stored.type, [&]<class T>(T) {
      std::vector<double> all;
      for (std::int64_t column = 0; column < columns(); ++column) {
        for (std::int64_t row = 0; row < rows(); ++row)
          all.push_back(rounded(static_cast<const T*>(data)[offset(batch, row, column)], bits));
      }
      return all;
    });
  }

  void write(std::int64_t batch, std::int64_t row, std::int64_t column, double value) const {
    with_type(stored.type, [&]<class T>(T) {
      static_cast<T*>(const_cast<void*>(data))[offset(batch, row, column)] = static_cast<T>(value);
    });
  }

  [[nodiscard]] bool is_aligned(std::uint32_t bytes) const {
    const auto element = with_type(stored.type, [](auto zero) { return std::int64_t{sizeof zero}; });
    const auto strides = static_cast<std::uintptr_t>((stored.ld | stored.batch_stride) * element);
    return (reinterpret_cast<std::uintptr_t>(data) | strides) % bytes == 0;
  }
};

// The first half of each sum is rounded to `partial_type`.
std::function<void()> gemm(double alpha, operand a, operand b, double beta, operand c, operand d, int bits,
                           cudaDataType_t partial_type) {
  return [=] {
    const std::int64_t m = d.rows(), k_length = a.columns();
    for (std::int64_t batch = 0; batch < d.stored.batches; ++batch) {
      const std::vector<double> a_values = a.read(batch, bits), b_values = b.read(batch, bits);
      const std::vector<double> before = beta == 0 ? std::vector<double>(m * d.columns()) : c.read(batch, exact);
      for (std::int64_t column = 0; column < d.columns(); ++column) {
        std::vector<double> sums(m);
        for (std::int64_t k = 0; k < k_length; ++k) {
          for (std::int64_t row = 0; k == k_length / 2 && row < m; ++row)
            sums[row] = rounded_to(partial_type, sums[row]);
          for (std::int64_t row = 0; row < m; ++row)
            sums[row] += a_values[row + k * m] * b_values[k + column * k_length];
        }
        for (std::int64_t row = 0; row < m; ++row)
          d.write(batch, row, column, alpha * sums[row] + beta * before[row + column * m]);
      }
    }
  };
}

// The table of types in cublasLtMatmul's manual.
bool has_types(const cublasLtMatmulDescOpaque_t& operation, cudaDataType_t operands, cudaDataType_t result) {
  if (operation.compute_type == CUBLAS_COMPUTE_64F)
    return operation.scale_type == CUDA_R_64F && operands == CUDA_R_64F && result == CUDA_R_64F;
  if (operation.scale_type != CUDA_R_32F || operands == CUDA_R_64F) return false;
  if (operands == CUDA_R_32F) return result == CUDA_R_32F;
  return operation.compute_type == CUBLAS_COMPUTE_32F && (result == operands || result == CUDA_R_32F);
}

// What both the heuristic and the product say of their descriptors.
cublasStatus_t status_of(const cublasLtMatmulDescOpaque_t& operation, const operand (&all)[4]) {
  const auto& [a, b, c, d] = all;
  for (const operand& matrix : all) {
    const layout& stored = matrix.stored;
    if (stored.batches < 1 || stored.batches != d.stored.batches || stored.ld < stored.rows)
      return CUBLAS_STATUS_INVALID_VALUE;
    if (std::max({stored.rows, stored.columns, stored.ld}) > INT32_MAX || stored.batches > 65'535 ||
        stored.batch_stride < 0)
      return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (a.columns() != b.rows() || a.rows() != d.rows() || b.columns() != d.columns() || c.rows() != d.rows() ||
      c.columns() != d.columns())
    return CUBLAS_STATUS_INVALID_VALUE;
  const bool is_supported = a.stored.type == b.stored.type && c.stored.type == d.stored.type &&
                            has_types(operation, a.stored.type, d.stored.type);
  return is_supported ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an unsupported value or parameter was passed"
                                               : "the operation failed";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return creation_status(make_object(handle)); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy_object(handle), CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* descriptor, cublasComputeType_t compute_type,
                                        cudaDataType_t scale_type) {
  return creation_status(make_object(descriptor, {compute_type, scale_type, {CUBLAS_OP_N, CUBLAS_OP_N}}));
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t descriptor, cublasLtMatmulDescAttributes_t which,
                                              const void* value, std::size_t bytes) {
  return set(descriptor->transposes[which - CUBLASLT_MATMUL_DESC_TRANSA], value, bytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t descriptor) {
  return destroy_object(descriptor), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* descriptor, cudaDataType_t type, std::uint64_t rows,
                                          std::uint64_t columns, std::int64_t ld) {
  return creation_status(
      make_object(descriptor, {type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), ld}));
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t descriptor,
                                                cublasLtMatrixLayoutAttribute_t which, const void* value,
                                                std::size_t bytes) {
  return which == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? set(descriptor->batches, value, bytes)
                                                     : set(descriptor->batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t descriptor) {
  return destroy_object(descriptor), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* descriptor) {
  return creation_status(make_object(descriptor));
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t descriptor,
                                                    cublasLtMatmulPreferenceAttributes_t which, const void* value,
                                                    std::size_t bytes) {
  if (which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return set(descriptor->allowed.workspace_bytes, value, bytes);
  if (which == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return set(descriptor->allowed.reduction_schemes, value, bytes);
  return set(descriptor->allowed.alignments[which - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t descriptor) {
  return destroy_object(descriptor), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int requested,
                                              cublasLtMatmulHeuristicResult_t results[], int* returned) {
  if (requested <= 0) return CUBLAS_STATUS_INVALID_VALUE;
  const operand all[] = {{*a, operation->transposes[0] == CUBLAS_OP_T, nullptr},
                         {*b, operation->transposes[1] == CUBLAS_OP_T, nullptr},
                         {*c, false, nullptr},
                         {*d, false, nullptr}};
  if (const cublasStatus_t status = status_of(*operation, all); status != CUBLAS_STATUS_SUCCESS) return status;
  if (settings.libraries_decline) return CUBLAS_STATUS_NOT_SUPPORTED;
  results[0] = {preference->allowed, CUBLAS_STATUS_SUCCESS};
  *returned = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t stream) {
  const std::lock_guard lock(api_mutex);
  const operand all[] = {{*a_layout, operation->transposes[0] == CUBLAS_OP_T, a},
                         {*b_layout, operation->transposes[1] == CUBLAS_OP_T, b},
                         {*c_layout, false, c},
                         {*d_layout, false, d}};
  if (const cublasStatus_t status = status_of(*operation, all); status != CUBLAS_STATUS_SUCCESS) return status;
  if (workspace_bytes < algorithm->workspace_bytes || device_of(workspace) != current_device() ||
      reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0)
    return CUBLAS_STATUS_INVALID_VALUE;
  for (int i = 0; i < 4; ++i) {
    if (device_of(all[i].data) != current_device()) return CUBLAS_STATUS_INVALID_VALUE;
    if (!all[i].is_aligned(algorithm->alignments[i])) return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const int bits = operation->compute_type == CUBLAS_COMPUTE_32F_FAST_TF32   ? tensor_float32_bits
                   : operation->compute_type == CUBLAS_COMPUTE_32F_FAST_16BF ? bfloat16_bits
                                                                             : exact;
  const auto scalar = [&](const void* at) {
    return with_type(operation->scale_type,
                     [&]<class T>(T) { return static_cast<double>(*static_cast<const T*>(at)); });
  };
  const bool rounds_partial_sums =
      (algorithm->reduction_schemes & (CUBLASLT_REDUCTION_SCHEME_INPLACE | CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE)) != 0;
  const cudaDataType_t partial_type = rounds_partial_sums ? d_layout->type : operation->scale_type;
  ++observed.blas_gemms;
  return enqueue(stream, gemm(scalar(alpha), all[0], all[1], scalar(beta), all[2], all[3], bits, partial_type)) ==
                 cudaSuccess
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_EXECUTION_FAILED;
}
