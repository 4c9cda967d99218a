// The one `try` of the run time, so that it also compiles without exceptions.
#pragma once

#include <exception>

namespace weft::detail {

// Calls `work`, and gives what it threw, or null.
template <class Work> std::exception_ptr failure_of(Work work) {
#ifdef __cpp_exceptions
  try {
    work();
  } catch (...) {
    return std::current_exception();
  }
#else
  work();
#endif
  return nullptr;
}

}  // namespace weft::detail
