// Waiting for another thread without a lock.
#pragma once

#if defined(__unix__) || defined(__APPLE__)
#include <sched.h>

#include <ctime>
#elif defined(_WIN32)
#include <thread>
#endif

namespace weft::detail {

// One round of waiting. `rounds` starts at 0; as it grows, the thread spins, then yields its core, then sleeps.
inline void back_off(int& rounds) {
  constexpr int spins = 1000, yields = 10'000;
  if (rounds < spins + yields) ++rounds;
#if defined(__unix__) || defined(__APPLE__)
  const std::timespec nap{0, 50'000};
  if (rounds == spins + yields) {
    ::nanosleep(&nap, nullptr);
  } else if (rounds > spins) {
    ::sched_yield();
  }
#elif defined(_WIN32)
  if (rounds > spins) std::this_thread::yield();
#endif
#if defined(__x86_64__)
  __asm__ volatile("pause");
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

}  // namespace weft::detail
