// Streams and graphs. Work is put off for as long as CUDA allows, so a missing wait shows.
#include <cstring>
#include <set>
#include <utility>
#include <vector>

#include "internals.hpp"

using work_list = std::vector<std::function<void()>>;

struct CUstream_st {
  int device = 0;
  bool is_blocking = true;  // keeps its order with the legacy stream
  bool is_capturing = false;
  work_list waiting{}, captured{};
};

struct CUgraph_st {
  int device;
  work_list work;
};

struct CUgraphExec_st : CUgraph_st {};

CUstream_st* const cudaStreamLegacy = new CUstream_st;

namespace simulator {
namespace {

auto& streams = *new std::set<CUstream_st*>;

bool is_legacy(cudaStream_t stream) { return stream == nullptr || stream == cudaStreamLegacy; }

void run_now(const work_list& all) {
  if (all.empty()) return;
  expose_device_memory(true);
  for (const auto& work : all) work();
  expose_device_memory(false);
}

void finish(cudaStream_t stream) { run_now(std::exchange(stream->waiting, {})); }

}  // namespace

// Either the legacy stream has waiting work, or the blocking streams have, and never both.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard lock(api_mutex);
  if (should_fail()) return failure(cudaErrorUnknown);
  if (is_legacy(stream)) {
    for (CUstream_st* other : streams) {
      if (other->is_blocking) finish(other);
    }
    stream = cudaStreamLegacy;
  } else if (!streams.contains(stream) || stream->device != current_device()) {
    return failure(cudaErrorInvalidResourceHandle);
  } else if (stream->is_blocking) {
    finish(cudaStreamLegacy);
  }
  (stream->is_capturing ? stream->captured : stream->waiting).push_back(std::move(work));
  return cudaSuccess;
}

void finish_all_streams() {
  finish(cudaStreamLegacy);
  for (CUstream_st* stream : streams) finish(stream);
}

cudaError_t launch(std::function<void()> thread, dim3 blocks, dim3 threads, std::size_t shared_bytes,
                   cudaStream_t stream) {
  const std::lock_guard lock(api_mutex);
  if (blocks.x == 0 || blocks.x > INT32_MAX || threads.x == 0 || threads.x > 1024)
    return failure(cudaErrorInvalidConfiguration);
  if (shared_bytes > max_shared_bytes) return failure(cudaErrorInvalidValue);
  ++observed.kernel_launches;
  return enqueue(stream, [=, thread = std::move(thread)] { run_grid(thread, blocks.x, threads.x, shared_bytes); });
}

}  // namespace simulator

using namespace simulator;

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  const std::lock_guard lock(api_mutex);
  const bool from_host = device_of(from) < 0, to_host = device_of(to) < 0;
  if ((from_host || to_host) && !is_legacy(stream) && stream->is_capturing)
    return failure(cudaErrorStreamCaptureUnsupported);
  observed.bytes_to_device += from_host && !to_host ? static_cast<long>(bytes) : 0;
  observed.bytes_to_host += to_host && !from_host ? static_cast<long>(bytes) : 0;
  return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaMemsetAsync(void* to, int byte, std::size_t bytes, cudaStream_t stream) {
  const std::lock_guard lock(api_mutex);
  if (bytes > 0 && device_of(to) < 0) return failure(cudaErrorInvalidValue);
  return enqueue(stream, [=] { std::memset(to, byte, bytes); });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const std::lock_guard lock(api_mutex);
  if (!make_object(stream, {current_device(), flags != cudaStreamNonBlocking})) return failure(cudaErrorUnknown);
  streams.insert(*stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::lock_guard lock(api_mutex);
  if (streams.erase(stream) == 0) stop("cudaStreamDestroy was given no stream");
  finish(stream);
  destroy_object(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::lock_guard lock(api_mutex);
  if (is_legacy(stream)) stream = cudaStreamLegacy;
  if (stream->is_capturing) return failure(cudaErrorStreamCaptureUnsupported);
  ++observed.waits;
  finish(stream);
  return should_fail() ? failure(cudaErrorUnknown) : cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  const std::lock_guard lock(api_mutex);
  if (is_legacy(stream)) return failure(cudaErrorStreamCaptureUnsupported);
  if (stream->is_capturing) return failure(cudaErrorIllegalState);
  if (should_fail()) return failure(cudaErrorUnknown);
  stream->is_capturing = true;
  ++observed.captures;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::lock_guard lock(api_mutex);
  if (!std::exchange(stream->is_capturing, false)) return failure(cudaErrorIllegalState);
  return make_object(graph, {stream->device, std::exchange(stream->captured, {})}) ? cudaSuccess
                                                                                   : failure(cudaErrorUnknown);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return make_object(executable, {*graph}) ? cudaSuccess : failure(cudaErrorUnknown);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  const std::lock_guard lock(api_mutex);
  if (graph->device != current_device()) return failure(cudaErrorInvalidResourceHandle);
  ++observed.graph_launches;
  return enqueue(stream, [all = graph->work] {
    for (const auto& work : all) work();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy_object(graph), cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return destroy_object(graph), cudaSuccess; }
