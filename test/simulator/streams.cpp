// Streams, events and graphs. Work is put off for as long as CUDA allows, so a missing wait shows.
#include <algorithm>
#include <cstring>
#include <deque>
#include <set>
#include <utility>
#include <vector>

#include "internals.hpp"

using work_list = std::vector<std::function<void()>>;

struct CUstream_st {
  int device = 0;
  bool is_blocking = true;  // keeps its order with the legacy stream
  std::deque<std::function<void()>> waiting{};
  std::size_t started = 0;  // so far, of all its work
  bool is_capturing = false, is_invalidated = false;
  long captured_calls = 0;
  work_list captured{};
};

struct CUevent_st {
  int device;
  cudaStream_t stream = nullptr;
  std::size_t position = 0;  // in the stream's work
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

// Each GPU has a legacy stream of its own.
cudaStream_t resolved(cudaStream_t stream) {
  static auto* const legacy = new CUstream_st[max_devices]{{.device = 0}, {.device = 1}};
  const int device = current_device();
  if (!is_legacy(stream)) return stream;
  streams.insert(legacy + device);
  return legacy + device;
}

std::size_t end_of(cudaStream_t stream) { return stream->started + stream->waiting.size(); }

void run_until(cudaStream_t stream, std::size_t position) {
  if (stream->started >= position) return;
  const exposed_memory exposed(stream->device);
  while (stream->started < position) {
    const std::function<void()> work = std::move(stream->waiting.front());
    stream->waiting.pop_front();
    ++stream->started;
    work();
  }
}

void finish(cudaStream_t stream) { run_until(stream, end_of(stream)); }

// Returns whether there were any.
bool invalidate_captures(int device) {
  bool found = false;
  for (CUstream_st* stream : streams) {
    if (stream->device == device && stream->is_capturing) found = stream->is_invalidated = true;
  }
  return found;
}

// Before each call of a capture.
bool capture_is_broken(cudaStream_t stream) {
  if (stream->captured_calls++ == settings.call_that_breaks_captures) invalidate_captures(stream->device);
  return stream->is_invalidated;
}

}  // namespace

// On each GPU, either the legacy stream has waiting work, or the blocking streams have, and never both.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard lock(api_mutex);
  if (should_fail()) return failure(cudaErrorUnknown);
  if (is_legacy(stream)) {
    stream = resolved(stream);
    for (CUstream_st* other : streams) {
      if (other != stream && other->is_blocking && other->device == stream->device) finish(other);
    }
  } else if (!streams.contains(stream) || stream->device != current_device()) {
    return failure(cudaErrorInvalidResourceHandle);
  } else if (stream->is_blocking) {
    finish(resolved(cudaStreamLegacy));
  }
  if (!stream->is_capturing) return stream->waiting.push_back(std::move(work)), cudaSuccess;
  if (capture_is_broken(stream)) return failure(cudaErrorStreamCaptureInvalidated);
  return stream->captured.push_back(std::move(work)), cudaSuccess;
}

void finish_all_streams(int device) {
  for (CUstream_st* stream : streams) {
    if (stream->device == device) finish(stream);
  }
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
    stop("a graph would keep an address of the host's, for a copy in each replay");
  observed.bytes_to_device += from_host && !to_host ? static_cast<long>(bytes) : 0;
  observed.bytes_to_host += to_host && !from_host ? static_cast<long>(bytes) : 0;
  return enqueue(stream, [=] {
    const exposed_memory source(device_of(from)), destination(device_of(to));
    std::memcpy(to, from, bytes);
  });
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
  stream = resolved(stream);
  if (stream->is_capturing) stop("a capture cannot wait for its own stream");
  ++observed.waits;
  finish(stream);
  return should_fail() ? failure(cudaErrorUnknown) : cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const std::lock_guard lock(api_mutex);
  if (invalidate_captures(current_device())) return failure(cudaErrorStreamCaptureUnsupported);
  finish_all_streams(current_device());
  return cudaSuccess;
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  const std::lock_guard lock(api_mutex);
  *device = resolved(stream)->device;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return make_object(event, {current_device()}) ? cudaSuccess : failure(cudaErrorUnknown);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy_object(event), cudaSuccess; }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::lock_guard lock(api_mutex);
  if (resolved(stream)->device != event->device) return failure(cudaErrorInvalidResourceHandle);
  if (resolved(stream)->is_capturing) stop("events in a capture are not simulated");
  event->stream = resolved(stream);
  event->position = end_of(event->stream);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return enqueue(stream, [recorded = *event] {
    if (streams.contains(recorded.stream))
      run_until(recorded.stream, std::min(recorded.position, end_of(recorded.stream)));
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  const std::lock_guard lock(api_mutex);
  if (is_legacy(stream)) return failure(cudaErrorStreamCaptureUnsupported);
  if (stream->is_capturing) return failure(cudaErrorIllegalState);
  if (should_fail()) return failure(cudaErrorUnknown);
  stream->is_capturing = true;
  stream->is_invalidated = false;
  stream->captured_calls = 0;
  ++observed.captures;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::lock_guard lock(api_mutex);
  *graph = nullptr;
  if (!stream->is_capturing) return failure(cudaErrorIllegalState);
  const bool is_broken = capture_is_broken(stream);
  stream->is_capturing = false;
  const work_list captured = std::exchange(stream->captured, {});
  if (is_broken) return ++observed.broken_captures, failure(cudaErrorStreamCaptureInvalidated);
  return make_object(graph, {stream->device, captured}) ? cudaSuccess : failure(cudaErrorUnknown);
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
