// Tells when `main` has ended. CUDA and its libraries then take themselves apart in an order that nobody controls, and
// any call is undefined. So what a static object holds on a GPU is left to the end of the process.
#pragma once

#include <atomic>
#include <cstdlib>

namespace weft::detail::cuda_backend {

inline std::atomic<bool> process_is_exiting = false;

// Exit handlers and static destructors run from the latest to the earliest, so this one comes before those of all that
// has been set up so far.
inline void add_exit_handler() {
  static_cast<void>(std::atexit([] { process_is_exiting = true; }));
}

// The libraries add handlers whenever they load a part. But the thread that ends the process destroys its thread_local
// objects before any handler runs, so the main thread can add the very last one.
inline const bool main_thread_adds_exit_handler = [] {
  struct at_thread_end {
    ~at_thread_end() { add_exit_handler(); }
  };
  thread_local const at_thread_end last;
  return true;
}();

}  // namespace weft::detail::cuda_backend
