// The CUDA graphs of one program, in a least-recently-used cache. A graph holds its sizes and addresses, so each set of
// those, its signature, needs another graph.
#pragma once

#include <cstdint>
#include <weft/detail/cuda/device.hpp>

namespace weft::detail::cuda_backend {

class graph_cache {
 public:
  // Launches what `work` launches. A signature that has come once is likely to come again, so its second run captures a
  // graph. Returns whether `work` was called. That may be twice, if a capture fails, which launches nothing.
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
    oldest->attempts_left = gpu.launches() > max_launches ? 0 : max_attempts;
    return true;
  }

 private:
  static constexpr std::uint64_t max_launches = 20'000;  // a graph takes kilobytes for each
  // A thread that breaks a capture gets an error too, so one that keeps doing so is soon left in peace.
  static constexpr int max_attempts = 3;

  struct entry {
    hash_t signature = 0;
    std::uint64_t last_run = 0;
    int attempts_left = 0;  // to capture it
    bool has_checks = false;
    unique_handle<cudaGraphExec_t> graph{[](cudaGraphExec_t handle) { ignore_status(cudaGraphExecDestroy(handle)); }};
  };

  bool run_again(device& gpu, entry& cached, const auto& work) {
    cached.last_run = ++runs_;
    const bool captures = cached.graph.get() == nullptr;
    if (captures) {
      if (cached.attempts_left == 0) return work(), true;
      --cached.attempts_left;
      if (!gpu.try_capture(cached.graph, work)) return work(), true;
      cached.has_checks = gpu.may_have_failed();
    }
    gpu.replay(cached.graph.get(), cached.has_checks);
    return captures;
  }

  entry entries_[8];
  std::uint64_t runs_ = 0;
};

}  // namespace weft::detail::cuda_backend
