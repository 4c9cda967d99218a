// cuDNN's graph API, for graphs of one convolution. Its heuristics offer every kind of unfit engine first.
#include <cudnn_graph.h>

#include <cstdio>
#include <utility>

#include "dnn_descriptor.hpp"
#include "internals.hpp"

struct cudnnContext {
  int device = 0;
  cudaStream_t stream = nullptr;
};

namespace simulator {

struct dnn_engine {
  const char* name;
  int numerical_note = -1, behavior_note = -1;
  bool is_fallback = false;  // it alone needs no workspace, and takes any alignment
  bool refuses_plan = false, refuses_launch = false;
};

}  // namespace simulator

using namespace simulator;

namespace {

constexpr dnn_engine engines[] = {
    {.name = "nondeterministic", .numerical_note = CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC},
    {.name = "winograd", .numerical_note = CUDNN_NUMERICAL_NOTE_WINOGRAD},
    {.name = "fft", .numerical_note = CUDNN_NUMERICAL_NOTE_FFT},
    {.name = "converting", .numerical_note = CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS},
    {.name = "narrow sums", .numerical_note = CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION},
    {.name = "compiled", .behavior_note = CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION},
    {.name = "no plan", .refuses_plan = true},
    {.name = "no launch", .refuses_launch = true},
    {.name = "tensor cores", .numerical_note = CUDNN_NUMERICAL_NOTE_TENSOR_CORE},
    {.name = "plain"},
    {.name = "fallback", .is_fallback = true},
};

thread_local const char* last_error = "";

cudnnStatus_t refuse(const char* reason, cudnnStatus_t status = CUDNN_STATUS_BAD_PARAM) {
  last_error = reason;
  return status;
}

dnn_descriptor& at(cudnnBackendDescriptor_t descriptor) { return *static_cast<dnn_descriptor*>(descriptor); }

bool has_device_descriptors() { return settings.dnn_version >= 90800; }

cudnnStatus_t finalize_operation(dnn_descriptor& self) {
  const bool for_filter = self.kind == gradient_kind;
  // Each kind numbers its attributes from alpha on.
  const int alpha =
      for_filter ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA;
  const dnn_descriptor* const window = self.part(alpha + 2, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  const dnn_descriptor *const w = self.part(alpha + 3, CUDNN_BACKEND_TENSOR_DESCRIPTOR),
                              *const x = self.part(alpha + 4, CUDNN_BACKEND_TENSOR_DESCRIPTOR),
                              *const y = self.part(alpha + 5, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  if (window == nullptr || w == nullptr || x == nullptr || y == nullptr) return refuse("a part is not finalized");
  const convolution operation{.x = x->tensor(),
                              .w = w->tensor(),
                              .y = y->tensor(),
                              .strides = window->list(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                              .dilations = window->list(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                              .for_filter = for_filter,
                              .alpha = self.real(alpha),
                              .beta = self.real(alpha + 1)};
  if (!operation.is_consistent()) return refuse("the tensors overlap, or do not fit the convolution");
  const cudnnDataType_t sum_type = operation.x.type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  if (window->value<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE) != sum_type)
    stop("a convolution sums in another type");
  self.operation = std::make_shared<const convolution>(operation);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t finalize_window(const dnn_descriptor& self) {
  const numbers zeros(self.value(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS));
  for (const int name : {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_ATTR_CONVOLUTION_DILATIONS}) {
    if (self.list(name).size() != zeros.size() || std::ranges::min(self.list(name)) < 1)
      return refuse("each spatial axis needs a positive stride and dilation");
  }
  if (self.list(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS) != zeros ||
      self.list(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS) != zeros ||
      self.value<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) != CUDNN_CROSS_CORRELATION)
    stop("padding and flipped filters are not simulated");
  return CUDNN_STATUS_SUCCESS;
}

// `handle` is the attribute that may name the device anew.
cudnnStatus_t inherit(dnn_descriptor& self, const dnn_descriptor* from, int handle = -1) {
  if (from == nullptr) return refuse("a part is not finalized");
  if (handle >= 0 && !self.has(handle) && !has_device_descriptors()) return refuse("the handle is not set");
  self.operation = from->operation;
  self.engine = from->engine;
  self.device = self.has(handle) ? self.value<cudnnHandle_t>(handle)->device : from->device;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t finalize(dnn_descriptor& self) {
  switch (self.kind) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR: {
      const dnn_tensor tensor = self.tensor();
      if (tensor.lengths.size() != tensor.strides.size()) return refuse("each axis needs a stride");
      if (tensor.alignment <= 0 || tensor.alignment % size_of(tensor.type) != 0)
        return refuse("the alignment is no multiple of an element");
      return CUDNN_STATUS_SUCCESS;
    }
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:
      return finalize_window(self);
    case forward_kind:
    case gradient_kind:
      return finalize_operation(self);
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR: {
      const dnn_descriptor* const forward = self.part(CUDNN_ATTR_OPERATIONGRAPH_OPS, forward_kind);
      return inherit(self, forward != nullptr ? forward : self.part(CUDNN_ATTR_OPERATIONGRAPH_OPS, gradient_kind),
                     graph_handle);
    }
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR: {
      const cudnnStatus_t status =
          inherit(self, self.part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR));
      if (!self.has(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP)) return status;
      const dnn_descriptor* const device =
          self.part(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
      if (device == nullptr) return refuse("a part is not finalized");
      self.device = device->value<std::int32_t>(CUDNN_ATTR_DEVICEPROP_DEVICE_ID);
      return status;
    }
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR: {
      const cudnnStatus_t status = inherit(
          self, self.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR), plan_handle);
      if (status != CUDNN_STATUS_SUCCESS) return status;
      self.workspace_bytes = self.engine->is_fallback ? 0 : settings.dnn_workspace_bytes;
      return self.engine->refuses_plan ? refuse("the engine declines", CUDNN_STATUS_INTERNAL_ERROR) : status;
    }
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:
      if (self.list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS).size() !=
          self.list<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).size())
        return refuse("each id needs a pointer");
      return CUDNN_STATUS_SUCCESS;
    default:
      return CUDNN_STATUS_SUCCESS;
  }
}

// As the real library does, it counts all engines when asked how many there are, and fills only the caller's
// descriptors.
std::int64_t list_engines(const dnn_descriptor& heuristics, std::int64_t room, const cudnnBackendDescriptor_t* to) {
  if (room == 0) return std::size(engines);
  const convolution& problem = *heuristics.operation;
  if (settings.libraries_decline || problem.x.type != problem.w.type || problem.x.type != problem.y.type) return 0;
  const bool is_aligned = std::min({problem.x.alignment, problem.w.alignment, problem.y.alignment}) >= 16;
  const bool falls_back =
      heuristics.value<cudnnBackendHeurMode_t>(CUDNN_ATTR_ENGINEHEUR_MODE) == CUDNN_HEUR_MODE_FALLBACK;
  std::int64_t count = 0;
  for (const dnn_engine& engine : engines) {
    if (count == room || engine.is_fallback != falls_back || (!is_aligned && !falls_back)) continue;
    if (to[count] == nullptr || at(to[count]).kind != CUDNN_BACKEND_ENGINECFG_DESCRIPTOR) break;
    at(to[count++]) = {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, true, {}, heuristics.operation, &engine, heuristics.device};
  }
  return count;
}

std::int64_t list_note(int note, std::int64_t room, void* to) {
  if (note >= 0 && room > 0) *static_cast<int*>(to) = note;
  return note >= 0 ? 1 : 0;
}

// Stops where the real library would read or write what it should not.
void* address_of(const dnn_tensor& tensor, const dnn_descriptor& pack) {
  const numbers ids = pack.list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto found = std::ranges::find(ids, tensor.id);
  if (found == ids.end()) stop("a tensor of cuDNN's has no address");
  void* const data = pack.list<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)[found - ids.begin()];
  if (!is_allocated(current_device(), data, tensor.span() * size_of(tensor.type)))
    stop("a tensor of cuDNN's is not in its GPU's memory");
  if (reinterpret_cast<std::uintptr_t>(data) % tensor.alignment != 0)
    stop("a tensor is less aligned than cuDNN was told");
  return data;
}

}  // namespace

std::size_t cudnnGetVersion() { return settings.dnn_version; }

const char* cudnnGetErrorString(cudnnStatus_t status) {
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_BAD_PARAM) return "CUDNN_STATUS_BAD_PARAM";
  return status == CUDNN_STATUS_EXECUTION_FAILED ? "CUDNN_STATUS_EXECUTION_FAILED" : "CUDNN_STATUS_INTERNAL_ERROR";
}

void cudnnGetLastErrorString(char* message, std::size_t room) {
  std::snprintf(message, room, "%s", std::exchange(last_error, ""));
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return make_object(handle, {.device = current_device()}) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_INTERNAL_ERROR;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy_object(handle), CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return handle->stream = stream, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind, cudnnBackendDescriptor_t* descriptor) {
  if (kind == CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR && !has_device_descriptors()) return CUDNN_STATUS_NOT_SUPPORTED;
  dnn_descriptor* created = nullptr;
  if (!make_object(&created, {kind})) return CUDNN_STATUS_INTERNAL_ERROR;
  *descriptor = created;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  return destroy_object(&at(descriptor)), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, std::int64_t count, const void* values) {
  dnn_descriptor& self = at(descriptor);
  if (self.is_final) return refuse("the descriptor is finalized");
  for (const attribute_rule& rule : attribute_rules) {
    if (rule.owner != self.kind || rule.name != name) continue;
    if (rule.type != (type == CUDNN_TYPE_FLOAT ? CUDNN_TYPE_DOUBLE : type))
      return refuse("the attribute has another type", CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE);
    if (count < 1 || count > rule.max_count) return refuse("the attribute has another count");
    const bool is_wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_DOUBLE || type == CUDNN_TYPE_HANDLE ||
                         type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    const auto* const first = static_cast<const std::byte*>(values);
    self.attributes[name].assign(first, first + count * (is_wide ? 8 : 4));
    return CUDNN_STATUS_SUCCESS;
  }
  return refuse("the descriptor has no such attribute");
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  dnn_descriptor& self = at(descriptor);
  if (self.is_final) return refuse("the descriptor is finalized");
  for (const attribute_rule& rule : attribute_rules) {
    if (rule.owner == self.kind && rule.is_required && !self.has(rule.name)) return refuse("an attribute is not set");
  }
  const cudnnStatus_t status = finalize(self);
  self.is_final = status == CUDNN_STATUS_SUCCESS;
  return status;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, std::int64_t room, std::int64_t* count,
                                       void* values) {
  const dnn_descriptor& self = at(descriptor);
  if (!self.is_final) return refuse("the descriptor is not finalized", CUDNN_STATUS_NOT_INITIALIZED);
  const auto is = [&](auto kind, auto expected_name, auto expected_type) {
    return self.kind == kind && name == expected_name && type == expected_type;
  };
  const auto* const descriptors = static_cast<const cudnnBackendDescriptor_t*>(values);
  std::int64_t written = 1;
  if (is(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR)) {
    written = list_engines(self, room, descriptors);
  } else if (is(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR) &&
             room == 1 && *descriptors != nullptr && at(*descriptors).kind == CUDNN_BACKEND_ENGINE_DESCRIPTOR) {
    at(*descriptors) = {CUDNN_BACKEND_ENGINE_DESCRIPTOR, true, {}, self.operation, self.engine, self.device};
  } else if (is(CUDNN_BACKEND_ENGINE_DESCRIPTOR, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE)) {
    written = list_note(self.engine->numerical_note, room, values);
  } else if (is(CUDNN_BACKEND_ENGINE_DESCRIPTOR, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE)) {
    written = list_note(self.engine->behavior_note, room, values);
  } else if (is(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64) &&
             room == 1) {
    *static_cast<std::int64_t*>(values) = static_cast<std::int64_t>(self.workspace_bytes);
  } else {
    return refuse("the descriptor has no such attribute");
  }
  if (count != nullptr) *count = written;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t execution_plan,
                                  cudnnBackendDescriptor_t variant_pack) {
  const std::lock_guard lock(api_mutex);
  const dnn_descriptor &plan = at(execution_plan), &pack = at(variant_pack);
  if (!plan.is_final || plan.kind != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR || !pack.is_final ||
      pack.kind != CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
    return refuse("the plan or its addresses are not finalized");
  if (handle->device != current_device() || plan.device != current_device()) stop("cuDNN's plan is for another GPU");
  if (plan.engine->refuses_launch) return refuse("the engine declines", CUDNN_STATUS_NOT_SUPPORTED_SHAPE);
  const convolution& problem = *plan.operation;
  void *const x = address_of(problem.x, pack), *const w = address_of(problem.w, pack),
              *const y = address_of(problem.y, pack);
  auto* const workspace = pack.value<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
  const std::size_t workspace_bytes = plan.workspace_bytes;
  const bool rounds =
      problem.x.type == CUDNN_DATA_FLOAT && plan.engine->numerical_note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
  const auto work = [=, device = current_device()] {
    if (workspace_bytes > 0) {
      if (!is_allocated(device, workspace, workspace_bytes)) stop("cuDNN's workspace is too small, or freed");
      fill_with_garbage(workspace, workspace_bytes);
    }
    problem.run(x, w, y, rounds ? tensor_float32_bits : exact);
  };
  if (enqueue(handle->stream, work) != cudaSuccess) return CUDNN_STATUS_EXECUTION_FAILED;
  ++(problem.for_filter ? observed.filter_gradients : observed.convolutions);
  observed.dnn_engines.insert(plan.engine->name + std::string(size_of(problem.x.type) == 2 ? ", 16 bits" : ""));
  return CUDNN_STATUS_SUCCESS;
}
