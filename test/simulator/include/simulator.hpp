// What a test may change and observe of the simulated GPUs.
#pragma once

#include <cstddef>
#include <set>
#include <string>

namespace simulator {

struct configuration {
  bool has_driver = true;
  int devices = 2;  // at most
  std::size_t largest_allocation = ~std::size_t{0};
  long calls_before_failure = -1;  // of those that start work or make an object; negative for never
  std::string removed_barrier;     // one of `observations::barriers`
  bool libraries_decline = false;  // cuBLASLt and cuDNN offer no algorithm
  std::size_t dnn_version = 91900;
  std::size_t dnn_workspace_bytes = 4096;  // of each new plan, unless it has the fallback engine
  // Before this call of each capture, another thread waits for the whole GPU. The last call is the capture's end.
  long call_that_breaks_captures = -1;
  bool nccl_hangs = false;      // its operations run until their communicator is aborted
  bool nccl_has_error = false;  // an asynchronous one, once an operation has run
  void (*after_nccl_abort)() = nullptr;
};

struct observations {
  long kernel_launches = 0, graph_launches = 0, captures = 0, waits = 0, allocations = 0;
  long bytes_to_device = 0, bytes_to_host = 0;
  long blas_gemms = 0, convolutions = 0, filter_gradients = 0;
  long broken_captures = 0, nccl_operations = 0;
  std::set<int> contexts;             // the GPUs on which a call has needed one
  std::set<std::string> barriers;     // as "file:line"
  std::set<std::string> dnn_engines;  // that were launched, by their names in dnn.cpp
};

inline configuration settings;
inline observations observed;

// Allocations, streams, graphs, and the libraries' handles and descriptors.
inline long live_objects = 0;

}  // namespace simulator
