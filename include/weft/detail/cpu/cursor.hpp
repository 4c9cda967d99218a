#pragma once

#include <weft/detail/kernel/launch.hpp>
#include <weft/detail/plan/view.hpp>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::cpu_backend {

// Counts through the loops [first_loop, last_loop) of a step. All kernels share it.
class odometer {
 public:
  // Moves `offsets` from iteration 0 to `position`, which must exist. For each loop, `moves` gets what each access
  // moves by when that loop steps and those inside it start again.
  WEFT_DETAIL_NOINLINE void start(const kernel::launch& l, int first_loop, int last_loop, index_t position,
                                  index_t* offsets, index_t* moves) {
    const int accesses = l.step->loop_accesses, pitch = l.step->loops, loops = last_loop - first_loop;
    lengths_ = l.lengths() + first_loop;
    const index_t* strides = l.strides(0) + first_loop;
    for (int loop = 0; loop < loops; ++loop) {
      const index_t length = lengths_[loop];
      const index_t done = position < length ? position : position % length;
      position = position < length ? 0 : position / length;
      left_[loop] = length - done;
      for (int a = 0; a < accesses; ++a) {
        const index_t* stride = strides + (a * pitch + loop);
        offsets[a] += done * *stride;
        moves[loop * accesses + a] =
            loop == 0 ? *stride : moves[(loop - 1) * accesses + a] + *stride - lengths_[loop - 1] * stride[-1];
      }
    }
    left_[max(loops - 1, 0)] = -1;  // the outermost never starts again
    for (int a = 0; loops == 0 && a < accesses; ++a) moves[a] = 0;
  }

  // Returns the loop that steps.
  WEFT_DETAIL_INLINE int advance() {
    int loop = 0;
    for (; --left_[loop] == 0; ++loop) left_[loop] = lengths_[loop];
    return loop;
  }

 private:
  index_t left_[plan::max_loops];
  const index_t* lengths_;
};

// The offset of each access, as some loops go round.
template <int Accesses> struct cursor {
  odometer counter;
  index_t offsets[Accesses + 1];
  index_t moves[plan::max_loops * Accesses + 1];

  WEFT_DETAIL_INLINE void start(const kernel::launch& l, int first_loop, int last_loop, const index_t* origins,
                                index_t position) {
    if constexpr (Accesses > 0) __builtin_memcpy(offsets, origins, Accesses * sizeof(index_t));
    counter.start(l, first_loop, last_loop, position, offsets, moves);
  }

  WEFT_DETAIL_INLINE const index_t* next_move() { return moves + counter.advance() * Accesses; }
};

}  // namespace weft::detail::cpu_backend
