// The CUDA graphs of one program. A graph holds its sizes and addresses, so each set of those needs its own.
#pragma once

#include <cstdint>
#include <weft/detail/cuda/device.hpp>

namespace weft::detail::cuda_backend {

class graph_cache {
 public:
  // Starts the launches of `work`. A signature that has come once is likely to come again, so its second run records
  // them. Returns whether `work` was called.
  bool run(device& own, hash_t signature, const auto& work) {
    entry* oldest = entries_;
    for (entry& known : entries_) {
      if (known.last_run != 0 && known.signature == signature) return run_again(own, known, work);
      if (known.last_run < oldest->last_run) oldest = &known;
    }
    work();
    oldest->graph.reset();
    oldest->signature = signature;
    oldest->last_run = ++runs_;
    oldest->is_too_long = own.launches() > most_launches;
    return true;
  }

 private:
  static constexpr std::uint64_t most_launches = 20'000;  // a graph takes kilobytes for each

  struct entry {
    hash_t signature = 0;
    std::uint64_t last_run = 0;
    bool is_too_long = false, has_checks = false;
    held<cudaGraphExec_t> graph{[](cudaGraphExec_t own) { tolerate(cudaGraphExecDestroy(own)); }};
  };

  bool run_again(device& own, entry& known, const auto& work) {
    known.last_run = ++runs_;
    if (known.is_too_long) return work(), true;
    const bool records = known.graph.get() == nullptr;
    if (records) {
      own.node_info(known.graph, work);
      known.has_checks = own.may_have_failed();
    }
    own.replay(known.graph.get(), known.has_checks);
    return records;
  }

  entry entries_[8];
  std::uint64_t runs_ = 0;
};

}  // namespace weft::detail::cuda_backend
