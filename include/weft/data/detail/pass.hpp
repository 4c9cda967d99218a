// What every stage is told about the pass that it is part of.
#pragma once

#include <atomic>
#include <memory>
#include <weft/data/detail/epochs.hpp>

namespace weft::detail {

// Ends the stages that a worker thread pulls from, even those that would never give another element.
struct stop_flag {
  const stop_flag* outer;  // of the next stage with threads, or null
  std::atomic<bool> raised = false;
};

struct pass {
  epoch_number epoch;                           // what makes one pass's draws differ from another's
  std::shared_ptr<const random_stages> stages;  // of the dataset whose epoch it is
  const stop_flag* stop = nullptr;

  [[nodiscard]] bool is_abandoned() const {
    for (const stop_flag* flag = stop; flag != nullptr; flag = flag->outer) {
      if (flag->raised.load(std::memory_order_relaxed)) return true;
    }
    return false;
  }
};

}  // namespace weft::detail
