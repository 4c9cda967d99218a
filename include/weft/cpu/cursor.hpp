#pragma once

#include <weft/kernel/launch.hpp>
#include <weft/plan/view.hpp>
#include <weft/support/macros.hpp>

namespace weft::detail::host {

// Walks the loops [first_loop, last_loop) of a step, and keeps the offset of each access.
template <int Accesses> class cursor {
 public:
  index_t offsets[Accesses + 1];

  // Starts at iteration `position`, which must exist.
  WEFT_DETAIL_NOINLINE cursor(const kernel::launch& l, int first_loop, int last_loop, const index_t* origins,
                              index_t position)
      : lengths_(l.lengths() + first_loop),
        strides_(l.strides(0) + first_loop),
        pitch_(l.step->loops),
        loops_(last_loop - first_loop) {
    for (int a = 0; a < Accesses; ++a) {
      offsets[a] = origins[a];
      steps_[a] = loops_ == 0 ? 0 : strides_[a * pitch_];
    }
    counters_[0] = 0;
    for (int loop = 0; loop < loops_; ++loop) {
      const bool within = position < lengths_[loop];
      counters_[loop] = within ? position : position % lengths_[loop];
      position = within ? 0 : position / lengths_[loop];
      move(loop, counters_[loop]);
    }
    innermost_ = loops_ == 0 ? 1 : lengths_[0];
  }

  WEFT_DETAIL_INLINE void advance() {
    for (int a = 0; a < Accesses; ++a) offsets[a] += steps_[a];
    if (++counters_[0] == innermost_ && loops_ > 1) carry();
  }

 private:
  void move(int loop, index_t distance) {
    for (int a = 0; a < Accesses; ++a) offsets[a] += distance * strides_[a * pitch_ + loop];
  }

  WEFT_DETAIL_NOINLINE void carry() {
    for (int loop = 0; loop + 1 < loops_ && counters_[loop] == lengths_[loop]; ++loop) {
      move(loop, -counters_[loop]);
      counters_[loop] = 0;
      move(loop + 1, 1);
      ++counters_[loop + 1];
    }
  }

  index_t steps_[Accesses + 1];
  index_t counters_[plan::max_loops];
  const index_t* lengths_;
  const index_t* strides_;
  index_t pitch_;
  index_t innermost_;
  int loops_;
};

}  // namespace weft::detail::host
