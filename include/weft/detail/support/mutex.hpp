// A mutex, which does nothing where the standard library has no threads.
#pragma once

#include <mutex>
#include <weft/detail/support/macros.hpp>

namespace weft::detail {

#if defined(WEFT_DETAIL_HAS_SYSTEM) || defined(__STDCPP_THREADS__)
using std::mutex;
#else
struct mutex {
  static void lock() {}
  static void unlock() {}
};
#endif

}  // namespace weft::detail
