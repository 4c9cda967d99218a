// Chooses one of cuDNN's engines for a convolution, and launches it. The choice follows cuDNN's heuristics and no
// timing, so it is the same in every run.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>
#include <weft/detail/cuda/dnn_graph.hpp>

namespace weft::detail::cuda_backend {

class dnn_plan {
 public:
  // Takes the first fit engine for which `launch(*this)` succeeds, since an engine may refuse as late as that.
  WEFT_DETAIL_COLD dnn_plan(const dnn_target& target, const dnn_problem& problem, const auto& launch)
      : graph_(target, problem) {
    if (graph_.descriptor() == nullptr) return;
    cudnnStatus_t status = CUDNN_STATUS_NOT_SUPPORTED;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      std::vector<owned<dnn_descriptor>> candidates = engines_by(mode, target);
      for (owned<dnn_descriptor>& candidate : candidates) {
        if (!is_fit(*candidate, problem) || !adopt(std::move(candidate), target)) continue;
        status = launch(*this);
        if (status == CUDNN_STATUS_SUCCESS) return;
      }
    }
    // Then CUDA is at fault and not the engines, and a later run must ask them again.
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_EXECUTION_FAILED) check_status(status, "cudnnBackendExecute");
    plan_ = {};
  }

  [[nodiscard]] bool has_engine() const { return static_cast<bool>(plan_); }
  [[nodiscard]] index_t workspace_bytes() const { return workspace_bytes_; }

  // On the handle's stream.
  cudnnStatus_t launch(cudnnHandle_t handle, const void* const (&tensors)[dnn_tensors], void* workspace) const {
    const std::int64_t ids[] = {dnn_graph::id_of(image_tensor), dnn_graph::id_of(filter_tensor),
                                dnn_graph::id_of(result_tensor)};
    dnn_descriptor addresses(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    addresses.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, dnn_tensors,
                  static_cast<const void*>(tensors));
    addresses.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, dnn_tensors, ids);
    addresses.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace);
    addresses.finalize();
    return cudnnBackendExecute(handle, plan_->get(), addresses.get());
  }

 private:
  // Engines with their settings, the fastest first.
  [[nodiscard]] std::vector<owned<dnn_descriptor>> engines_by(cudnnBackendHeurMode_t mode,
                                                              [[maybe_unused]] const dnn_target& target) const {
    dnn_descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, *graph_.descriptor());
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
#if CUDNN_VERSION >= 91100
    if (target.properties) heuristics.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, *target.properties);
#endif
    if (!is_supported(heuristics.try_finalize(), "cudnnBackendFinalize")) return {};
    const std::int64_t room = heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
    std::vector<owned<dnn_descriptor>> engines;
    std::vector<cudnnBackendDescriptor_t> handles;
    for (std::int64_t i = 0; i < room; ++i) {
      engines.push_back(owned<dnn_descriptor>(new dnn_descriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)));
      handles.push_back(engines.back()->get());
    }
    // Only now does cuDNN drop those that cannot take the graph.
    engines.resize(static_cast<std::size_t>(heuristics.read(
        CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, room, static_cast<void*>(handles.data()))));
    return engines;
  }

  // A mask of the notes. They are read as integers, since a newer library has more than its headers name.
  static std::uint64_t notes_of(const dnn_descriptor& engine, dnn_descriptor::attribute name,
                                cudnnBackendAttributeType_t type) {
    std::uint32_t notes[64]{};
    const std::int64_t count =
        engine.read(name, type, min<std::int64_t>(engine.read(name, type, 0, nullptr), 64), notes);
    std::uint64_t mask = 0;
    for (std::int64_t i = 0; i < min<std::int64_t>(count, 64); ++i)
      mask |= notes[i] < 64 ? std::uint64_t{1} << notes[i] : 0;
    return mask;
  }

  static bool is_fit(const dnn_descriptor& candidate, const dnn_problem& problem) {
    const dnn_descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendDescriptor_t handle = engine.get();
    if (candidate.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, static_cast<void*>(&handle)) == 0)
      return false;
    const std::uint64_t numerics = notes_of(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE);
    const std::uint64_t behavior = notes_of(engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE);
    const auto has = [](std::uint64_t mask, unsigned note) { return (mask >> note & 1U) != 0; };
    // Winograd's method and the FFT turn infinities into NaN, and let pixels through taps of zero. A conversion may be
    // to float16, whose range no `product_precision` allows.
    for (const cudnnBackendNumericalNote_t note :
         {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION,
          CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, CUDNN_NUMERICAL_NOTE_FFT, CUDNN_NUMERICAL_NOTE_WINOGRAD,
          CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4, CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6,
          CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13}) {
      if (has(numerics, note)) return false;
    }
    // Code that is compiled for a plan takes seconds for each new size, and goes with the plan, which a CUDA graph may
    // outlast.
    if (has(behavior, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)) return false;
    return problem.allows_tensor_cores || !has(numerics, CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  }

  // Engines refuse with all kinds of status.
  bool adopt(owned<dnn_descriptor> engine, const dnn_target& target) {
    plan_ = owned<dnn_descriptor>(new dnn_descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR));
    engine_ = std::move(engine);
    plan_->set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, *engine_);
    if (!target.properties) plan_->set(dnn_target::plan_handle, CUDNN_TYPE_HANDLE, target.handle);
    if (plan_->try_finalize() != CUDNN_STATUS_SUCCESS) return false;
    WEFT_DETAIL_CHECKED(cudnnBackendGetAttribute(plan_->get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                                 CUDNN_TYPE_INT64, 1, nullptr, &workspace_bytes_));
    return true;
  }

  dnn_graph graph_;
  owned<dnn_descriptor> engine_, plan_;
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace weft::detail::cuda_backend
