// How a failed check reaches the host. The host does not wait after each kernel, so a failed check sets a flag on the
// device, and later kernels do nothing once it is set.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/plan/kernel_shape.hpp>

namespace weft::detail::cuda_backend {

// Lives on the GPU, and has all bits set while no check has failed. A failure is written 16 bits to a word, below a key
// (the check, then the position) that is the same in each word. So atomicMin leaves every word of the earliest failure,
// without a lock.
struct error_flag {
  using word = unsigned long long;
  static constexpr unsigned words_per_value = 4, type_word = 2 * words_per_value;
  static constexpr unsigned position_bits = 41;

  word launch;                  // the number of the first launch that failed
  word checks;                  // the host's address of that launch's first plan::check_entry
  word payload[type_word + 1];  // the left value, the right value, their type

  [[nodiscard]] bool is_clear() const { return launch == ~word{0}; }

  [[nodiscard]] kernel::check_failure::finding first() const {
    kernel::check_failure::finding failure;
    failure.check = static_cast<int>(payload[0] >> (16 + position_bits));
    failure.type = static_cast<dtype>(payload[type_word] & 0xFFFFU);
    for (unsigned i = 0; i < words_per_value; ++i) {
      failure.left |= (payload[i] & 0xFFFFU) << (16 * i);
      failure.right |= (payload[words_per_value + i] & 0xFFFFU) << (16 * i);
    }
    return failure;
  }
};

static_assert(plan::max_fused_nodes <= 1 << (48 - error_flag::position_bits));

// One launch's use of the flag.
struct error_guard {
  error_flag* flag;  // null if nothing can have failed, and this launch cannot
  error_flag::word launch;
  error_flag::word checks;

  // The same in all threads of a launch, even of the one that fails.
  [[nodiscard]] __device__ bool is_stopped() const {
    return flag != nullptr && *static_cast<volatile error_flag::word*>(&flag->launch) < launch;
  }

  __device__ void report(int check, index_t position, dtype type, std::uint64_t left, std::uint64_t right) const {
    constexpr unsigned per_value = error_flag::words_per_value;
    constexpr index_t last_position = (index_t{1} << error_flag::position_bits) - 1;
    const auto clamped_position = static_cast<error_flag::word>(position < last_position ? position : last_position);
    const error_flag::word key = (static_cast<error_flag::word>(check) << error_flag::position_bits | clamped_position)
                                 << 16U;
    if (*static_cast<volatile error_flag::word*>(flag->payload) < key) return;
    atomicMin(&flag->launch, launch);
    atomicMin(&flag->checks, checks);
    for (unsigned i = 0; i < error_flag::type_word; ++i)
      atomicMin(flag->payload + i, key | ((i < per_value ? left : right) >> (16 * (i % per_value)) & 0xFFFFU));
    atomicMin(flag->payload + error_flag::type_word, key | static_cast<error_flag::word>(type));
  }
};

}  // namespace weft::detail::cuda_backend
