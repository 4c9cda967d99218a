// How a failed check reaches the host. The host does not wait after each kernel, so later kernels look at the verdict
// and do nothing once a check has failed.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/plan/kernel_shape.hpp>

namespace weft::detail::cuda_backend {

// Lives on the GPU, and has all bits set while no check has failed. Each word of a finding has the same key above 16
// bits of its own, so that taking minima, without a lock, leaves all words of the earliest finding.
struct verdict {
  using word = unsigned long long;
  static constexpr int words = 9;  // four for each value, then the type
  static constexpr unsigned position_bits = 41;

  word launch;
  word checks;  // the host's address of that launch's first plan::check_entry
  word finding[words];

  [[nodiscard]] bool is_clear() const { return launch == ~word{0}; }

  [[nodiscard]] kernel::check_failure::finding first() const {
    kernel::check_failure::finding found;
    found.check = static_cast<int>(finding[0] >> (16 + position_bits));
    found.type = static_cast<dtype>(finding[8] & 0xFFFFU);
    for (unsigned i = 0; i < 4; ++i) {
      found.left |= (finding[i] & 0xFFFFU) << (16 * i);
      found.right |= (finding[4 + i] & 0xFFFFU) << (16 * i);
    }
    return found;
  }
};

static_assert(plan::most_nodes <= 1 << (48 - verdict::position_bits));

// What each launch is given.
struct watch {
  verdict* own;  // null if nothing can have failed, and this launch cannot
  verdict::word launch;
  verdict::word checks;

  // The same in all threads of a launch, even of the one that fails.
  [[nodiscard]] __device__ bool is_stopped() const {
    return own != nullptr && *static_cast<volatile verdict::word*>(&own->launch) < launch;
  }

  __device__ void report(int check, index_t position, dtype type, std::uint64_t left, std::uint64_t right) const {
    constexpr index_t last_position = (index_t{1} << verdict::position_bits) - 1;
    const auto place = static_cast<verdict::word>(position < last_position ? position : last_position);
    const verdict::word key = (static_cast<verdict::word>(check) << verdict::position_bits | place) << 16U;
    if (*static_cast<volatile verdict::word*>(own->finding) < key) return;
    atomicMin(&own->launch, launch);
    atomicMin(&own->checks, checks);
    for (unsigned i = 0; i < 8; ++i)
      atomicMin(own->finding + i, key | ((i < 4 ? left : right) >> (16 * (i % 4)) & 0xFFFFU));
    atomicMin(own->finding + 8, key | static_cast<verdict::word>(type));
  }
};

}  // namespace weft::detail::cuda_backend
