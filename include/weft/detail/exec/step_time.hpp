// Times the steps of a profiling session.
#pragma once

#include <cstdint>
#include <ctime>
#include <weft/detail/support/macros.hpp>

namespace weft::detail::exec {

// What a profiling session knows of one step.
struct step_time {
  std::int64_t runs = 0;
  std::int64_t nanoseconds = 0;
};

// Adds its own lifetime to a step's time, if it is given one. <chrono> would add a tenth to a small program's compile
// time.
class stopwatch {
 public:
  explicit stopwatch(step_time* time) : time_(time) {
    if (time_ != nullptr) time_->nanoseconds -= now();
  }
  stopwatch(const stopwatch&) = delete;
  stopwatch& operator=(const stopwatch&) = delete;
  ~stopwatch() {
    if (time_ != nullptr) time_->nanoseconds += now();
  }

  // For steps that follow each other at once: each lap ends one and begins the next.
  static void start_laps() { lap_start = now(); }
  WEFT_DETAIL_COLD static void lap(step_time* time) {
    const std::int64_t end = now();
    ++time->runs;
    time->nanoseconds += end - lap_start;
    lap_start = end;
  }

 private:
  static inline thread_local std::int64_t lap_start = 0;

  static std::int64_t now() {
    std::timespec time{};
    std::timespec_get(&time, TIME_UTC);
    return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
  }

  step_time* time_;
};

}  // namespace weft::detail::exec
