// Counts the calls that tell who did the work, since a result is right whether or not a library or a graph was used.
// The simulator counts them itself. On a GPU, macros wrap the real functions, so this comes before weft's headers.
#pragma once

#include <doctest/doctest.h>

#include <utility>

#ifdef __CUDACC__
#ifdef WEFT_DETAIL_CHECKED
#error "include counted_calls.hpp before weft's headers"
#endif

#include <cuda_runtime.h>

#include <map>
#ifdef WEFT_WITH_CUBLAS
#include <cublasLt.h>
#endif
#ifdef WEFT_WITH_CUDNN
#include <cudnn_graph.h>
#endif

namespace counted {

inline long graph_launches = 0, blas_gemms = 0, convolutions = 0, filter_gradients = 0;

// Success is 0 in each library.
template <class Status> Status if_successful(long& counter, Status status) {
  if (status == Status{}) ++counter;
  return status;
}

#define cudaGraphLaunch(...) ::counted::if_successful(::counted::graph_launches, cudaGraphLaunch(__VA_ARGS__))

#ifdef WEFT_WITH_CUBLAS
#define cublasLtMatmul(...) ::counted::if_successful(::counted::blas_gemms, cublasLtMatmul(__VA_ARGS__))
#endif

#ifdef WEFT_WITH_CUDNN
// A plan is for the operation that was described last before it.
inline long* latest_operation = nullptr;
inline std::map<cudnnBackendDescriptor_t, long*> counter_of_plan;

inline cudnnStatus_t create_descriptor(cudnnBackendDescriptorType_t kind, cudnnBackendDescriptor_t* made) {
  const cudnnStatus_t status = cudnnBackendCreateDescriptor(kind, made);
  if (kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR) latest_operation = &convolutions;
  if (kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR) latest_operation = &filter_gradients;
  if (kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) counter_of_plan[*made] = latest_operation;
  return status;
}

inline cudnnStatus_t execute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t addresses) {
  return if_successful(*counter_of_plan.at(plan), cudnnBackendExecute(handle, plan, addresses));
}

#define cudnnBackendCreateDescriptor ::counted::create_descriptor
#define cudnnBackendExecute ::counted::execute
#endif

}  // namespace counted

// Since it was last asked for.
#define CALLS(counter) std::exchange(counted::counter, 0)
#else
#include <simulator.hpp>

#define CALLS(counter) std::exchange(simulator::observed.counter, 0)
#endif

namespace in_build {

#ifdef WEFT_WITH_CUBLAS
inline constexpr bool blas_gemms = true;
#else
inline constexpr bool blas_gemms = false;
#endif
#ifdef WEFT_WITH_CUDNN
inline constexpr bool convolutions = true;
#else
inline constexpr bool convolutions = false;
#endif
inline constexpr bool filter_gradients = convolutions, graph_launches = true;

}  // namespace in_build

#define CHECK_CALLS(counter, expected) CHECK(CALLS(counter) == (in_build::counter ? (expected) : 0))
