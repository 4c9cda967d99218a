#pragma once

#if __has_include(<sched.h>)
#include <sched.h>

#include <ctime>
#endif

namespace weft::detail {

// One round of waiting for another thread, from `waited` = 0 on. It spins, then lets others have the core, then sleeps.
inline void back_off(int& waited) {
  constexpr int spins = 1000, yields = 10'000;
  if (waited < spins + yields) ++waited;
#if __has_include(<sched.h>)
  const std::timespec nap{0, 50'000};
  if (waited > spins) waited < spins + yields ? ::sched_yield() : ::nanosleep(&nap, nullptr);
#endif
#if defined(__x86_64__)
  __asm__ volatile("pause");
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

}  // namespace weft::detail
