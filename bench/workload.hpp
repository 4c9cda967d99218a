// What the benchmark program knows of a workload.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace bench {

using array_sink = std::function<void(std::string_view name, std::span<const std::byte> elements)>;

// A model with its session and its inputs.
class workload {
 public:
  virtual ~workload() = default;

  virtual void run() = 0;
  // The inputs, as "input/<position>", and the trainable variables under their names.
  virtual void list_arrays(const array_sink& sink) = 0;
  // Of the latest run, as "result".
  virtual void list_result(const array_sink& sink) = 0;
  virtual std::string profile() = 0;
};

struct settings {
  int threads = 0;
  bool profile = false;
  bool rounds_to_tf32 = false;  // the operands of a GPU's products
};

using factory = std::unique_ptr<workload> (*)(const settings&);

// Each workload is timed on one thread and on so many: OpenMP's default, which OMP_NUM_THREADS sets.
int max_threads();

// Registers the workload with the program's main: main.cpp or server.cpp.
bool add(const char* name, factory make);

}  // namespace bench
