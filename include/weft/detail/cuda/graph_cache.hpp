// The CUDA graphs of one program, in a least-recently-used cache. A graph holds its sizes and addresses, so each set of
// those, its signature, needs another graph.
#pragma once

#include <cstdint>
#include <weft/detail/cuda/device.hpp>

namespace weft::detail::cuda_backend {

class graph_cache {
 public:
  // Launches what `work` launches. A signature that has come once is likely to come again, so its second run captures a
  // graph. Returns whether `work` was called.
  bool run(device& gpu, hash_t signature, const auto& work) {
    entry* oldest = entries_;
    for (entry& cached : entries_) {
      if (cached.last_run != 0 && cached.signature == signature) return run_again(gpu, cached, work);
      if (cached.last_run < oldest->last_run) oldest = &cached;
    }
    work();
    oldest->graph.reset();
    oldest->signature = signature;
    oldest->last_run = ++runs_;
    oldest->is_too_long = gpu.launches() > max_launches;
    return true;
  }

 private:
  static constexpr std::uint64_t max_launches = 20'000;  // a graph takes kilobytes for each

  struct entry {
    hash_t signature = 0;
    std::uint64_t last_run = 0;
    bool is_too_long = false, has_checks = false;
    unique_handle<cudaGraphExec_t> graph{[](cudaGraphExec_t handle) { ignore_status(cudaGraphExecDestroy(handle)); }};
  };

  bool run_again(device& gpu, entry& cached, const auto& work) {
    cached.last_run = ++runs_;
    if (cached.is_too_long) return work(), true;
    const bool captures = cached.graph.get() == nullptr;
    if (captures) {
      gpu.capture(cached.graph, work);
      cached.has_checks = gpu.may_have_failed();
    }
    gpu.replay(cached.graph.get(), cached.has_checks);
    return captures;
  }

  entry entries_[8];
  std::uint64_t runs_ = 0;
};

}  // namespace weft::detail::cuda_backend
