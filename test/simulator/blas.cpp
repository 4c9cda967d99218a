// D = alpha op(A) op(B) + beta C, on column-major matrices, with the checks that cuBLASLt's manual lists.
#include <cublasLt.h>

#include <cstring>
#include <vector>

#include "machine.hpp"
#include "rounding.hpp"

struct cublasLtContext {};

struct cublasLtMatmulDescOpaque_t {
  cublasComputeType_t arithmetic;
  cudaDataType_t scale_type;
  std::int32_t transposes[2];
};

struct cublasLtMatrixLayoutOpaque_t {
  cudaDataType_t type;
  std::int64_t rows, columns, leading;
  std::int32_t batches = 1;
  std::int64_t batch_stride = 0;
};

struct cublasLtMatmulPreferenceOpaque_t {
  cublasLtMatmulAlgo_t allowed{{256, 256, 256, 256}, 0};
};

using namespace simulator;

namespace {

using layout = cublasLtMatrixLayoutOpaque_t;

cublasStatus_t status_of_making(bool made) { return made ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED; }

template <class T> cublasStatus_t set(T& attribute, const void* value, std::size_t bytes) {
  if (bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&attribute, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// op(X)
struct operand {
  layout stored;
  bool transposed;
  const void* data;

  [[nodiscard]] std::int64_t rows() const { return transposed ? stored.columns : stored.rows; }
  [[nodiscard]] std::int64_t columns() const { return transposed ? stored.rows : stored.columns; }

  [[nodiscard]] std::int64_t offset(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return batch * stored.batch_stride + (transposed ? column + row * stored.leading : row + column * stored.leading);
  }

  // Column-major, without gaps.
  template <class T> [[nodiscard]] std::vector<double> read(std::int64_t batch, int bits) const {
    std::vector<double> all;
    for (std::int64_t column = 0; column < columns(); ++column) {
      for (std::int64_t row = 0; row < rows(); ++row)
        all.push_back(rounded(static_cast<const T*>(data)[offset(batch, row, column)], bits));
    }
    return all;
  }

  [[nodiscard]] bool is_aligned(std::uint32_t bytes) const {
    const std::int64_t element = stored.type == CUDA_R_32F ? 4 : 8;
    const auto strides = static_cast<std::uintptr_t>((stored.leading | stored.batch_stride) * element);
    return (reinterpret_cast<std::uintptr_t>(data) | strides) % bytes == 0;
  }
};

template <class T> std::function<void()> product(const void* alpha, operand a, operand b, const void* beta, operand c,
                                                 operand d, int bits) {
  return [=, scale = *static_cast<const T*>(alpha), kept = *static_cast<const T*>(beta)] {
    const std::int64_t rows = d.rows(), depth = a.columns();
    for (std::int64_t batch = 0; batch < d.stored.batches; ++batch) {
      const std::vector<double> left = a.read<T>(batch, bits), right = b.read<T>(batch, bits);
      for (std::int64_t column = 0; column < d.columns(); ++column) {
        std::vector<double> sums(rows);
        for (std::int64_t k = 0; k < depth; ++k) {
          for (std::int64_t row = 0; row < rows; ++row) sums[row] += left[row + k * rows] * right[k + column * depth];
        }
        for (std::int64_t row = 0; row < rows; ++row) {
          const T before = kept == 0 ? 0 : static_cast<const T*>(c.data)[c.offset(batch, row, column)];
          static_cast<T*>(const_cast<void*>(d.data))[d.offset(batch, row, column)] =
              static_cast<T>(scale * sums[row] + kept * before);
        }
      }
    }
  };
}

bool fit_together(const cublasLtMatmulDescOpaque_t& operation, const operand (&all)[4]) {
  const cudaDataType_t type = operation.arithmetic == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F;
  const auto& [a, b, c, d] = all;
  for (const operand& own : all) {
    if (own.stored.type != type || own.stored.batches != d.stored.batches || own.stored.leading < own.stored.rows)
      return false;
    if (device_of(own.data) != current_device()) return false;
  }
  return operation.scale_type == type && a.columns() == b.rows() && a.rows() == d.rows() &&
         b.columns() == d.columns() && c.rows() == d.rows() && c.columns() == d.columns();
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an unsupported value or parameter was passed"
                                               : "the operation failed";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return status_of_making(make_object(handle)); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy_object(handle), CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* made, cublasComputeType_t arithmetic,
                                        cudaDataType_t scale_type) {
  return status_of_making(make_object(made, {arithmetic, scale_type, {CUBLAS_OP_N, CUBLAS_OP_N}}));
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t own, cublasLtMatmulDescAttributes_t which,
                                              const void* value, std::size_t bytes) {
  return set(own->transposes[which - CUBLASLT_MATMUL_DESC_TRANSA], value, bytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t own) {
  return destroy_object(own), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* made, cudaDataType_t type, std::uint64_t rows,
                                          std::uint64_t columns, std::int64_t leading) {
  return status_of_making(
      make_object(made, {type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading}));
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t own, cublasLtMatrixLayoutAttribute_t which,
                                                const void* value, std::size_t bytes) {
  return which == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? set(own->batches, value, bytes)
                                                     : set(own->batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t own) {
  return destroy_object(own), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* made) {
  return status_of_making(make_object(made));
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t own,
                                                    cublasLtMatmulPreferenceAttributes_t which, const void* value,
                                                    std::size_t bytes) {
  if (which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return set(own->allowed.workspace_bytes, value, bytes);
  return set(own->allowed.alignments[which - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t own) {
  return destroy_object(own), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  if (wanted <= 0) return CUBLAS_STATUS_INVALID_VALUE;
  if (given.libraries_decline) return CUBLAS_STATUS_NOT_SUPPORTED;
  results[0] = {preference->allowed, CUBLAS_STATUS_SUCCESS};
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t stream) {
  const std::lock_guard lock(turn);
  const operand all[] = {{*a_layout, operation->transposes[0] == CUBLAS_OP_T, a},
                         {*b_layout, operation->transposes[1] == CUBLAS_OP_T, b},
                         {*c_layout, false, c},
                         {*d_layout, false, d}};
  if (!fit_together(*operation, all) || workspace_bytes < algorithm->workspace_bytes ||
      device_of(workspace) != current_device() || reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0)
    return CUBLAS_STATUS_INVALID_VALUE;
  for (int i = 0; i < 4; ++i) {
    if (!all[i].is_aligned(algorithm->alignments[i])) return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const int bits = operation->arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32   ? tensor_float32_bits
                   : operation->arithmetic == CUBLAS_COMPUTE_32F_FAST_16BF ? bfloat16_bits
                                                                           : exact;
  const auto make = operation->scale_type == CUDA_R_32F ? &product<float> : &product<double>;
  ++seen.blas_products;
  return enqueue(stream, make(alpha, all[0], all[1], beta, all[2], all[3], bits)) == cudaSuccess
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_EXECUTION_FAILED;
}
