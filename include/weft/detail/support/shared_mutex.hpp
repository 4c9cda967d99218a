// A mutex for readers and a writer, which does nothing where the standard library has no threads.
#pragma once

#include <shared_mutex>
#include <weft/detail/support/mutex.hpp>

namespace weft::detail {

#if defined(WEFT_DETAIL_HAS_SYSTEM) || defined(__STDCPP_THREADS__)
using std::shared_mutex;
#else
struct shared_mutex : mutex {
  static void lock_shared() {}
  static void unlock_shared() {}
};
#endif

}  // namespace weft::detail
