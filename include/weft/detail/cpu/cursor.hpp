// Walks a step's loop nest, and keeps the offset of each access up to date.
#pragma once

#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/plan/view.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::cpu_backend {

// Counts through the loops [first_loop, last_loop) of a step. All kernels share it.
class odometer {
 public:
  // Moves `offsets` from iteration 0 to `position`, which must exist. Fills `deltas`, [loops, accesses], with how far
  // each access moves when that loop steps and the loops inside it restart.
  WEFT_DETAIL_NOINLINE void start(const kernel::launch& launch, int first_loop, int last_loop, index_t position,
                                  index_t* offsets, index_t* deltas) {
    const int accesses = launch.step->loop_accesses, strides_per_access = launch.step->loops,
              loops = last_loop - first_loop;
    lengths_ = launch.lengths() + first_loop;
    const index_t* strides = launch.strides(0) + first_loop;
    for (int loop = 0; loop < loops; ++loop) {
      const index_t length = lengths_[loop];
      const index_t done = position < length ? position : position % length;
      position = position < length ? 0 : position / length;
      remaining_[loop] = length - done;
      for (int access = 0; access < accesses; ++access) {
        const index_t* stride = strides + (access * strides_per_access + loop);
        offsets[access] += done * *stride;
        deltas[loop * accesses + access] =
            loop == 0 ? *stride : deltas[(loop - 1) * accesses + access] + *stride - lengths_[loop - 1] * stride[-1];
      }
    }
    remaining_[max(loops - 1, 0)] = -1;  // the outermost never starts again
    for (int access = 0; loops == 0 && access < accesses; ++access) deltas[access] = 0;
  }

  // Returns the loop that steps.
  WEFT_DETAIL_INLINE int advance() {
    int loop = 0;
    for (; --remaining_[loop] == 0; ++loop) [[unlikely]]
      remaining_[loop] = lengths_[loop];
    return loop;
  }

 private:
  index_t remaining_[plan::max_loops];
  const index_t* lengths_;
};

// An odometer, with the offset of each access.
template <int Accesses> struct access_cursor {
  odometer counter;
  index_t offsets[Accesses + 1];
  index_t deltas[plan::max_loops * Accesses + 1];

  WEFT_DETAIL_INLINE void start(const kernel::launch& launch, int first_loop, int last_loop, const index_t* origins,
                                index_t position) {
    if constexpr (Accesses > 0) __builtin_memcpy(offsets, origins, Accesses * sizeof(index_t));
    counter.start(launch, first_loop, last_loop, position, offsets, deltas);
  }

  WEFT_DETAIL_INLINE const index_t* next_deltas() { return deltas + counter.advance() * Accesses; }
};

}  // namespace weft::detail::cpu_backend
